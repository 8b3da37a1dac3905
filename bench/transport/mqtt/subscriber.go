package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/tickstorm/tickstorm/bench/internal/mqttwire"
	"github.com/tickstorm/tickstorm/bench/transport"
)

// maxEarlyBytes bounds the messages that are kept while the first SUBACK is awaited.
const maxEarlyBytes = 64 << 20

// subscriber has no goroutine of its own: Receive reads, hands over and acknowledges.
type subscriber struct {
	*conn
	session *session
	batch   []transport.Delivery
	acks    []byte

	requestMu sync.Mutex
	lastID    uint16
	requested map[uint16][]string // the filters of each SUBSCRIBE not yet answered
}

func (b *broker) newSubscriber(ctx context.Context, session *session, filters []string) (transport.Subscriber, error) {
	c, err := b.connect(ctx, session, nil)
	if err != nil {
		return nil, err
	}
	s := &subscriber{conn: c, session: session, requested: map[uint16][]string{}}
	resumed, stale := session.accepted(c.granted, filters)
	err = c.within(ctx, func() error {
		// A resumed session needs no confirming, and its SUBACK may be behind a long backlog.
		if err := s.Refilter(filters, stale); err != nil || resumed || len(filters) == 0 {
			return err
		}
		return s.awaitSuback()
	})
	if err != nil {
		s.Close()
		return nil, b.subscribeError(err)
	}
	session.confirmed()
	return s, nil
}

func (b *broker) subscribeError(err error) error {
	if errors.Is(err, transport.ErrRefused) {
		return err
	}
	return fmt.Errorf("%s did not acknowledge the subscription: %w", b.dialer.Address, err)
}

// awaitSuback leaves the messages that come first for Receive.
func (s *subscriber) awaitSuback() error {
	var early []byte
	for len(early) < maxEarlyBytes {
		packet, err := s.reader.Read()
		if err != nil {
			return err
		}
		switch packet.Type() {
		case packets.Suback:
			s.reader.Unread(early)
			return s.checkSuback(packet)
		case packets.Disconnect:
			return s.other(packet)
		}
		early = packet.Append(early)
	}
	return fmt.Errorf("%d bytes of messages came first", len(early))
}

func (s *subscriber) checkSuback(packet mqttwire.Packet) error {
	suback, err := mqttwire.ParseControl(packet, s.broker.version)
	if err != nil {
		return s.broker.lost(err)
	}
	s.requestMu.Lock()
	defer s.requestMu.Unlock()
	filters := s.requested[suback.PacketID]
	delete(s.requested, suback.PacketID)
	return s.broker.checkSuback(filters, suback.ReasonCodes)
}

func (s *subscriber) Refilter(add, remove []string) error {
	subscribe, unsubscribe := s.session.refilter(add, remove)
	out := s.appendRequest(nil, packets.Subscribe, subscribe)
	if out = s.appendRequest(out, packets.Unsubscribe, unsubscribe); len(out) == 0 {
		return nil
	}
	if err := s.write(out); err != nil {
		return s.broker.lost(err)
	}
	return nil
}

func (s *subscriber) appendRequest(dst []byte, packetType byte, filters []string) []byte {
	if len(filters) == 0 {
		return dst
	}
	s.requestMu.Lock()
	defer s.requestMu.Unlock()
	// Ids count down, away from those of the broker's messages, which mochi takes for clashes.
	s.lastID = cmp.Or(s.lastID-1, math.MaxUint16)
	request := packets.Packet{PacketID: s.lastID}
	for _, filter := range filters {
		request.Filters = append(request.Filters, packets.Subscription{Filter: filter, Qos: s.broker.qos})
	}
	if packetType == packets.Subscribe {
		s.requested[s.lastID] = filters
	}
	return mqttwire.AppendControl(dst, packetType, s.broker.version, request)
}

func (s *subscriber) Receive(handle func([]transport.Delivery)) error {
	for {
		err := s.collect()
		if len(s.batch) > 0 {
			handle(s.batch)
		}
		if len(s.acks) > 0 {
			_ = s.write(s.acks) // the next read reports a broken connection
		}
		if err == nil {
			err = s.fill()
		}
		if err != nil {
			_ = s.end(err)
			return s.life.Failure()
		}
	}
}

// collect turns the packets already read into a batch and its acknowledgements.
func (s *subscriber) collect() error {
	s.batch, s.acks = s.batch[:0], s.acks[:0]
	s.session.mu.Lock()
	defer s.session.mu.Unlock()
	if s.session.unreleased == nil && s.broker.qos == 2 {
		s.session.unreleased = new(idSet)
	}
	unreleased := s.session.unreleased
	var publish mqttwire.Publish
	for {
		packet, ok := s.reader.Next()
		if !ok {
			return nil
		}
		switch packet.Type() {
		case packets.Publish:
			if err := publish.Parse(packet, s.broker.version); err != nil {
				return s.broker.lost(err)
			}
			if publish.QoS < 2 || unreleased == nil || unreleased.add(publish.ID) {
				s.batch = append(s.batch, transport.Delivery{Topic: s.broker.unprefixed(publish.Topic), Payload: publish.Payload, Retained: packet.Header&1 != 0})
			}
			s.acks = publish.AppendAnswer(s.acks)
		case packets.Pubrel:
			id, _, err := mqttwire.ParseAck(packet)
			if err != nil {
				return s.broker.lost(err)
			}
			if unreleased != nil {
				unreleased.remove(id)
			}
			s.acks = mqttwire.AppendAck(s.acks, packets.Pubcomp, id)
		case packets.Suback:
			if err := s.checkSuback(packet); err != nil {
				return err
			}
		case packets.Unsuback:
		default:
			if err := s.other(packet); err != nil {
				return err
			}
		}
	}
}

func (b *broker) unprefixed(topic []byte) []byte {
	if prefix := b.config.TopicPrefix; len(topic) >= len(prefix) && string(topic[:len(prefix)]) == prefix {
		return topic[len(prefix):]
	}
	return topic
}
