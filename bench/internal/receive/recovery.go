package receive

import (
	"context"
	"errors"
	"fmt"

	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/bench/internal/catchup"
	"github.com/tickstorm/tickstorm/bench/internal/clock"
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
	r := newRefetch(c, true)
	err := c.pullSide.Do(c.control.Running, func(ctx context.Context, source catchup.Source) error {
		return catchup.After(ctx, source, r, publisher, max(after, c.ledger.Confirmed(publisher)))
	})
	if err != nil {
		c.control.Abort(results.Fault{Kind: results.PullSideFailed, Group: c.group.Name}, fmt.Errorf("a subscriber of group %q could not catch up: %w", c.group.Name, err))
		return
	}
	w := c.begin()
	defer c.end(w)
	for s, sinceNs := range r.wrongSinceNs {
		if s.fixture {
			c.recordWait(w, recovery, sinceNs)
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
			err = catchup.FromSnapshot(ctx, source, newRefetch(c, false), publisher)
		}
		return err
	})
	c.joined.Store(err == nil)
	return err
}

// refetch is a consumer during one catch-up. What it fetches goes into the book and into the
// latency that a customer would see, and never counts as delivered by the broker.
type refetch struct {
	*consumer
	hadJoined    bool              // so it missed whatever a snapshot brings
	wrongSinceNs map[*stream]int64 // the due time of each stream's first missed message
	rebuilt      map[*stream]bool  // by the snapshot that is being read
}

func newRefetch(c *consumer, hadJoined bool) *refetch {
	return &refetch{consumer: c, hadJoined: hadJoined, wrongSinceNs: map[*stream]int64{}, rebuilt: map[*stream]bool{}}
}

var errUnreadable = errors.New("the pull side sent something that is no message of this run")

// take passes on a fetched message whose stream is open, with the time that it came.
func (r *refetch) take(payload []byte, use func(w *workspace, s *stream, m *message, header *book.Header, nowNs int64)) error {
	w, nowNs := r.begin(), r.control.Clock.Now()
	defer r.endTimed(w, &reading{workFromNs: nowNs})
	var m message
	header := r.decode(w, payload, &m)
	if m.kind < probe {
		return errUnreadable
	}
	s := r.streams.byKey[m.stream]
	if s == nil && m.kind != probe {
		s = r.open(&m, header)
	}
	if s != nil && !s.closed && m.kind != probe {
		use(w, s, &m, header, nowNs)
	}
	return nil
}

func (r *refetch) noteWrong(s *stream, sinceNs int64) {
	if _, known := r.wrongSinceNs[s]; !known {
		r.wrongSinceNs[s] = sinceNs
	}
}

func (r *refetch) ApplyChange(payload []byte) error {
	return r.take(payload, func(w *workspace, s *stream, m *message, header *book.Header, nowNs int64) {
		entry := m.forLedger(s.publisher)
		if needed, expected := r.ledger.Fetch(&s.Stream, &entry); needed {
			r.noteWrong(s, m.dueNs)
			if r.apply(w, s, m, header); expected {
				w.samples = append(w.samples, sample{message: *m, readNs: nowNs, path: refetched})
			}
		}
	})
}

func (r *refetch) EndChanges(publisher int, after, through uint64) {
	defer r.end(r.begin())
	r.ledger.Confirm(publisher, after, through)
}

func (r *refetch) ApplySnapshot(payload []byte) error {
	return r.take(payload, func(w *workspace, s *stream, m *message, header *book.Header, nowNs int64) {
		if entry := m.forLedger(s.publisher); !r.rebuilt[s] {
			r.rebuilt[s] = true
			if newestNs := r.ledger.Newest(entry.Publisher).DueNs; r.hadJoined && m.counter > s.Applied.Counter && newestNs != 0 {
				r.noteWrong(s, newestNs)
				sampleMissed(w, s, int64(m.counter-s.Applied.Counter), clock.Span{StartNs: newestNs, EndNs: nowNs})
			}
			if s.Rebuild(&entry); s.state != nil {
				*s.state = book.State{}
			}
		}
		if s.state != nil {
			_ = w.decoder.Apply(s.state) // a failure shows in the digest
			w.decoder.PatchNs = w.decoder.PatchNs[:0]
			s.checkDigest(header)
		}
	})
}

// sampleMissed stands in for the messages of a fixture that a snapshot has folded away. Their due
// times are unknown, so they are spread evenly from the start of the time away.
func sampleMissed(w *workspace, s *stream, missed int64, away clock.Span) {
	steps := min(missed, 64)
	for step := int64(0); step < steps && s.fixture && s.Gapless; step++ {
		m := message{kind: price, dueNs: away.StartNs + away.LengthNs()/steps*step}
		w.samples = append(w.samples, sample{message: m, readNs: away.EndNs, count: missed*(step+1)/steps - missed*step/steps - 1, path: refetched})
	}
}

func (r *refetch) EndSnapshot(publisher int, through uint64) {
	defer r.end(r.begin())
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
