package receive

import (
	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/bench/internal/ledger"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

const (
	// chunkMessages share one turn of the locks and one reading of the clock, taken after the last of them.
	chunkMessages = 16
	// applySampling spreads the cost of the extra clock readings that receiveWait and apply need.
	applySampling = 7
)

// message is all that counting and timing need of a payload. It fills one cache line.
type message struct {
	hash, stream      uint64
	sequence, counter uint64
	dueNs, sentNs     int64 // sentNs is the send lag
	ageNs             int64
	waitUs            uint32 // the part of the send lag that was the broker's push-back
	kind              kind
	last              bool
}

type kind uint8

const (
	unreadable kind = iota
	foreign
	probe
	heartbeat
	price
	document
)

func (m *message) ownSendLagNs() int64 { return m.sentNs - 1000*int64(m.waitUs) }

func (m *message) forLedger(publisher int) ledger.Message {
	return ledger.Message{Sequence: m.sequence, Counter: m.counter, DueNs: m.dueNs, Publisher: publisher}
}

// decode reads a payload's envelope into a message, and leaves the decoder ready to apply it.
func (c *common) decode(w *workspace, payload []byte, m *message) *book.Header {
	header, err := w.decoder.Decode(payload)
	if err != nil {
		m.kind = unreadable
		return nil
	}
	*m = message{
		stream: header.Stream, sequence: header.Sequence, counter: header.Counter, dueNs: header.DueUnixNs, sentNs: max(header.SentNs, 0),
		ageNs: header.AgeNs, waitUs: uint32(header.WaitNs / 1000), kind: document, last: header.Last,
	}
	switch {
	case string(header.Run) != c.plan.Worker.RunID:
		m.kind = foreign
	case header.Counter == 0:
		m.kind = probe
	case header.Object == openbook.ObjectOdds:
		m.kind = price
	case header.Action == openbook.Heartbeat:
		m.kind = heartbeat
	}
	return header
}

// consume handles what one read brought, and returns when it last went to work and when it was done.
func (c *consumer) consume(batch []transport.Delivery, read reading) (fromNs, doneNs int64) {
	var hashes [chunkMessages]uint64
	for len(batch) > 0 {
		count := min(len(batch), chunkMessages)
		doneNs = c.consumeChunk(c.verify(batch[:count], &hashes), &hashes, &read)
		batch = batch[count:]
	}
	return read.workFromNs, doneNs
}

// consumeChunk holds the consumer's lock only for the ledger and the book, so that the members of
// a shared group can work at once. A recovering consumer stops at a gap to repair it.
func (c *consumer) consumeChunk(deliveries []transport.Delivery, hashes *[chunkMessages]uint64, read *reading) (doneNs int64) {
	for next, repaired := 0, -1; ; {
		w := c.borrow()
		if !c.needsHeaders {
			for i := next; i < len(deliveries); i++ {
				c.recall(w, hashes[i], deliveries[i].Payload, &w.chunk[i])
			}
		}
		if c.lock(); c.catchingUp {
			c.workspaces.giveBack(w)
			c.awaitCatchUp()
			read.workFromNs = c.control.Clock.Now()
			continue
		}
		c.findStreams(w, next, len(deliveries))
		var gap *stream
		for ; next < len(deliveries); next++ {
			if gap = c.receive(w, &deliveries[next], &w.chunk[next], w.streams[next], read, c.group.Recover && next != repaired); gap != nil {
				break
			}
		}
		if gap == nil {
			return c.endTimed(w, read)
		}
		publisher, after := gap.publisher, gap.Applied.Sequence
		c.endTimed(w, read)
		c.repair(publisher, after)
		repaired, read.workFromNs = next, c.control.Clock.Now()
	}
}

// recall fills in a message from the last time that this core saw the same bytes, and decodes it
// only if it has not. Copies for many subscribers thus cost a hash each.
func (c *common) recall(w *workspace, hash uint64, payload []byte, m *message) {
	known := &w.decoded[hash&uint64(len(w.decoded)-1)]
	if known.hash != hash {
		c.decode(w, payload, known)
		known.hash = hash
	}
	*m = *known
}

// findStreams looks up a chunk's streams together. With many subscribers each is far out in memory,
// and this way the waits overlap.
func (c *consumer) findStreams(w *workspace, from, until int) {
	if c.needsHeaders {
		clear(w.streams[from:until])
		return
	}
	for i := from; i < until; i++ {
		w.streams[i] = c.streams.byKey[w.chunk[i].stream]
	}
	for _, s := range w.streams[from:until] {
		if s != nil {
			w.fetched += s.Applied.Counter + s.key
		}
	}
}

// receive accounts for one verified delivery, whose stream may be known already. If it may repair and finds a gap, it returns the
// stream and leaves the delivery to be presented again.
func (c *consumer) receive(w *workspace, delivery *transport.Delivery, m *message, s *stream, read *reading, mayRepair bool) (gap *stream) {
	counts := &w.figures.messages
	var header *book.Header
	var beganNs int64
	if c.needsHeaders {
		if w.untilSampled--; w.untilSampled < 0 && c.keepsBook {
			w.untilSampled, beganNs = applySampling-1, c.control.Clock.Now()
		}
		if header = c.decode(w, delivery.Payload, m); m.kind > foreign && !c.wants(delivery.Topic, header) {
			return nil
		}
	}
	if m.kind < heartbeat {
		c.receiveOther(w, delivery.Payload, m)
		return nil
	}
	if s == nil || s.closed {
		s = c.streams.byKey[m.stream]
	}
	if s == nil {
		if header == nil {
			header = c.decode(w, delivery.Payload, m)
		}
		if s = c.open(m, header); s == nil {
			counts.Duplicated++
			return nil
		}
	}
	entry := m.forLedger(s.publisher)
	arrival := c.ledger.Classify(&s.Stream, &entry)
	switch arrival.Kind {
	case ledger.BeforeJoining:
		return nil
	case ledger.Duplicate:
		if !c.isCopyForAnotherFilter(s, m, delivery.Topic) {
			counts.Duplicated++
		}
		return nil
	}
	if c.noteFirstDelivery(s, m, read); arrival.AfterGap && mayRepair {
		return s
	}
	if arrival.Kind == ledger.Reordered && !c.group.Shared {
		counts.Reordered++
	}
	c.ledger.Deliver(&s.Stream, &entry, arrival)
	counts.Delivered++
	switch {
	case arrival.Fetched:
		w.samples = append(w.samples, sample{message: *m, readNs: read.readNs, path: fetchedEarlier})
		return nil
	case arrival.AfterGap && !c.ordered && c.held.hasRoom(s):
		c.held.add(s, *m, delivery.Payload, read.readNs)
		return nil
	}
	c.apply(w, s, m, header)
	w.samples = append(w.samples, sample{message: *m, readNs: read.readNs})
	if beganNs != 0 && w.window.Holds(m.dueNs) {
		w.figures.record(receiveWait, beganNs-read.readNs, 1)
		w.figures.record(apply, c.control.Clock.Now()-beganNs, 1)
	}
	if len(s.held) > 0 {
		c.release(w, s, false)
	}
	return nil
}

func (c *consumer) receiveOther(w *workspace, payload []byte, m *message) {
	switch counts := &w.figures.messages; {
	case m.kind == foreign:
		counts.Foreign++
	case m.kind == unreadable: // it has been counted as unverified
	case c.recordProbe(c.publisherIndex[c.decode(w, payload, m).PublisherKey], true):
		counts.Delivered++
	}
}

// recordProbe reports whether a probe is the first from its publisher. Late joiners are owed none.
func (c *consumer) recordProbe(publisher int, intact bool) bool {
	first := !c.group.JoinsLate() && c.ledger.Probe(publisher, intact)
	if first {
		c.probes.Add(1)
	}
	return first
}

// wants is the filter for transports that leave filtering to the client.
func (c *consumer) wants(topic []byte, header *book.Header) bool {
	if !c.filtersInClient || c.interest.Whole() {
		return true
	}
	if len(topic) == 0 {
		topic = []byte(header.Topic())
	}
	if header.Object.Scope() != openbook.FixtureScope {
		return c.interest.Wants(topic, nil)
	}
	return c.interest.Wants(topic, header.ID)
}

// isCopyForAnotherFilter allows a message to come once for each filter that matches it, as MQTT and NATS may send it.
func (c *consumer) isCopyForAnotherFilter(s *stream, m *message, topic []byte) bool {
	if s.copied != m.counter {
		s.copied, s.copies = m.counter, 1
	}
	s.copies++
	return s.copies <= c.interest.Matching(topic)
}
