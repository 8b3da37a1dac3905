package runner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/internal/receive"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/synth"
)

// interruptedDrain is how long a run that was told to stop still waits for what it has sent.
const interruptedDrain = 2 * time.Second

// measure runs from the start of the clock to the end of the drain.
func (r *run) measure(outer context.Context) receive.Sent {
	c := r.control
	// finishing bounds all that follows the window.
	finishing, stopFinishing := context.WithCancelCause(c.Running)
	defer stopFinishing(nil)
	defer context.AfterFunc(finishing, r.sender.Disconnect)()
	defer context.AfterFunc(outer, func() {
		fault := results.Fault{Kind: results.Interrupted}
		if cause := context.Cause(outer); !errors.Is(cause, outer.Err()) {
			fault.Detail = cause.Error()
		}
		c.Record(fault)
		c.EndLoad()
		clock.Sleep(finishing, interruptedDrain)
		stopFinishing(context.Canceled)
	})()

	r.receiver.Start(r.pullSide)
	var following sync.WaitGroup
	following.Go(r.monitor.FollowWindow)
	unsent := r.sender.SendLoad()
	following.Wait()

	r.monitor.SetStep("draining")
	defer time.AfterFunc(r.plan.Limits.Drain, func() { stopFinishing(context.DeadlineExceeded) }).Stop()
	return r.drain(finishing, unsent)
}

// drain closes the feeds with their last digests, and waits for the subscribers to have it all.
func (r *run) drain(ctx context.Context, unsent bool) receive.Sent {
	c, limits := r.control, r.plan.Limits
	r.receiver.AwaitJoiners(ctx)
	if unsent || c.Aborted() {
		r.sender.Abandon()
	}
	r.sender.Finish()
	tally, err := r.sendInRounds(ctx, synth.Closing)
	unfinished := []bool{unsent || r.sender.HasPending(synth.Closing)}
	if !r.flush(ctx) && (r.answersFlush || r.plan.Scenario.QoS > 0) {
		c.Record(r.silence())
	}

	if !r.awaitDeliveries(ctx, limits.Quiet, tally) && errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		c.Record(results.Fault{Kind: results.StillArriving, WaitNs: int64(limits.Drain)})
	}
	if ctx.Err() == nil {
		r.receiver.Finish(ctx, tally)
	}
	// Nobody removes a queue or stops its pull side while another worker may need it.
	if err == nil {
		unfinished, err = gather(r.exchangeContext(ctx), r.Fleet, unfinished[0])
	}
	if err != nil {
		c.Record(results.Fault{Kind: results.FleetBroken, Detail: err.Error()})
	}
	return receive.Sent{Tally: tally, Partial: err != nil, Unfinished: err != nil || slices.Contains(unfinished, true)}
}
