package nats

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tickstorm/tickstorm/bench/transport"
)

const (
	// abandonedAfter is how long the server keeps a consumer that nobody listens to.
	abandonedAfter = time.Minute
	// A message is sent again only to another member of a shared subscription. A lone subscriber
	// that comes back gets a new consumer, from where it left off.
	sharedAckWait = 30 * time.Second
	loneAckWait   = 24 * time.Hour
)

// consumer is a subscriber's JetStream push consumer.
type consumer struct {
	api      jetstream.JetStream
	handled  *atomic.Uint64 // a persistent subscriber's last stream sequence; otherwise nil
	acks     []byte
	updateMu sync.Mutex
	config   jetstream.ConsumerConfig
}

func (s *subscriber) startConsumer(ctx context.Context, client transport.Client, subscription transport.Subscription) error {
	c, b := s.conn, s.conn.broker
	api, err := jetstream.New(c.client)
	if err != nil {
		return err
	}
	s.consumer = &consumer{api: api, config: jetstream.ConsumerConfig{
		Name: b.name() + "-" + rand.Text(), DeliverPolicy: jetstream.DeliverNewPolicy, AckPolicy: jetstream.AckAllPolicy,
		AckWait: loneAckWait, MaxAckPending: b.backlog, InactiveThreshold: abandonedAfter,
	}}
	config := &s.consumer.config
	if s.queue != "" {
		config.Name, config.DeliverGroup, config.AckPolicy, config.AckWait = s.queue, s.queue, jetstream.AckExplicitPolicy, sharedAckWait
	} else if subscription.Persistent {
		var returning bool
		if s.consumer.handled, returning = b.stream.position(client.ID); returning {
			config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, s.consumer.handled.Load()+1
		}
	}
	config.DeliverSubject = natsgo.InboxPrefix + config.Name
	for _, filter := range subscription.Filters {
		s.filters[filter] = true
	}
	if err := c.send(fmt.Appendf(nil, "SUB %s %s %c\r\n", config.DeliverSubject, s.queue, ownID)); err != nil {
		return err
	}
	b.stream.remember(config.Name)
	info, err := s.putConsumer(ctx)
	if err == nil && s.consumer.handled != nil && config.OptStartSeq == 0 {
		s.consumer.handled.Store(info.Delivered.Stream)
		b.stream.keepPosition(client.ID, s.consumer.handled)
	}
	return err
}

// putConsumer creates or updates the consumer, with the filters as they now stand.
func (s *subscriber) putConsumer(ctx context.Context) (info *jetstream.ConsumerInfo, err error) {
	b, config := s.conn.broker, &s.consumer.config
	s.consumer.updateMu.Lock()
	defer s.consumer.updateMu.Unlock()
	s.mu.Lock()
	filters := slices.Sorted(maps.Keys(s.filters))
	s.mu.Unlock()
	if len(filters) == 0 {
		filters = []string{noTopic} // to JetStream, no filter means everything
	}
	config.FilterSubjects = nil
	for _, filter := range filters {
		config.FilterSubjects = append(config.FilterSubjects, b.subject(filter))
	}
	err = s.conn.during(ctx, func(ctx context.Context) error {
		created, err := s.consumer.api.CreateOrUpdatePushConsumer(ctx, b.stream.config.Name, *config)
		if err != nil {
			return b.apiError(fmt.Sprintf("the subscription to %v", config.FilterSubjects), err)
		}
		info = created.CachedInfo()
		return nil
	})
	return info, err
}

func (s *subscriber) updateConsumer() {
	if _, err := s.putConsumer(context.Background()); err != nil {
		_ = s.conn.life.End(err)
	}
}

// acknowledge answers the batch just handled. Unless the consumer is shared, the last message
// stands for them all.
func (s *subscriber) acknowledge(replies [][]byte) {
	c, last := s.consumer, replies[len(replies)-1]
	if c.handled != nil {
		if metadata, err := (&natsgo.Msg{Reply: string(last), Sub: &natsgo.Subscription{}}).Metadata(); err == nil {
			c.handled.Store(metadata.Sequence.Stream)
		}
	}
	if s.queue == "" {
		replies = replies[len(replies)-1:]
	}
	confirmed := s.conn.broker.config.QoS == 2
	if confirmed {
		replies = replies[:len(replies)-1]
	}
	c.acks = c.acks[:0]
	for _, reply := range replies {
		c.acks = append(append(append(c.acks, "PUB "...), reply...), " 0\r\n\r\n"...)
	}
	// Receive reports a broken connection.
	if len(c.acks) > 0 && s.conn.send(c.acks) != nil || !confirmed {
		return
	}
	if err := s.conn.during(context.Background(), func(ctx context.Context) error {
		_, err := s.conn.client.RequestWithContext(ctx, string(last), nil)
		return err
	}); err != nil {
		s.conn.fail(fmt.Errorf("an acknowledgement was not confirmed: %w", err))
	}
}
