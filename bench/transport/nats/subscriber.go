package nats

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"

	natsgo "github.com/nats-io/nats.go"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// messagesPerRead is the most that one read can bring, given the shortest OpenBook subject.
const messagesPerRead = maxReadBytes / len("MSG openbook.v1.x 1 0\r\n\r\n")

// subscriber takes all its subjects through one channel, which keeps them in the server's order.
type subscriber struct {
	conn     *conn
	queue    string    // the queue group, if the subscription is shared
	consumer *consumer // nil for core NATS

	mu       sync.Mutex
	subjects map[string]*natsgo.Subscription // by filter; the values are nil under JetStream

	received []*natsgo.Msg
	batch    []transport.Delivery
	topics   []byte
}

func (b *broker) Subscriber(ctx context.Context, client transport.Client, subscription transport.Subscription) (transport.Subscriber, error) {
	if err := b.stream.ensure(ctx, client); err != nil {
		return nil, err
	}
	c := b.newConn()
	c.messages, c.taken = make(chan *natsgo.Msg, b.backlog+messagesPerRead+1), make(chan struct{}, 1)
	if err := c.connect(ctx, client, nil); err != nil {
		return nil, err
	}
	s := &subscriber{conn: c, subjects: map[string]*natsgo.Subscription{}}
	if subscription.Share != "" {
		s.queue = b.name() + subscription.ReaderSuffix(client)
	}
	var err error
	if b.stream != nil {
		err = s.startConsumer(ctx, client, subscription)
	} else if err = s.Refilter(subscription.Filters, nil); err == nil {
		err = c.confirm(ctx)
	}
	if err != nil {
		c.leave()
		return nil, err
	}
	return s, nil
}

func (s *subscriber) Refilter(add, remove []string) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, filter := range add {
		if s.consumer != nil {
			s.subjects[filter] = nil
		} else if s.subjects[filter] == nil {
			if s.subjects[filter], err = s.conn.client.ChanQueueSubscribe(s.conn.broker.subject(filter), s.queue, s.conn.messages); err != nil {
				return err
			}
		}
	}
	for _, filter := range remove {
		if slices.Contains(add, filter) {
			continue
		}
		if subscription := s.subjects[filter]; subscription != nil {
			err = errors.Join(err, subscription.Unsubscribe())
		}
		delete(s.subjects, filter)
	}
	if s.consumer != nil {
		go s.updateConsumer()
	}
	return err
}

func (s *subscriber) Receive(handle func([]transport.Delivery)) error {
	c := s.conn
	for {
		var first *natsgo.Msg
		select {
		case first = <-c.messages:
		case <-c.life.Done():
			if failure := c.life.Failure(); failure == nil || len(c.messages) == 0 {
				return failure
			}
			first = <-c.messages
		}
		s.collect(first)
		handle(s.batch)
		if s.consumer != nil {
			s.acknowledge()
		}
		clear(s.received)
		clear(s.batch)
	}
}

func (s *subscriber) collect(first *natsgo.Msg) {
	c := s.conn
	s.received = append(s.received[:0], first)
	for range len(c.messages) {
		s.received = append(s.received, <-c.messages)
	}
	select {
	case c.taken <- struct{}{}:
	default:
	}
	s.batch, s.topics = s.batch[:0], s.topics[:0]
	prefix := []byte(c.broker.config.TopicPrefix)
	for _, message := range s.received {
		start := len(s.topics)
		s.topics = transport.AppendUndotted(s.topics, message.Subject)
		s.batch = append(s.batch, transport.Delivery{Topic: bytes.TrimPrefix(s.topics[start:], prefix), Payload: message.Data})
	}
}

func (s *subscriber) Close() error {
	s.conn.leave()
	return nil
}
