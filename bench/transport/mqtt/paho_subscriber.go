package mqtt

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/eclipse/paho.golang/paho"
	"github.com/eclipse/paho.golang/paho/session/state"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// pahoSubscriber hands over one message at a time, on paho's goroutine.
type pahoSubscriber struct {
	pahoConn
	session   *session
	handle    func([]transport.Delivery)
	started   chan struct{} // closed once handle is set
	receiving atomic.Bool
	batch     [1]transport.Delivery

	requestMu   sync.Mutex
	lastRequest chan struct{} // closed when the latest Refilter has its answer
}

func (b *broker) newPahoSubscriber(ctx context.Context, session *session, filters []string) (transport.Subscriber, error) {
	s := &pahoSubscriber{session: session, started: make(chan struct{})}
	config := paho.ClientConfig{OnPublishReceived: []func(paho.PublishReceived) (bool, error){s.deliver}}
	if session.persistent {
		config.Session = session.pahoState()
	}
	if err := s.connect(ctx, b, session, config); err != nil {
		return nil, err
	}
	if resumed, stale := session.accepted(s.granted, filters); resumed {
		return s, s.Refilter(filters, stale)
	}
	subscribe, _ := session.refilter(filters, nil)
	if err := s.request(ctx, subscribe, nil); err != nil {
		s.Close()
		return nil, err
	}
	session.confirmed()
	return s, nil
}

func (s *session) pahoState() *state.State {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.paho == nil {
		s.paho = state.NewInMemory()
	}
	return s.paho
}

func (s *pahoSubscriber) deliver(received paho.PublishReceived) (bool, error) {
	select {
	case <-s.started:
	case <-s.life.Done():
	}
	// After Close, paho still empties its queue. At QoS 2 a persistent session counts those
	// messages as received and will not bring them again, so they are handed over.
	if s.life.Cause() != nil && (s.broker.qos < 2 || !s.session.persistent || !s.receiving.Load()) {
		return false, nil
	}
	s.batch[0] = transport.Delivery{Topic: s.broker.unprefixed([]byte(received.Packet.Topic)), Payload: received.Packet.Payload, Retained: received.Packet.Retain}
	s.handle(s.batch[:])
	return true, nil
}

func (s *pahoSubscriber) Receive(handle func([]transport.Delivery)) error {
	s.handle = handle
	s.receiving.Store(true)
	close(s.started)
	<-s.life.Done()
	<-s.client.Done()
	return s.life.Failure()
}

func (s *pahoSubscriber) request(ctx context.Context, subscribe, unsubscribe []string) error {
	if len(subscribe) > 0 {
		var packet paho.Subscribe
		for _, filter := range subscribe {
			packet.Subscriptions = append(packet.Subscriptions, paho.SubscribeOptions{Topic: filter, QoS: s.broker.qos})
		}
		suback, err := s.client.Subscribe(ctx, &packet)
		if suback != nil {
			err = s.broker.checkSuback(subscribe, suback.Reasons)
		}
		if err != nil {
			return s.broker.subscribeError(err)
		}
	}
	if len(unsubscribe) > 0 {
		if _, err := s.client.Unsubscribe(ctx, &paho.Unsubscribe{Topics: unsubscribe}); err != nil {
			return s.broker.subscribeError(err)
		}
	}
	return nil
}

// Refilter queues each change behind the one before, since paho's calls wait for their answers.
func (s *pahoSubscriber) Refilter(add, remove []string) error {
	subscribe, unsubscribe := s.session.refilter(add, remove)
	s.requestMu.Lock()
	defer s.requestMu.Unlock()
	previous, done := s.lastRequest, make(chan struct{})
	s.lastRequest = done
	go func() {
		defer close(done)
		if previous != nil {
			<-previous
		}
		if err := s.request(context.Background(), subscribe, unsubscribe); err != nil {
			_ = s.end(err)
		}
	}()
	return nil
}
