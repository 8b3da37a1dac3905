package nats

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// maxEarlyBytes bounds the messages that are kept until Receive is called.
const maxEarlyBytes = 64 << 20

// coreSubscriber subscribes and reads messages itself, since nats.go allocates and locks for each
// one. Its handler runs inside nats.go's read, so a handler that blocks holds the server back.
type coreSubscriber struct {
	conn  *conn
	queue string // the queue group, if the subscription is shared

	filtersMu sync.Mutex
	ids       map[string]int // by filter
	lastID    int

	handleMu   sync.Mutex
	handle     func([]transport.Delivery) // nil until Receive, and after it
	early      []transport.Delivery
	earlyBytes int
}

func (b *broker) subscribeToCore(ctx context.Context, client transport.Client, subscription transport.Subscription) (transport.Subscriber, error) {
	s := &coreSubscriber{conn: b.newConn(), queue: b.queueGroup(client, subscription), ids: map[string]int{}}
	if err := s.conn.connectSubscriber(ctx, client, s.handOver); err != nil {
		return nil, err
	}
	err := s.Refilter(subscription.Filters, nil)
	if err == nil {
		err = s.conn.confirm(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *coreSubscriber) handOver(batch []transport.Delivery, _ [][]byte) error {
	s.handleMu.Lock()
	defer s.handleMu.Unlock()
	if s.handle != nil {
		s.handle(batch)
		return nil
	}
	for _, delivery := range batch {
		s.early = append(s.early, transport.Delivery{Topic: bytes.Clone(delivery.Topic), Payload: bytes.Clone(delivery.Payload)})
		s.earlyBytes += len(delivery.Payload)
	}
	if s.earlyBytes > maxEarlyBytes {
		return fmt.Errorf("%d bytes of messages came before anybody was receiving", s.earlyBytes)
	}
	return nil
}

func (s *coreSubscriber) Receive(handle func([]transport.Delivery)) error {
	s.setHandler(handle)
	<-s.conn.life.Done()
	s.setHandler(nil)
	return s.conn.life.Failure()
}

// setHandler waits for any call of the old handler.
func (s *coreSubscriber) setHandler(handle func([]transport.Delivery)) {
	s.handleMu.Lock()
	defer s.handleMu.Unlock()
	if s.handle = handle; handle != nil && len(s.early) > 0 {
		handle(s.early)
	}
	s.early = nil
}

func (s *coreSubscriber) Refilter(add, remove []string) error {
	s.filtersMu.Lock()
	defer s.filtersMu.Unlock()
	var out []byte
	for _, filter := range add {
		if s.ids[filter] == 0 {
			s.lastID++
			s.ids[filter] = s.lastID
			out = fmt.Appendf(out, "SUB %s %s %c%d\r\n", s.conn.broker.subject(filter), s.queue, ownID, s.lastID)
		}
	}
	for _, filter := range remove {
		if id := s.ids[filter]; id != 0 && !slices.Contains(add, filter) {
			delete(s.ids, filter)
			out = fmt.Appendf(out, "UNSUB %c%d\r\n", ownID, id)
		}
	}
	return s.conn.send(out)
}

func (s *coreSubscriber) Close() error {
	s.conn.leave()
	return nil
}
