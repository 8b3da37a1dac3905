package receive

import (
	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/bench/internal/ledger"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// applySampling spreads the cost of the extra clock reading that receiveWait and apply need.
const applySampling = 7

// receive accounts for one delivery. If it may repair and finds a gap, it returns the stream and
// leaves the delivery to be presented again.
func (c *consumer) receive(delivery *transport.Delivery, readNs int64, mayRepair bool) (gap *stream) {
	w, counts := c.work, &c.figures.messages
	var beganNs int64
	if w.untilSampled--; w.untilSampled < 0 {
		w.untilSampled, beganNs = applySampling-1, c.control.Clock.Now()
	}
	header, err := w.decoder.Decode(delivery.Payload)
	switch {
	case err != nil:
		counts.Corrupt++
		return nil
	case string(header.Run) != c.plan.Worker.RunID:
		c.receiveForeign(header)
		return nil
	case c.filtersInClient && !c.interest.Whole() && !c.wants(delivery.Topic, header):
		return nil
	case header.Counter == 0 || header.SentNs < 0:
		c.receiveProbe(header)
		return nil
	}
	s, m := c.streamOf(header)
	if s == nil {
		counts.Duplicated++
		return nil
	}
	arrival := c.ledger.Classify(&s.Stream, &m)
	if arrival.Kind == ledger.BeforeJoining {
		return nil
	}
	if arrival.AfterGap && mayRepair {
		return s
	}
	hold := arrival.AfterGap && !c.ordered && c.held.hasRoom(s)
	if arrival.Kind == ledger.Duplicate || arrival.Fetched || hold {
		err = w.decoder.Validate()
	} else {
		err = c.apply(s, &m, header)
	}
	switch {
	case err != nil:
		counts.Corrupt++
		return nil
	case arrival.Kind == ledger.Duplicate:
		counts.Duplicated++
		return nil
	case arrival.Kind == ledger.Reordered && !c.group.Shared:
		counts.Reordered++
	}
	c.ledger.Deliver(&s.Stream, &m, arrival)
	counts.Delivered++
	if hold {
		c.held.add(s, m, delivery.Payload, readNs)
		return nil
	}
	c.time(header, readNs, beganNs)
	if len(s.held) > 0 {
		c.release(s, false)
	}
	return nil
}

func (c *consumer) receiveForeign(header *book.Header) {
	c.figures.messages.Foreign++
	if _, ours := c.publisherIndex[header.PublisherKey]; ours && len(header.Run) == 0 && isProbe(header) {
		c.probeStripped.Store(true)
	}
}

func isProbe(header *book.Header) bool {
	return header.Sequence == 0 && header.Action == openbook.Heartbeat
}

// receiveProbe takes a message that lacks a counter or a send time, as only the probe may.
func (c *consumer) receiveProbe(header *book.Header) {
	switch {
	case !isProbe(header) || c.work.decoder.Validate() != nil:
		c.figures.messages.Corrupt++
	case header.SentNs < 0:
		c.probeStripped.Store(true)
	case !c.group.JoinsLate() && c.ledger.Probe(c.publisherIndex[header.PublisherKey]):
		c.figures.messages.Delivered++
		c.probes.Add(1)
	}
}

func (c *consumer) wants(topic []byte, header *book.Header) bool {
	if len(topic) == 0 {
		topic = []byte(header.Topic())
	}
	if header.Object.Scope() != openbook.FixtureScope {
		return c.interest.Wants(topic, nil)
	}
	return c.interest.Wants(topic, header.ID)
}
