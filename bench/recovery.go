package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/bench/internal/pull"
	"github.com/tickstorm/tickstorm/results"
)

// A consumer catches up while it holds its own lock, so live messages wait in the broker and need
// no buffer here. What it fetches goes into the book but never into the broker's ledger.

// repair fetches what is missing from a stream. The caller holds the consumer's lock.
func (c *consumer) repair(s *stream) {
	c.catchUp(s.publisher, max(s.sequence, c.cursors[s.publisher].certain))
}

// catchUpAll asks every publisher for what came after the newest message applied or, to be
// thorough, after the last point that the pull side vouched for.
func (c *consumer) catchUpAll(thorough bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for publisher, cursor := range c.cursors {
		if thorough {
			c.catchUp(publisher, cursor.certain)
		} else {
			c.catchUp(publisher, max(cursor.newest, cursor.certain))
		}
	}
	c.heardNs.Store(c.run.clock.Now())
}

func (c *consumer) catchUp(publisher int, after uint64) {
	wrongSinceNs := map[*stream]int64{}
	err := c.run.pullSide.request(c.run.alive, func(ctx context.Context) error {
		// A follower may learn of new fixtures on the way, and then needs their messages too.
		for filters := []string(nil); !slices.Equal(filters, c.interest.Filters()); {
			filters = c.interest.Filters()
			err := c.fetchSince(ctx, publisher, after, wrongSinceNs)
			if errors.Is(err, pull.ErrGone) {
				err = c.fetchSnapshot(ctx, publisher, wrongSinceNs)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		c.run.abortBy(results.ByGenerator, fmt.Errorf("a subscriber of group %q could not catch up: %w", c.group.Name, err))
		return
	}
	c.sit()
	defer c.stand()
	nowNs := c.run.clock.Now()
	for s, sinceNs := range wrongSinceNs {
		if s.fixture {
			c.figures.record(recovery, nowNs-sinceNs)
		}
	}
}

// pulled decodes a fetched message and finds its stream, with a desk in hand.
func (c *consumer) pulled(failure *error, use func(*stream, *book.Header) error) func(payload []byte) {
	return func(payload []byte) {
		c.sit()
		defer c.stand()
		header, err := c.desk.decoder.Decode(payload)
		if err == nil && header.Counter != 0 {
			s := c.byKey[header.Stream]
			if s == nil {
				s = c.open(header)
			}
			if s != nil && !s.retired {
				err = use(s, header)
			}
		}
		c.desk.decoder.PatchNs = c.desk.decoder.PatchNs[:0]
		if *failure == nil {
			*failure = err
		}
	}
}

func (c *consumer) fetchSince(ctx context.Context, publisher int, after uint64, wrongSinceNs map[*stream]int64) error {
	cursor := &c.cursors[publisher]
	var failure error
	through, err := c.run.pullSide.clients[publisher].Since(ctx, c.run.publisherIDs[publisher], after, c.interest.Filters(),
		c.pulled(&failure, func(s *stream, header *book.Header) error {
			// A stream with an older gap is repaired from further back when its next message comes.
			if header.Counter <= s.applied || header.Sequence <= cursor.snapshot || s.gapless && header.Counter != s.applied+1 {
				return nil
			}
			if _, known := wrongSinceNs[s]; !known {
				wrongSinceNs[s] = header.DueUnixNs
			}
			if s.pulled = header.Counter; header.Sequence > cursor.joinedAt {
				c.recovered++
			}
			return c.apply(s, header)
		}))
	if err == nil && after <= cursor.certain {
		cursor.certain = max(cursor.certain, through)
	}
	return errors.Join(err, failure)
}

// fetchSnapshot rebuilds a publisher's streams, then adds what came after the snapshot.
func (c *consumer) fetchSnapshot(ctx context.Context, publisher int, wrongSinceNs map[*stream]int64) error {
	cursor := &c.cursors[publisher]
	rebuilt := map[*stream]bool{}
	var failure error
	through, err := c.run.pullSide.clients[publisher].Snapshot(ctx, c.run.publisherIDs[publisher], c.interest.Filters(),
		c.pulled(&failure, func(s *stream, header *book.Header) error {
			if !rebuilt[s] {
				rebuilt[s] = true
				if _, known := wrongSinceNs[s]; !known && header.Counter > s.applied && cursor.newestDue != 0 {
					wrongSinceNs[s] = cursor.newestDue
				}
				s.applied, s.pulled, s.sequence, s.dueNs, s.hit = header.Counter, header.Counter, header.Sequence, header.DueUnixNs, false
				if s.state != nil {
					*s.state = book.State{}
				}
			}
			if s.state == nil {
				return nil
			}
			err := c.desk.decoder.Apply(s.state)
			if err == nil && header.HasDigest {
				c.prove(s, header)
			}
			return err
		}))
	if err = errors.Join(err, failure); err != nil {
		return err
	}
	for _, s := range c.liveFixtures() {
		switch {
		case s.publisher != publisher || rebuilt[s]:
		case s.differed:
			c.retire(s, false)
		case s.applied > 0:
			c.shelve(s) // it ended while this consumer was away
		}
	}
	c.snapshot, cursor.snapshot, cursor.certain, cursor.newest = true, through, through, through
	if err = c.fetchSince(ctx, publisher, through, wrongSinceNs); errors.Is(err, pull.ErrGone) {
		// Retention moved on while the snapshot was being read. The context bounds the tries.
		return c.fetchSnapshot(ctx, publisher, wrongSinceNs)
	}
	return err
}

// findLiveFixtures tells a late follower which fixtures hold its slots by now.
func (c *consumer) findLiveFixtures() error {
	if c.interest.Followed() == 0 {
		return nil
	}
	r := c.run
	return r.pullSide.request(r.alive, func(ctx context.Context) error {
		tally, err := r.pullSide.tally(ctx, r.scenario, &c.interest)
		c.mu.Lock()
		defer c.mu.Unlock()
		tally.CatchUp(&c.interest)
		return err
	})
}

// startFromNow begins a late joiner's ledger, once it has subscribed, and takes its snapshot. Both
// happen in one turn, so that the wait for the turn is in no message's latency.
func (c *consumer) startFromNow() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.present.Load() {
		return nil // another member of a shared group came first
	}
	r := c.run
	err := r.pullSide.request(r.alive, func(ctx context.Context) error {
		tally, err := r.pullSide.tally(ctx, r.scenario, &c.interest)
		c.before = tally.Expected(&c.interest)
		for publisher := range c.cursors {
			c.cursors[publisher].joinedAt = tally.Sequences[publisher]
			if err == nil && (c.keepsBook || c.group.Recover) {
				err = c.fetchSnapshot(ctx, publisher, map[*stream]int64{})
			}
		}
		return err
	})
	c.heardNs.Store(r.clock.Now())
	c.present.Store(err == nil)
	return err
}

// watchConsumers deals with silence: beyond the heartbeat it starts a catch-up, and it ends the
// wait of messages held behind a gap.
func (r *run) watchConsumers() {
	const interval = 100 * time.Millisecond
	for sleep(r.live, interval) {
		nowNs := r.clock.Now()
		for _, c := range r.consumers {
			// A heartbeat that is on time still arrives a little after the interval.
			silentNs := nowNs - max(c.heardNs.Load(), r.window.zero.Load()) - int64(interval)
			if c.group.Recover && c.present.Load() && silentNs > int64(r.scenario.Heartbeat) {
				c.heardNs.Store(nowNs + int64(r.limits.pull))
				r.background.Go(func() { c.catchUpAll(false) })
			}
			if !r.ordered && c.mu.TryLock() {
				c.releaseOverdue(nowNs - int64(maxHeldWait))
				c.mu.Unlock()
			}
		}
	}
}
