package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/bench/internal/usage"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/synth"
)

// interruptedDrain is how long a run that was told to stop still waits for what it has sent.
const interruptedDrain = 2 * time.Second

// outcome is what the result needs besides the lanes' and desks' figures.
type outcome struct {
	tally   *audience.Tally
	partial bool // the tally lacks a worker
	open    bool // some feed was left without its last digests
	cpu     time.Duration
}

// measure runs from the start of the clock to the end of the drain.
func (r *run) measure(outer context.Context) outcome {
	// finishing bounds all that follows the window.
	finishing, stopFinishing := context.WithCancelCause(r.alive)
	defer stopFinishing(nil)
	defer context.AfterFunc(finishing, r.closePublishers)()
	defer context.AfterFunc(outer, func() {
		how := "interrupted"
		if cause := context.Cause(outer); !errors.Is(cause, outer.Err()) {
			how = fmt.Sprintf("stopped (%v)", cause)
		}
		r.fault(results.ByGenerator, "The run was "+how+", so these figures cover only a part of it.")
		r.window.cut(r.clock.Now())
		r.endLive()
		time.AfterFunc(interruptedDrain, func() { stopFinishing(context.Canceled) })
	})()

	r.startScripts()
	var o outcome
	cpu := make(chan time.Duration, 1)
	go func() { cpu <- r.cpuInWindow() }()
	o.open = r.publish()
	o.cpu = <-cpu

	r.observer.step.Store("draining")
	defer time.AfterFunc(r.limits.drain, func() { stopFinishing(context.DeadlineExceeded) }).Stop()
	o.tally, o.partial, o.open = r.drain(finishing, o.open)
	return o
}

func (r *run) startScripts() {
	watched := !r.ordered
	for _, g := range r.groups {
		watched = watched || g.Recover
		r.scriptReconnects(g)
		if joinsLate(g.Group) {
			r.joining.Add(int64(len(g.subscribers)))
			for _, s := range g.subscribers {
				r.background.Go(s.joinLate)
			}
		}
	}
	if watched {
		r.background.Go(r.watchConsumers)
	}
}

func (r *run) cpuInWindow() time.Duration {
	r.observer.step.Store("warming up")
	if !sleep(r.live, r.clock.Until(r.window.start.Load())) {
		return 0
	}
	r.observer.step.Store("measuring")
	before := usage.CPU()
	sleep(r.live, r.clock.Until(r.window.end.Load()))
	return usage.CPU() - before
}

// publish sends the live messages, and reports whether any had to be left unsent.
func (r *run) publish() (unsent bool) {
	var pacing sync.WaitGroup
	for _, l := range r.lanes {
		pacing.Go(func() { l.pace(r.limits.overrun) })
	}
	paced := make(chan struct{})
	go func() { pacing.Wait(); close(paced) }()

	// A recording ends the run when it ends. A simulated feed may only be pausing.
	var ended <-chan struct{}
	if r.config.Replay != nil && r.worker.Count == 1 {
		ended = paced
	}
	select {
	case <-ended:
		r.window.cut(r.clock.Now())
	case <-r.live.Done():
	case <-time.After(r.clock.Until(r.window.end.Load())):
	}
	r.endLive()
	// A lane that is blocked cannot give up by itself.
	stuck := time.AfterFunc(r.limits.overrun+time.Second, r.closePublishers)
	<-paced
	unsent = !stuck.Stop()

	for _, l := range r.lanes {
		unsent = l.writeOff() || unsent
	}
	for _, p := range r.publishers {
		if err := p.feed.Err(); err != nil {
			r.fault(results.ByGenerator, fmt.Sprintf("The replay stopped early: %v.", err))
			break
		}
	}
	return unsent
}

// drain closes the feeds with their last digests, and waits for the subscribers to have it all.
func (r *run) drain(ctx context.Context, open bool) (tally *audience.Tally, partial, anyOpen bool) {
	r.awaitPulls(ctx, &r.joining, "joining")
	for _, p := range r.publishers {
		if open || r.aborted() {
			p.next = nil
		} else if p.next != nil {
			p.feed.Finish()
		}
	}
	tally, err := r.sendInRounds(ctx, func(*synth.Message) bool { return true })
	open = open || slices.ContainsFunc(r.publishers, func(p *publisher) bool { return p.next != nil })
	r.flushPublishers(ctx, r.limits.connect)

	total := func() int64 { total, _ := r.shortfall(tally); return total }
	if !awaitZero(ctx, r.limits.quiet, total) && errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		r.fault(results.ByBroker, fmt.Sprintf("Messages were still arriving %s after the window, and the rest count as lost. Lower the load.", r.limits.drain))
	}
	if ctx.Err() == nil {
		// What a subscriber has refetched may still be on its way, and is then not lost.
		awaitZero(ctx, r.limits.quiet/3, r.refetchedOnly)
		r.lastCatchUp(ctx, tally)
	}
	// Nobody removes a queue or stops its pull side while another worker may need it.
	opens := []bool{open}
	if err == nil {
		opens, err = gather(r.exchangeContext(ctx), r.worker, open)
	}
	if err != nil {
		r.fault(results.ByGenerator, fmt.Sprintf("The fleet fell apart: %v. Loss cannot be counted exactly.", err))
	}
	return tally, err != nil, err != nil || slices.Contains(opens, true)
}

// refetchedOnly counts the messages that subscribers have from the pull side and not from the broker.
func (r *run) refetchedOnly() (count int64) {
	for _, c := range r.consumers {
		if c.group.Recover && c.present.Load() {
			c.mu.Lock()
			count += c.recovered
			c.mu.Unlock()
		}
	}
	return count
}

// lastCatchUp stands in for the silence after which a subscriber would ask for the missing tail.
func (r *run) lastCatchUp(ctx context.Context, tally *audience.Tally) {
	var catchingUp atomic.Int64
	for _, c := range r.consumers {
		if c.group.Recover && c.present.Load() && c.lacking(tally) > 0 {
			catchingUp.Add(1)
			r.background.Go(func() {
				defer catchingUp.Add(-1)
				c.catchUpAll(true)
			})
		}
	}
	r.awaitPulls(ctx, &catchingUp, "catching up")
}

// awaitPulls waits for subscribers that are busy with the pull side. It is tickstorm's own, so
// what they lack if it runs out of time says nothing of the broker.
func (r *run) awaitPulls(ctx context.Context, busy *atomic.Int64, doing string) {
	if !awaitZero(ctx, r.limits.drain, busy.Load) && !errors.Is(context.Cause(ctx), context.Canceled) && !r.aborted() {
		r.fault(results.ByGenerator, fmt.Sprintf("Subscribers were still %s %s after the window. Use fewer of them, or more workers.", doing, r.limits.drain))
	}
}
