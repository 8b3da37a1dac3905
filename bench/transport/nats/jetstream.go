package nats

import (
	"bytes"
	"context"
	"net"
	"sync"

	natsgo "github.com/nats-io/nats.go"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// messagesPerRead is the most that one read can bring, given the shortest OpenBook subject.
const messagesPerRead = maxReadBytes / len("MSG openbook.v1.x 1 0\r\n\r\n")

// subscriber reads a JetStream consumer through nats.go.
type subscriber struct {
	conn     *conn
	queue    string // the queue group, if the subscription is shared
	consumer *consumer

	// nats.go drops what does not fit the channel, so reads wait for room instead.
	messages chan *natsgo.Msg
	taken    chan struct{}

	mu      sync.Mutex
	filters map[string]bool

	received []*natsgo.Msg
	batch    []transport.Delivery
	topics   []byte
}

func (b *broker) subscribeToStream(ctx context.Context, client transport.Client, subscription transport.Subscription) (transport.Subscriber, error) {
	if err := b.stream.ensure(ctx, client); err != nil {
		return nil, err
	}
	s := &subscriber{
		conn: b.newConn(), queue: b.queueGroup(client, subscription), filters: map[string]bool{},
		messages: make(chan *natsgo.Msg, b.backlog+messagesPerRead+1), taken: make(chan struct{}, 1),
	}
	s.conn.read = s.read
	if err := s.conn.connect(ctx, client, nil); err != nil {
		return nil, err
	}
	if err := s.startConsumer(ctx, client, subscription); err != nil {
		s.conn.leave()
		return nil, err
	}
	return s, nil
}

func (s *subscriber) read(p []byte) (int, error) {
	for len(s.messages) > s.conn.broker.backlog {
		select {
		case <-s.taken:
		case <-s.conn.life.Done():
			return 0, net.ErrClosed
		}
	}
	return s.conn.reader.Read(p[:min(len(p), maxReadBytes)])
}

func (s *subscriber) Refilter(add, remove []string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, filter := range remove {
		delete(s.filters, filter)
	}
	for _, filter := range add {
		s.filters[filter] = true
	}
	go s.updateConsumer()
	return nil
}

func (s *subscriber) Receive(handle func([]transport.Delivery)) error {
	c := s.conn
	for {
		var first *natsgo.Msg
		select {
		case first = <-s.messages:
		case <-c.life.Done():
			if failure := c.life.Failure(); failure == nil || len(s.messages) == 0 {
				return failure
			}
			first = <-s.messages
		}
		s.collect(first)
		handle(s.batch)
		s.acknowledge()
		clear(s.received)
		clear(s.batch)
	}
}

func (s *subscriber) collect(first *natsgo.Msg) {
	c := s.conn
	s.received = append(s.received[:0], first)
	for range len(s.messages) {
		s.received = append(s.received, <-s.messages)
	}
	select {
	case s.taken <- struct{}{}:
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
