// Package ledger decides what each arrival at one subscriber is, and what that subscriber lost. It
// does no I/O, reads no clock and takes no lock.
package ledger

import "github.com/tickstorm/tickstorm/results"

// Message is what the ledger needs to know of a message.
type Message struct {
	Sequence  uint64 // among its publisher's messages
	Counter   uint64 // within its stream, from 1
	DueNs     int64
	Publisher int
}

// Kind is what one delivery turned out to be.
type Kind uint8

// The kinds.
const (
	InOrder       Kind = iota // a first delivery, and the newest so far
	Reordered                 // a first delivery, after a later one
	Duplicate                 // a later delivery of the same message
	BeforeJoining             // published before a late joiner's ledger began
)

// Arrival is the ledger's decision on one delivery.
type Arrival struct {
	Kind Kind
	// Fetched says that the subscriber already has the message from the pull side.
	Fetched bool
	// AfterGap says that a message before it in its stream has not been applied.
	AfterGap bool
}

// Stream is a subscriber's place in one gapless series: a fixture, a publisher's entities, or the
// publisher's own topics.
type Stream struct {
	// Applied is the newest message that has been applied.
	Applied Message
	// Gapless says that the subscriber should see every counter.
	Gapless bool
	// Skipped says that a message was missing or out of turn when a later one was applied.
	Skipped bool
	fetched uint64 // the newest counter that came from the pull side
	arrived series // through the broker
}

// WasFetched reports whether the pull side has supplied the stream as far as a counter.
func (s *Stream) WasFetched(counter uint64) bool { return counter <= s.fetched }

// position is a subscriber's place in one publisher's sequence.
type position struct {
	newest    Message // applied
	joinedAt  uint64  // nothing up to here is expected
	snapshot  uint64  // everything up to here is in the book by snapshot
	confirmed uint64  // the pull side has supplied everything up to here
	forgotten uint64  // the newest message of any stream that was dropped from memory
	probed    bool
}

// Ledger is one subscriber's account, or one shared group's.
type Ledger struct {
	positions []position // by publisher
	// fetched counts the messages that came from the pull side and not from the broker.
	delivered, fetched    int64
	probes, corruptProbes int64
	usedSnapshot          bool
}

// New starts an account with a number of publishers.
func New(publishers int) Ledger { return Ledger{positions: make([]position, publishers)} }

// Classify says what a delivery is, without recording it.
func (l *Ledger) Classify(s *Stream, m *Message) Arrival {
	at := &l.positions[m.Publisher]
	if m.Sequence <= at.joinedAt {
		return Arrival{Kind: BeforeJoining}
	}
	fetched := m.Counter <= s.fetched || m.Sequence <= at.snapshot
	return Arrival{s.arrived.classify(m.Counter), fetched, m.Counter > s.Applied.Counter+1 && !fetched && s.Gapless}
}

// Deliver records a first delivery by the broker.
func (l *Ledger) Deliver(s *Stream, m *Message, arrival Arrival) {
	s.arrived.record(m.Counter)
	l.delivered++
	if arrival.Fetched && m.Sequence > l.positions[m.Publisher].snapshot {
		l.fetched-- // the broker had not lost it after all
	}
}

// Apply records that a message has been applied, however it came.
func (l *Ledger) Apply(s *Stream, m *Message) {
	s.Skipped = s.Skipped || m.Counter != s.Applied.Counter+1
	if m.Counter > s.Applied.Counter {
		s.Applied = *m
	}
	if at := &l.positions[m.Publisher]; m.Sequence > at.newest.Sequence {
		at.newest = *m
	}
}

// Probe records a publisher's probe, and reports whether it is the first.
func (l *Ledger) Probe(publisher int, intact bool) (first bool) {
	at := &l.positions[publisher]
	if first, at.probed = !at.probed, true; first {
		if l.probes++; !intact {
			l.corruptProbes++
		}
	}
	return first
}

// Forget notes that a stream has been dropped from memory.
func (l *Ledger) Forget(s *Stream) {
	at := &l.positions[s.Applied.Publisher]
	at.forgotten = max(at.forgotten, s.Applied.Sequence)
}

// IsForgotten reports whether a message with no stream in memory could belong to a dropped one.
func (l *Ledger) IsForgotten(m *Message) bool {
	return m.Sequence <= l.positions[m.Publisher].forgotten
}

// Received counts the messages that came from the broker or the pull side, probes aside.
func (l *Ledger) Received() int64 { return l.delivered + l.fetched }

// Settle closes the account, given how many messages were meant for the subscriber, probes aside.
// Lost is negative if more arrived than that.
func (l *Ledger) Settle(meant int64) results.Ledger {
	lost := meant - l.delivered + l.corruptProbes
	return results.Ledger{Expected: meant + l.probes, Lost: lost, Recovered: max(min(l.fetched, lost), 0)}
}
