package amqp

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/tickstorm/tickstorm/bench/transport"
)

const (
	maxWaitingFilterChanges = 1024
	// ackPatience is how long an acknowledgement waits to cover later deliveries too. It holds no
	// delivery back, since one is sent at once when a quarter of the prefetch is owed.
	ackPatience = 10 * time.Millisecond
)

type subscriber struct {
	*broker
	conn      *connection
	queue     string
	inbox     *inbox
	consuming <-chan amqp091.Delivery // yields nothing, and is closed when the broker stops delivering
	changes   chan filterChange
	life      *transport.Lifetime

	arrived arrivals
	batch   []transport.Delivery
	topics  []byte

	mu             sync.Mutex
	handled, acked uint64 // delivery tags
	ackTimer       *time.Timer
}

func (b *broker) Subscriber(ctx context.Context, client transport.Client, subscription transport.Subscription) (transport.Subscriber, error) {
	if err := b.ensureExchange(ctx); err != nil {
		return nil, err
	}
	s := &subscriber{broker: b, inbox: newInbox(), queue: b.queueName(client, subscription), changes: make(chan filterChange, maxWaitingFilterChanges)}
	var err error
	s.conn, err = b.connectThrough(ctx, client, nil, s.inbox, func(c *connection) error {
		err := b.administer(ctx, func(admin *connection) error { return b.prepareQueue(admin, s.queue, subscription) })
		if err != nil {
			return err
		}
		// Acknowledging even at QoS 0 is what bounds the inbox.
		if err = c.Qos(b.prefetch, 0, false); err == nil {
			s.consuming, err = c.Consume(s.queue, "", false, false, false, false, nil)
		}
		return explain(err, "subscribe to queue "+s.queue)
	})
	if err != nil {
		return nil, err
	}
	s.life = transport.NewLifetime()
	s.ackTimer = time.AfterFunc(ackPatience, s.ack)
	go s.applyChanges()
	return s, nil
}

func (s *subscriber) Receive(handle func([]transport.Delivery)) error {
	for {
		select {
		case <-s.life.Done():
			return s.life.Failure()
		case <-s.inbox.ready:
			s.handOver(handle)
		case <-s.consuming:
			s.handOver(handle)
			_ = s.life.End(s.whyEnded())
		}
	}
}

func (s *subscriber) handOver(handle func([]transport.Delivery)) {
	if s.arrived = s.inbox.swap(s.arrived); len(s.arrived.list) == 0 || s.life.Err() != nil {
		return
	}
	s.batch, s.topics = s.batch[:0], s.topics[:0]
	rest := s.arrived.bytes
	for _, each := range s.arrived.list {
		end := each.keyBytes + each.bodyBytes
		if !each.redelivered || s.config.QoS > 0 { // at most once
			start := len(s.topics)
			s.topics = transport.AppendUndotted(s.topics, rest[:each.keyBytes])
			start = min(start+len(s.config.TopicPrefix), len(s.topics))
			s.batch = append(s.batch, transport.Delivery{Topic: s.topics[start:], Payload: rest[each.keyBytes:end:end]})
		}
		rest = rest[end:]
	}
	if len(s.batch) > 0 {
		handle(s.batch)
	}
	s.owe(s.arrived.list[len(s.arrived.list)-1].tag)
}

func (s *subscriber) owe(tag uint64) {
	s.mu.Lock()
	if s.handled == s.acked {
		s.ackTimer.Reset(ackPatience)
	}
	s.handled = tag
	due := s.handled-s.acked > uint64(s.prefetch/4)
	s.mu.Unlock()
	if due {
		s.ack()
	}
}

func (s *subscriber) ack() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.handled > s.acked {
		s.acked = s.handled
		_ = s.conn.Ack(s.acked, true) // a failure ends the deliveries too
	}
}

func (s *subscriber) whyEnded() error {
	if s.conn.IsClosed() {
		if reason := <-s.conn.ended; reason != nil {
			return explain(reason, "read queue "+s.queue)
		}
	}
	return fmt.Errorf("RabbitMQ stopped delivering from queue %s", s.queue)
}

func (s *subscriber) Refilter(add, remove []string) error {
	select {
	case s.changes <- filterChange{slices.Clone(add), slices.Clone(remove)}:
		return nil
	default:
		return fmt.Errorf("RabbitMQ has not answered %d changes of filter", maxWaitingFilterChanges)
	}
}

// applyChanges waits for the answers that Refilter may not: AMQP cannot unbind without one.
func (s *subscriber) applyChanges() {
	for {
		select {
		case <-s.life.Done():
			return
		case change := <-s.changes:
			if err := s.rebind(s.conn, s.queue, change); err != nil {
				_ = s.life.End(err)
			}
		}
	}
}

func (s *subscriber) Close() error {
	s.life.Close()
	s.conn.closeAfter(s.ack)
	return nil
}
