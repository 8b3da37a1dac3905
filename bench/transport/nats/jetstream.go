package nats

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// subscriber reads a JetStream consumer. Its handler runs apart from the reading, so that requests
// are answered while it blocks; the consumer's MaxAckPending bounds what waits meanwhile.
type subscriber struct {
	conn     *conn
	queue    string // the queue group, if the subscription is shared
	consumer *consumer
	arrived  chan struct{}

	mu      sync.Mutex
	filters map[string]bool
	waiting arrivals
	leaving bool
}

// arrivals holds copies of messages, in memory that is used again.
type arrivals struct {
	batch   []transport.Delivery
	replies [][]byte
	bytes   []byte
}

func (a *arrivals) keep(data []byte) []byte {
	a.bytes = append(a.bytes, data...)
	return a.bytes[len(a.bytes)-len(data):]
}

func (b *broker) subscribeToStream(ctx context.Context, client transport.Client, subscription transport.Subscription) (transport.Subscriber, error) {
	if err := b.stream.ensure(ctx, client); err != nil {
		return nil, err
	}
	s := &subscriber{conn: b.newConn(), queue: b.queueGroup(client, subscription), filters: map[string]bool{}, arrived: make(chan struct{}, 1)}
	if err := s.conn.connectSubscriber(ctx, client, s.keep); err != nil {
		return nil, err
	}
	if err := s.startConsumer(ctx, client, subscription); err != nil {
		s.conn.leave()
		return nil, err
	}
	return s, nil
}

func (s *subscriber) keep(batch []transport.Delivery, replies [][]byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, w := 0, &s.waiting; i < len(batch); i++ {
		if len(replies[i]) > 0 { // the server's notices have none
			w.batch = append(w.batch, transport.Delivery{Topic: w.keep(batch[i].Topic), Payload: w.keep(batch[i].Payload)})
			w.replies = append(w.replies, w.keep(replies[i]))
		}
	}
	select {
	case s.arrived <- struct{}{}:
	default:
	}
	return nil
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
	life := s.conn.life
	for taken, ended := (arrivals{}), false; !ended; {
		select {
		case <-s.arrived:
		case <-life.Done():
			if ended = true; life.Failure() == nil {
				return nil
			}
		}
		s.mu.Lock()
		if taken = (arrivals{taken.batch[:0], taken.replies[:0], taken.bytes[:0]}); !s.leaving {
			taken, s.waiting = s.waiting, taken
		}
		s.mu.Unlock()
		if len(taken.batch) > 0 {
			handle(taken.batch)
			s.acknowledge(taken.replies)
		}
	}
	return life.Failure()
}

func (s *subscriber) Close() error {
	if s.queue != "" && s.conn.life.Err() == nil {
		s.handBack()
	}
	s.conn.leave()
	return nil
}

// handBack returns what a leaving member was sent and will not handle. The others would otherwise
// get it only after sharedAckWait.
func (s *subscriber) handBack() {
	const patience = 500 * time.Millisecond
	c := s.conn
	defer time.AfterFunc(patience, c.leave).Stop()
	s.mu.Lock()
	s.leaving = true
	s.mu.Unlock()
	// Two round trips, since a message may already be on its way out of the server's consumer.
	if c.send(fmt.Appendf(nil, "UNSUB %c\r\n", ownID)) != nil || c.client.Flush() != nil || c.client.Flush() != nil {
		return
	}
	var refusals []byte
	s.mu.Lock()
	for _, reply := range s.waiting.replies {
		refusals = fmt.Appendf(refusals, "PUB %s 4\r\n-NAK\r\n", reply)
	}
	s.waiting = arrivals{}
	s.mu.Unlock()
	if c.send(refusals) == nil {
		_ = c.client.Flush() // it is leaving either way
	}
}
