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

// streamOf finds or starts a message's stream. The stream is nil if it has been forgotten.
func (c *consumer) streamOf(header *book.Header) (*stream, ledger.Message) {
	m := ledger.Message{Sequence: header.Sequence, Counter: header.Counter, DueNs: header.DueUnixNs}
	if s := c.streams.byKey[header.Stream]; s != nil {
		m.Publisher = s.publisher
		return s, m
	}
	if m.Publisher = c.publisherIndex[header.PublisherKey]; c.ledger.IsForgotten(&m) {
		return nil, m
	}
	if len(c.streams.byKey)-len(c.streams.closed) >= c.streams.maxOpen {
		c.closeStalest()
	}
	scope := header.Object.Scope()
	s := &stream{key: header.Stream, publisher: m.Publisher, fixture: scope == openbook.FixtureScope}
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
	return s, m
}

// apply brings the decoded message into the book, and checks the digest if it carries one.
func (c *consumer) apply(s *stream, m *ledger.Message, header *book.Header) error {
	var err error
	if s.state == nil {
		err = c.work.decoder.Validate()
	} else {
		err = c.work.decoder.Apply(s.state)
	}
	if err != nil {
		return err
	}
	c.ledger.Apply(&s.Stream, m)
	s.checkDigest(header)
	if header.Last && !s.closed {
		c.streams.ended++
		c.streams.followedTooLate = c.streams.followedTooLate || m.DueNs < s.followedNs && !s.WasFetched(m.Counter)
		c.conclude(s, true)
	}
	return nil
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
