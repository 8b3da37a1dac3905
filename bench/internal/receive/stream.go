package receive

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/bench/internal/ledger"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// stream is a consumer's record of one of the ledger's streams, with its part of the book.
type stream struct {
	ledger.Stream
	state  *book.State // nil without a book
	proved uint64      // the last counter at which the digest matched
	// followedNs is when a follower, on meeting this fixture, subscribed to its successor.
	followedNs int64
	held       []heldMessage
	copied     uint64 // the last counter that came again, and how often it has come
	copies     int

	key       uint64
	publisher int
	fixture   bool
	differed  bool // from a digest
	excusable bool // a message had been skipped before it first differed
	closed    bool
}

// streams holds a consumer's streams in flat memory, however many fixtures come and go.
type streams struct {
	byKey map[uint64]*stream
	// closed keeps finished fixtures, oldest first, long enough to recognise their duplicates.
	closed             []*stream
	maxClosed, maxOpen int
	ended              int64 // fixtures whose last message was applied
	// followedTooLate is set when a follower met a fixture only after it had ended, and so subscribed
	// too late to the next one.
	followedTooLate bool
}

func newStreams(p *plan.Plan, interest *audience.Interest) streams {
	fixtures := cmp.Or(interest.Followed(), p.Source.LiveFixtures(p.Scenario))
	return streams{byKey: map[uint64]*stream{}, maxClosed: fixtures + 16, maxOpen: 2*(fixtures+p.Scenario.Publishers) + 16}
}

func (all *streams) openFixtures() []*stream {
	return slices.DeleteFunc(slices.Collect(maps.Values(all.byKey)), func(s *stream) bool { return s.closed || !s.fixture })
}

// open starts a message's stream, or gives nil if it belongs to one that has been forgotten.
func (c *consumer) open(m *message, header *book.Header) *stream {
	publisher := c.publisherIndex[header.PublisherKey]
	if entry := m.forLedger(publisher); c.ledger.IsForgotten(&entry) {
		return nil
	}
	if len(c.streams.byKey)-len(c.streams.closed) >= c.streams.maxOpen {
		c.closeStalest()
	}
	scope := header.Object.Scope()
	s := &stream{key: header.Stream, publisher: publisher, fixture: scope == openbook.FixtureScope}
	s.Gapless = c.group.gapless && (scope != openbook.EntityScope || c.interest.Whole())
	if c.keepsBook {
		s.state = &book.State{}
	}
	c.streams.byKey[s.key] = s
	if s.fixture && c.interest.Followed() > 0 {
		slot, generation, _ := synth.ParseFixtureID(header.ID)
		if add, remove := c.interest.MoveOn(slot, generation); len(add) > 0 {
			c.refilters, s.followedNs = append(c.refilters, refilter{add, remove}), c.control.Clock.Now()
		}
	}
	return s
}

// apply brings a message into the ledger and, if the consumer keeps one, into the book. Only the
// book needs the header, with the workspace's decoder still on that message.
func (c *consumer) apply(w *workspace, s *stream, m *message, header *book.Header) {
	entry := m.forLedger(s.publisher)
	if c.ledger.Apply(&s.Stream, &entry); s.state != nil {
		// The message is as it was sent, so if it cannot be applied the next digest says so.
		_ = w.decoder.Apply(s.state)
		s.checkDigest(header)
		for _, tookNs := range w.decoder.PatchNs {
			if w.window.Holds(m.dueNs) {
				w.figures.record(mergePatch, tookNs, 1)
			}
		}
		w.decoder.PatchNs = w.decoder.PatchNs[:0]
	}
	if m.last && !s.closed {
		c.streams.ended++
		c.streams.followedTooLate = c.streams.followedTooLate || m.dueNs < s.followedNs && !s.WasFetched(m.counter)
		c.conclude(s, true)
	}
}

func (s *stream) checkDigest(header *book.Header) {
	switch {
	case !header.HasDigest || s.state == nil || !s.Gapless:
	case s.state.Digest() == header.Digest:
		s.proved = header.Counter
	case !s.differed:
		s.differed, s.excusable = true, s.Skipped
	}
}

// conclude counts how a fixture's book ended, and closes its stream. A fixture is complete when the
// publisher is known to have nothing more to say about it.
func (c *consumer) conclude(s *stream, complete bool) {
	switch {
	case s.state == nil || !s.Gapless || !c.proves:
	case s.differed && !s.excusable:
		c.book.Diverged++
	case s.differed || !complete || s.proved != s.Applied.Counter:
		c.book.Damaged++
	default:
		c.book.Matched++
	}
	c.close(s)
}

// close frees a stream's book, and forgets the oldest closed stream to make room.
func (c *consumer) close(s *stream) {
	all := &c.streams
	s.state, s.closed = nil, true
	if all.closed = append(all.closed, s); len(all.closed) > all.maxClosed {
		oldest := all.closed[0]
		all.closed = all.closed[1:]
		delete(all.byKey, oldest.key)
		c.ledger.Forget(&oldest.Stream)
	}
}

// closeStalest lets go of fixtures whose last message this consumer will never see.
func (c *consumer) closeStalest() {
	open := slices.DeleteFunc(c.streams.openFixtures(), func(s *stream) bool { return s.Applied.Counter == 0 })
	slices.SortFunc(open, func(a, b *stream) int { return cmp.Compare(a.Applied.DueNs, b.Applied.DueNs) })
	for _, s := range open[:len(open)/4] {
		c.conclude(s, false)
	}
}
