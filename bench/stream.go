package bench

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/bench/internal/ledger"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// stream is a consumer's record of one gapless series: a fixture, a publisher's entities, or its
// own topics.
type stream struct {
	arrived  ledger.Stream // through the broker
	state    *book.State   // nil without a book
	applied  uint64        // the counter that the book has reached
	pulled   uint64        // and the last that came from the pull side
	proved   uint64        // and the last at which the digest matched
	sequence uint64        // of the applied message
	dueNs    int64
	// movedOnNs is when a follower, on meeting this fixture, subscribed to its successor.
	movedOnNs int64
	held      []heldMessage

	key       uint64
	publisher int
	fixture   bool
	gapless   bool // this consumer should see every counter
	hit       bool // a message was missing or out of turn when a later one was applied
	differed  bool
	excusable bool // it was hit before it first differed
	retired   bool
}

// streams holds a consumer's streams in flat memory, however many fixtures come and go.
type streams struct {
	byKey map[uint64]*stream
	// retiredOrder keeps finished fixtures long enough to recognise their duplicates.
	retiredOrder        []*stream
	maxRetired, maxLive int
	// outrun is set when a follower met a fixture only after it had ended, and so subscribed too
	// late to the next one.
	outrun bool
}

// maxReplayedFixtures bounds the fixtures of a recording that a subscriber remembers at once.
const maxReplayedFixtures = 1 << 16

func newStreams(r *run, interest *audience.Interest) streams {
	fixtures := cmp.Or(interest.Followed(), r.scenario.Fixtures)
	if r.config.Replay != nil {
		fixtures = maxReplayedFixtures / 2
	}
	return streams{byKey: map[uint64]*stream{}, maxRetired: fixtures + 16, maxLive: 2*(fixtures+r.scenario.Publishers) + 16}
}

// open starts a stream, or returns nil for a message of one that has been forgotten.
func (c *consumer) open(header *book.Header) *stream {
	publisher := c.run.publisherIndex[header.PublisherKey]
	if header.Sequence <= c.cursors[publisher].forgotten {
		return nil
	}
	if len(c.byKey)-len(c.retiredOrder) >= c.maxLive {
		c.retireStalest()
	}
	scope := header.Object.Scope()
	s := &stream{key: header.Stream, publisher: publisher, fixture: scope == openbook.FixtureScope}
	s.gapless = c.group.gapless && (scope != openbook.EntityScope || c.interest.Whole())
	if c.keepsBook {
		s.state = &book.State{}
	}
	c.byKey[s.key] = s
	if s.fixture && c.interest.Followed() > 0 {
		c.moveOn(s, header.ID)
	}
	return s
}

func (c *consumer) moveOn(s *stream, fixtureID []byte) {
	slot, generation, _ := synth.ParseFixtureID(fixtureID)
	if add, remove := c.interest.MoveOn(slot, generation); len(add) > 0 {
		// A connection that has failed says so through Receive, and its successor takes the new filters.
		_ = c.refilter(add, remove)
		s.movedOnNs = c.run.clock.Now()
	}
}

// apply brings the decoded message into the book, and checks the digest if it carries one.
func (c *consumer) apply(s *stream, header *book.Header) error {
	var err error
	if s.state == nil {
		err = c.desk.decoder.Validate()
	} else {
		err = c.desk.decoder.Apply(s.state)
	}
	if err != nil {
		return err
	}
	s.hit = s.hit || header.Counter != s.applied+1
	if header.Counter > s.applied {
		s.applied, s.sequence, s.dueNs = header.Counter, header.Sequence, header.DueUnixNs
	}
	if cursor := &c.cursors[s.publisher]; header.Sequence > cursor.newest {
		cursor.newest, cursor.newestDue = header.Sequence, header.DueUnixNs
	}
	if header.HasDigest {
		c.prove(s, header)
	}
	if header.Last && !s.retired {
		c.lasts++
		c.outrun = c.outrun || header.DueUnixNs < s.movedOnNs && header.Counter > s.pulled
		c.retire(s, true)
	}
	return nil
}

func (c *consumer) prove(s *stream, header *book.Header) {
	switch {
	case s.state == nil || !s.gapless:
	case s.state.Digest() == header.Digest:
		s.proved = header.Counter
	case !s.differed:
		s.differed, s.excusable = true, s.hit
	}
}

// retire gives the verdict on a fixture's book and frees it. A fixture is complete when the
// publisher is known to have nothing more to say about it.
func (c *consumer) retire(s *stream, complete bool) {
	switch {
	case s.state == nil || !s.gapless || !c.run.proves:
	case s.differed && !s.excusable:
		c.book.Diverged++
	case s.differed || !complete || s.proved != s.applied:
		c.book.Damaged++
	default:
		c.book.Matched++
	}
	c.shelve(s)
}

// shelve frees a stream's book, and forgets the oldest shelved stream to make room.
func (c *consumer) shelve(s *stream) {
	s.state, s.retired = nil, true
	if c.retiredOrder = append(c.retiredOrder, s); len(c.retiredOrder) > c.maxRetired {
		oldest := c.retiredOrder[0]
		c.retiredOrder = c.retiredOrder[1:]
		delete(c.byKey, oldest.key)
		cursor := &c.cursors[oldest.publisher]
		cursor.forgotten = max(cursor.forgotten, oldest.sequence)
	}
}

func (c *consumer) liveFixtures() []*stream {
	return slices.DeleteFunc(slices.Collect(maps.Values(c.byKey)), func(s *stream) bool { return s.retired || !s.fixture })
}

// retireStalest lets go of fixtures whose last message this consumer will never see.
func (c *consumer) retireStalest() {
	live := slices.DeleteFunc(c.liveFixtures(), func(s *stream) bool { return s.applied == 0 })
	slices.SortFunc(live, func(a, b *stream) int { return cmp.Compare(a.dueNs, b.dueNs) })
	for _, s := range live[:len(live)/4] {
		c.retire(s, false)
	}
}
