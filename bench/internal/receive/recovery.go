package receive

import (
	"context"
	"fmt"

	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/bench/internal/catchup"
	"github.com/tickstorm/tickstorm/bench/internal/ledger"
	"github.com/tickstorm/tickstorm/results"
)

// holdLiveMessages makes live messages wait in the broker until resume is called, so that a
// catch-up needs no buffer for them. Only the caller changes the ledger meanwhile.
func (c *consumer) holdLiveMessages() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.catchingUp {
		c.caughtUp.Wait()
	}
	c.catchingUp = true
	return func() {
		c.heardNs.Store(c.control.Clock.Now())
		c.mu.Lock()
		defer c.mu.Unlock()
		c.catchingUp = false
		c.caughtUp.Broadcast()
	}
}

// repair fetches what a publisher sent after the last message of a stream that has a gap.
func (c *consumer) repair(publisher int, after uint64) {
	defer c.holdLiveMessages()()
	c.catchUp(publisher, after)
}

// catchUpWithAll asks every publisher for what came after the newest message applied or, to be
// thorough, after the last point that the pull side confirmed.
func (c *consumer) catchUpWithAll(thorough bool) {
	defer c.holdLiveMessages()()
	for publisher := range c.plan.Scenario.Publishers {
		if thorough {
			c.catchUp(publisher, 0)
		} else {
			c.catchUp(publisher, c.ledger.Newest(publisher).Sequence)
		}
	}
}

func (c *consumer) catchUp(publisher int, after uint64) {
	r := newRefetch(c)
	err := c.pullSide.Do(c.control.Running, func(ctx context.Context, source catchup.Source) error {
		return catchup.After(ctx, source, r, publisher, max(after, c.ledger.Confirmed(publisher)))
	})
	if err != nil {
		c.control.Abort(results.Fault{Kind: results.PullSideFailed, Group: c.group.Name}, fmt.Errorf("a subscriber of group %q could not catch up: %w", c.group.Name, err))
		return
	}
	c.begin()
	defer c.end()
	for s, sinceNs := range r.wrongSinceNs {
		if s.fixture {
			c.figures.record(recovery, c.beganNs-sinceNs)
		}
	}
}

// findLiveFixtures tells a late follower which fixtures hold its slots by now.
func (c *consumer) findLiveFixtures() error {
	if c.interest.Followed() == 0 {
		return nil
	}
	return c.pullSide.Do(c.control.Running, func(ctx context.Context, source catchup.Source) error {
		tally, err := source.Tally(ctx, c.interest.Slots())
		if err == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			tally.CatchUp(&c.interest)
		}
		return err
	})
}

// startFromNow begins a late joiner's ledger, once it has subscribed, and takes its snapshot. Both
// happen in one turn, so that the wait for the turn is in no message's latency.
func (c *consumer) startFromNow() error {
	defer c.holdLiveMessages()()
	if c.joined.Load() {
		return nil // another member of a shared group came first
	}
	err := c.pullSide.Do(c.control.Running, func(ctx context.Context, source catchup.Source) error {
		tally, err := source.Tally(ctx, c.interest.Slots())
		if err != nil {
			return err
		}
		c.before = tally.Expected(&c.interest)
		c.ledger.JoinAt(tally.Sequences)
		for publisher := 0; publisher < c.plan.Scenario.Publishers && err == nil && (c.keepsBook || c.group.Recover); publisher++ {
			err = catchup.FromSnapshot(ctx, source, newRefetch(c), publisher)
		}
		return err
	})
	c.joined.Store(err == nil)
	return err
}

// refetch is a consumer during one catch-up. What it fetches goes into the book, and never counts
// as delivered by the broker.
type refetch struct {
	*consumer
	wrongSinceNs map[*stream]int64 // the due time of each stream's first missed message
	rebuilt      map[*stream]bool  // by the snapshot that is being read
}

func newRefetch(c *consumer) *refetch {
	return &refetch{consumer: c, wrongSinceNs: map[*stream]int64{}, rebuilt: map[*stream]bool{}}
}

// decode passes on a fetched message whose stream is open.
func (r *refetch) decode(payload []byte, use func(*stream, *ledger.Message, *book.Header) error) error {
	r.begin()
	defer r.end()
	decoder := r.work.decoder
	header, err := decoder.Decode(payload)
	if err == nil && header.Counter != 0 {
		if s, m := r.streamOf(header); s != nil && !s.closed {
			err = use(s, &m, header)
		}
	}
	decoder.PatchNs = decoder.PatchNs[:0]
	return err
}

func (r *refetch) noteWrong(s *stream, sinceNs int64) {
	if _, known := r.wrongSinceNs[s]; !known {
		r.wrongSinceNs[s] = sinceNs
	}
}

func (r *refetch) ApplyChange(payload []byte) error {
	return r.decode(payload, func(s *stream, m *ledger.Message, header *book.Header) error {
		if !r.ledger.Fetch(&s.Stream, m) {
			return nil
		}
		r.noteWrong(s, m.DueNs)
		return r.apply(s, m, header)
	})
}

func (r *refetch) EndChanges(publisher int, after, through uint64) {
	r.begin()
	defer r.end()
	r.ledger.Confirm(publisher, after, through)
}

func (r *refetch) ApplySnapshot(payload []byte) error {
	return r.decode(payload, func(s *stream, m *ledger.Message, header *book.Header) error {
		if !r.rebuilt[s] {
			r.rebuilt[s] = true
			if newestNs := r.ledger.Newest(m.Publisher).DueNs; m.Counter > s.Applied.Counter && newestNs != 0 {
				r.noteWrong(s, newestNs)
			}
			if s.Rebuild(m); s.state != nil {
				*s.state = book.State{}
			}
		}
		if s.state == nil {
			return nil
		}
		err := r.work.decoder.Apply(s.state)
		if err == nil {
			s.checkDigest(header)
		}
		return err
	})
}

func (r *refetch) EndSnapshot(publisher int, through uint64) {
	r.begin()
	defer r.end()
	for _, s := range r.streams.openFixtures() {
		switch {
		case s.publisher != publisher || r.rebuilt[s]:
		case s.differed:
			r.conclude(s, false)
		case s.Applied.Counter > 0:
			r.close(s) // it ended while this consumer was away
		}
	}
	clear(r.rebuilt)
	r.ledger.EndSnapshot(publisher, through)
}
