package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/synth"
)

// A round and the shortfall that it may start with stay under the 1,000 messages that Mosquitto
// queues by default, even when a fleet's workers are a round apart.
const (
	roundMessages  = 400
	roundShortfall = 150
	// deafRounds in a row without a delivery end the waiting between rounds.
	deafRounds = 3
)

// round is what workers tell each other after each round.
type round struct {
	Tally *audience.Tally
	More  bool
}

// sendInRounds sends the opening or closing messages a few at a time, each time once the
// subscribers have caught up, so that these messages never overflow a broker's queue. It returns
// the tally of every worker's publishers.
func (r *run) sendInRounds(ctx context.Context, belongs func(*synth.Message) bool) (*audience.Tally, error) {
	quota := max(roundMessages/min(r.worker.Count, r.scenario.Publishers), 1)
	if r.scenario.SubscriberCount() == 0 {
		quota *= 100
	}
	pending := r.publishers
	tally := audience.NewTally(r.scenario)
	var writtenOff int64 // the shortfall that waiting did not cure
	for deaf := 0; ; {
		// Workers stay in step through every round, even one whose own run has been stopped.
		mine := round{r.tally().ChangedSince(&tally), len(pending) > 0 && ctx.Err() == nil}
		rounds, err := gather(r.exchangeContext(ctx), r.worker, mine)
		tally = tally.OnlySlots()
		more := false
		for _, each := range rounds {
			tally.Merge(each.Tally)
			more = more || each.More
		}
		if err != nil || !more {
			return &tally, err
		}
		excess := func() int64 {
			_, worst := r.shortfall(&tally)
			return max(worst-writtenOff-roundShortfall, 0)
		}
		if before := excess(); deaf < deafRounds && !awaitZero(ctx, r.limits.quiet/3, excess) {
			if deaf++; excess() < before {
				deaf = 0
			}
			_, writtenOff = r.shortfall(&tally)
		}
		if ctx.Err() == nil {
			pending = r.sendRound(pending, quota, belongs)
		}
	}
}

// sendRound sends up to a quota of messages, and returns the publishers that may have more.
func (r *run) sendRound(pending []*publisher, quota int, belongs func(*synth.Message) bool) []*publisher {
	defer time.AfterFunc(r.limits.connect, func() {
		r.abort(fmt.Errorf("the broker stopped taking messages for %s", r.limits.connect))
	}).Stop()
	for quota > 0 && len(pending) > 0 {
		if quota -= pending[0].lane.sendOffClock(pending[0], quota, belongs); quota > 0 {
			pending = pending[1:]
		}
	}
	return pending
}

// exchangeContext lets a started run finish its exchanges, which the fleet bounds by itself.
func (r *run) exchangeContext(ctx context.Context) context.Context {
	if r.started() {
		return context.WithoutCancel(ctx)
	}
	return ctx
}

// tally is a copy of what this worker's publishers have numbered so far.
func (r *run) tally() *audience.Tally {
	tally := audience.NewTally(r.scenario)
	for _, l := range r.lanes {
		l.mu.Lock()
		tally.Merge(&l.counter.Tally)
		l.mu.Unlock()
	}
	return &tally
}

// shortfall is what this worker's subscribers still lack, in all and at worst.
func (r *run) shortfall(tally *audience.Tally) (total, worst int64) {
	for _, c := range r.consumers {
		if c.present.Load() {
			lacking := c.lacking(tally)
			total, worst = total+lacking, max(worst, lacking)
		}
	}
	return total, worst
}

func (c *consumer) lacking(tally *audience.Tally) int64 {
	return max(tally.Expected(&c.interest).Messages-c.before.Messages-c.accounted.Load(), 0)
}

// awaitZero polls a count until it is zero, or has not fallen for a while.
func awaitZero(ctx context.Context, quiet time.Duration, count func() int64) bool {
	lowest, deadline := count(), time.Now().Add(quiet)
	for pause := 100 * time.Microsecond; lowest > 0; pause = min(2*pause, 10*time.Millisecond) {
		if !sleep(ctx, pause) {
			return false
		}
		if now := count(); now < lowest {
			lowest, deadline = now, time.Now().Add(quiet)
		} else if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
