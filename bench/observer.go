package bench

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/spool"
	"github.com/tickstorm/tickstorm/results"
)

const progressInterval = 250 * time.Millisecond

// observer looks in on a run from the side: it moves finished seconds to disk and reports progress.
type observer struct {
	step   atomic.Value // string
	latest atomic.Pointer[Progress]

	seconds   spool.Spool
	collected int // seconds before this one have been taken from the desks
	spareLag  *results.Recorder
	progress  Progress
}

func (r *run) observe(context.Context) error {
	o := &r.observer
	o.spareLag = results.NewRecorder(secondDigits)
	o.latest.Store(&Progress{})
	r.background.Go(func() {
		for sleep(r.alive, progressInterval) {
			o.collect(r)
			o.report(r)
		}
	})
	return nil
}

func (o *observer) collect(r *run) {
	window := r.window.span()
	nowNs := r.clock.Now()
	if nowNs < window.startNs || window.second(nowNs) == o.collected {
		return
	}
	o.collected = window.second(nowNs)
	var endToEnd, sendLag results.Histogram
	for _, d := range r.desks {
		d.collect(o.collected, func(second int, samples results.Histogram) {
			o.seconds.Add(second, samples)
			endToEnd.Merge(samples)
		})
	}
	for _, l := range r.lanes {
		l.mu.Lock()
		o.spareLag, l.figures.recentLag = l.figures.recentLag, o.spareLag
		l.mu.Unlock()
		sendLag.Merge(o.spareLag.Histogram())
		o.spareLag.Reset()
	}
	o.progress.EndToEnd, o.progress.SendLag = endToEnd, sendLag
}

func (o *observer) report(r *run) {
	progress := o.progress
	progress.Step, _ = o.step.Load().(string)
	progress.Total = r.scenario.End()
	if listening := r.pullSide.listening.Load(); listening != nil {
		progress.Listening = *listening
	}
	if r.started() {
		progress.Elapsed = min(max(-r.clock.Until(r.window.zero.Load()), 0), progress.Total)
	}
	for _, l := range r.lanes {
		l.mu.Lock()
		progress.Messages.Add(l.figures.messages)
		l.mu.Unlock()
	}
	for _, d := range r.desks {
		d.mu.Lock()
		for i := range d.groups {
			progress.Messages.Ledger.Add(d.groups[i].messages)
		}
		d.mu.Unlock()
	}
	o.latest.Store(&progress)
	if r.config.Progress != nil {
		r.config.Progress(progress)
	}
}

// finish hands over every second's samples, in parts.
func (o *observer) finish(r *run, each func(second int, samples results.Histogram)) error {
	for _, d := range r.desks {
		d.collect(math.MaxInt, each)
	}
	return o.seconds.Drain(each)
}
