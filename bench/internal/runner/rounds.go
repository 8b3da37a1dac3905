package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/synth"
)

// A round and the shortfall that it may start with stay under the 1,000 messages that Mosquitto
// queues by default, even when a fleet's workers are a round apart.
const (
	roundMessages  = 400
	roundShortfall = 150
	// silentRounds in a row without a delivery end the waiting between rounds.
	silentRounds = 3
)

// round is what workers tell each other after each round.
type round struct {
	Tally *audience.Tally
	More  bool
}

// sendInRounds sends the opening or closing messages a few at a time, each time once the
// subscribers have caught up, so that these messages never overflow a broker's queue. It returns
// the tally of every worker's publishers.
func (r *run) sendInRounds(ctx context.Context, through synth.Phase) (*audience.Tally, error) {
	s := r.plan.Scenario
	quota := max(roundMessages/min(r.plan.Worker.Count, s.Publishers), 1)
	if s.SubscriberCount() == 0 {
		quota *= 100
	}
	tally := audience.NewTally(s)
	var presumedLost int64 // the shortfall that waiting did not cure
	for silent := 0; ; {
		// Workers stay in step through every round, even one whose own run has been stopped.
		mine := round{r.sender.Tally().ChangedSince(&tally), r.sender.HasPending(through) && ctx.Err() == nil}
		rounds, err := gather(r.exchangeContext(ctx), r.Fleet, mine)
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
			_, worst := r.receiver.Shortfall(&tally)
			return max(worst-presumedLost-roundShortfall, 0)
		}
		if before := excess(); silent < silentRounds && !clock.AwaitZero(ctx, r.allowingForPath(r.plan.Limits.Quiet/3), excess) {
			if silent++; excess() < before {
				silent = 0
			}
			_, presumedLost = r.receiver.Shortfall(&tally)
		}
		if ctx.Err() == nil {
			r.whileProgressing(func() { r.sender.SendRound(quota, through) }, r.abortForSilence)
		}
	}
}

// awaitDeliveries reports whether the subscribers got everything in a tally before a quiet time passed.
func (r *run) awaitDeliveries(ctx context.Context, quiet time.Duration, tally *audience.Tally) bool {
	return clock.AwaitZero(ctx, r.allowingForPath(quiet), func() int64 { total, _ := r.receiver.Shortfall(tally); return total })
}

// allowingForPath lengthens a wait for deliveries by what the path has been seen to take.
func (r *run) allowingForPath(quiet time.Duration) time.Duration {
	return quiet + min(r.receiver.LongestTransit(), r.plan.Limits.Drain/3)
}

// flush waits for outstanding acknowledgements for as long as they keep coming, and reports false
// if the broker fell silent instead.
func (r *run) flush(ctx context.Context) (answered bool) {
	flushing, giveUp := context.WithCancel(ctx)
	defer giveUp()
	r.whileProgressing(func() { r.sender.Flush(flushing) }, giveUp)
	return flushing.Err() == nil || ctx.Err() != nil
}

func (r *run) silence() results.Fault {
	return results.Fault{Kind: results.BrokerSilent, WaitNs: int64(r.plan.Limits.Connect)}
}

func (r *run) abortForSilence() {
	r.control.Abort(r.silence(), fmt.Errorf("the broker went silent: it took no message for %s", r.plan.Limits.Connect))
}

// whileProgressing does work that waits on the broker. It calls giveUp if nothing is sent,
// acknowledged or delivered for as long as a connection may take.
func (r *run) whileProgressing(work, giveUp func()) {
	const poll = 100 * time.Millisecond
	progress := func() int64 { return r.sender.Progress() + r.receiver.Counts().Delivered }
	working, done := context.WithCancel(context.Background())
	defer done()
	r.control.Go(func() {
		for last, waited := progress(), time.Duration(0); clock.Sleep(working, poll); {
			if now := progress(); now != last {
				last, waited = now, 0
			} else if waited += poll; waited >= r.plan.Limits.Connect {
				giveUp()
				return
			}
		}
	})
	work()
}
