package bench

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/tickstorm/tickstorm/synth"
)

// prepare does everything that comes before the clock starts, and then starts it.
func (r *run) prepare(outer context.Context) error {
	ctx, cancel := context.WithCancel(outer)
	defer cancel()
	defer context.AfterFunc(r.alive, cancel)()
	// A publisher that is stuck in a write does not see the context.
	defer context.AfterFunc(ctx, r.closePublishers)()

	for _, step := range []struct {
		name string
		do   func(context.Context) error
	}{
		{"connecting", r.observe}, {"connecting", r.servePullSide}, {"connecting", r.connect},
		{"probing", r.probe}, {"opening", r.sendOpening}, {"opening", r.startClock},
	} {
		r.observer.step.Store(step.name)
		err := step.do(ctx)
		switch {
		case outer.Err() != nil:
			return outer.Err()
		case r.aborted():
			<-r.alive.Done()
			return context.Cause(r.alive)
		case err != nil:
			return err
		}
	}
	return nil
}

// connect makes every subscriber, on every worker, before any publisher.
func (r *run) connect(ctx context.Context) error {
	for _, g := range r.groups {
		if joinsLate(g.Group) {
			continue
		}
		err := connectAll(ctx, len(g.subscribers), func(ctx context.Context, index int) error {
			s := g.subscribers[index]
			err := s.connect(ctx)
			if err == nil {
				r.background.Go(s.listen)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	urls, err := gather(ctx, r.worker, map[int]string{r.worker.Index: r.pullSide.url})
	if err != nil {
		return err
	}
	for _, other := range urls[1:] {
		maps.Copy(urls[0], other)
	}
	r.pullSide.dial(r, urls[0])
	return connectAll(ctx, len(r.publishers), func(ctx context.Context, index int) error { return r.publishers[index].connect(ctx) })
}

// probe sends each publisher's probe, again and again, until every subscriber has seen them all.
func (r *run) probe(ctx context.Context) error {
	missing := func() (count int64) {
		for _, c := range r.consumers {
			if c.present.Load() {
				count += int64(r.scenario.Publishers) - c.probes.Load()
			}
		}
		return count
	}
	fewest, deadline := missing(), time.Now().Add(r.limits.probe)
	for patience := 200 * time.Millisecond; ; patience = min(2*patience, time.Second) {
		stuck := time.AfterFunc(r.limits.probe, r.closePublishers)
		for _, p := range r.publishers {
			p.lane.probe(p)
		}
		stuck.Stop()
		awaitZero(ctx, patience, missing)
		stillMissing := missing()
		if stillMissing < fewest {
			fewest, deadline = stillMissing, time.Now().Add(r.limits.probe)
		}
		switch {
		case r.probeStripped.Load() && stillMissing > 0 && patience == time.Second:
			return errors.New("the probe arrived without its x_ fields: something between publisher and subscriber strips them, and the measurement needs them")
		case stillMissing > 0 && time.Now().After(deadline):
			return fmt.Errorf("the probe did not reach every subscriber within %s: check that publishers may write and subscribers may read %s, and that the broker routes it to them",
				r.limits.probe, r.config.TopicPrefix+"openbook/v1/"+r.publisherIDs[0]+"/publisher/heartbeat")
		}
		all, err := gather(ctx, r.worker, stillMissing)
		if err != nil || ctx.Err() != nil || slices.Max(all) == 0 {
			return err
		}
	}
}

func (r *run) sendOpening(ctx context.Context) error {
	tally, err := r.sendInRounds(ctx, func(message *synth.Message) bool { return message.Phase == synth.Opening })
	if err != nil {
		return err
	}
	awaitZero(ctx, r.limits.quiet/3, func() int64 { total, _ := r.shortfall(tally); return total })
	// With nobody to wait for, only the acknowledgements say that the broker has caught up.
	r.flushPublishers(ctx, r.limits.connect)
	return nil
}

func (r *run) flushPublishers(ctx context.Context, within time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	for _, p := range r.publishers {
		p.flush(ctx)
	}
}

// startClock agrees on the instant at which the warm-up begins.
func (r *run) startClock(ctx context.Context) error {
	runtime.GC() // so that the garbage of starting up is not collected in the window
	lead := 5 * time.Millisecond
	if r.worker.Count > 1 {
		lead = 500 * time.Millisecond
	}
	proposals, err := gather(ctx, r.worker, r.clock.Now()+int64(lead))
	if err == nil {
		r.window.open(slices.Max(proposals), r.scenario.Warmup, r.scenario.Duration)
	}
	return err
}
