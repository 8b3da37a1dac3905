// Package capacity finds the highest load that passes. The search opens no socket and reads no
// clock: each trial is a call of a RunFunc, so one machine, a fleet or a model can drive it.
package capacity

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
)

// DefaultThreshold is added to a scenario that limits no waiting time of its own.
const DefaultThreshold = "endToEnd.p99<50ms"

// RunFunc runs one trial and returns its judged result. An error means that it could not start.
type RunFunc func(ctx context.Context, s *scenarios.Scenario) (*results.Result, error)

// Options shapes a search. The zero value varies fixtures.
type Options struct {
	Vary string // "fixtures", "rate" or "group:NAME"
	// Max is the highest load to try. The default is 50,000 fixtures, 100,000,000 messages a second
	// or 50,000 subscribers.
	Max int
	// Trial is the length of a trial's window. The default is 3 s when the rate is varied, and
	// otherwise the scenario's own, up to a minute.
	Trial time.Duration
	// Progress is called after each trial.
	Progress func(results.Trial)
}

// Search starts at the scenario's own load and returns the run that confirmed the answer, with its
// Capacity set. When no load passes it returns the lightest run that was judged. A search that is
// cancelled or breaks off returns an invalid result with the trials so far. An error means that
// the first trial could not start.
func Search(ctx context.Context, s *scenarios.Scenario, run RunFunc, options Options) (*results.Result, error) {
	l, err := newLoads(s, options)
	if err != nil {
		return nil, err
	}
	t := &trials{loads: l, run: run, progress: options.Progress, failures: map[int]*results.Result{}}
	search := search{least: l.least, most: l.most, try: func(load int, hold bool) (outcome, error) { return t.try(ctx, load, hold) }}
	found, limit, err := search.from(l.start)
	if t.best == nil && len(t.failures) == 0 {
		return nil, err
	}
	return t.answer(found, limit, err), nil
}

// trials runs loads, and keeps of their results only what the answer needs.
type trials struct {
	*loads
	run      RunFunc
	progress func(results.Trial)

	log         []results.Trial
	worstSecond int64 // of the scenario as written
	best        *results.Result
	bestLoad    int
	failures    map[int]*results.Result // the latest at each load
}

func (t *trials) try(ctx context.Context, load int, hold bool) (outcome, error) {
	s, err := t.scenario(load, hold)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return failed, err
	}
	r, err := t.run(ctx, s)
	if err != nil {
		// More connections or snapshots than the path can take are a limit like any other. A
		// load that could start before and now cannot means that the path is broken.
		if t.best == nil || load <= t.bestLoad || ctx.Err() != nil {
			return failed, err
		}
		r = unstarted(err)
	}
	if len(t.log) == 0 {
		t.worstSecond = busiestSecond(r)
	}
	trial := results.NewTrial(float64(load), r)
	trial.Confirming = hold
	t.log = append(t.log, trial)
	if t.progress != nil {
		t.progress(trial)
	}
	if r.Verdict == results.Pass {
		t.best, t.bestLoad = r, load
		delete(t.failures, load)
		return passed, nil
	}
	t.failures[load] = r
	if r.LimitedBy == "" {
		return undecided, ctx.Err()
	}
	return failed, ctx.Err()
}

func unstarted(err error) *results.Result {
	fault := results.Fault{Kind: results.TrialNotStarted, Detail: err.Error()}
	if errors.Is(err, transport.ErrExhausted) {
		fault.Kind = results.TrialOverOwnLimit
	}
	r := &results.Result{Format: results.Format, Faults: []results.Fault{fault}}
	r.Judge()
	return r
}

func busiestSecond(r *results.Result) (messages int64) {
	for _, second := range r.Series {
		messages = max(messages, second.Offered)
	}
	return messages
}

// answer describes a search that confirmed one load and met its limit at another. Either may be 0.
func (t *trials) answer(found, limit int, brokeOff error) *results.Result {
	r := t.best
	if found == 0 && (r == nil || brokeOff == nil) {
		r = cmp.Or(t.failures[limit], t.failures[int(t.log[0].Load)])
	}
	r.Capacity = &results.Capacity{Vary: t.vary, Trials: t.log, Value: float64(found)}
	if found > 0 {
		t.addPlanningFigures(r.Capacity, r)
	}
	switch {
	case errors.Is(brokeOff, context.Canceled):
		r.BreakOffSearch(results.Fault{Kind: results.SearchInterrupted})
	case brokeOff != nil:
		r.BreakOffSearch(results.Fault{Kind: results.SearchBrokeOff, Detail: brokeOff.Error()})
	default:
		r.Capacity.Conclude(t.failures[limit], t.most)
	}
	return r
}

func (t *trials) addPlanningFigures(c *results.Capacity, held *results.Result) {
	c.MessagesPerSec, c.MegabytesPerSec = held.Rate.Achieved, held.Rate.BytesPerSec/1e6
	if t.vary == varyRate {
		return
	}
	c.Fixtures, c.Subscribers, c.WorstSecond = held.Workload.Fixtures, held.Workload.Subscribers, t.worstSecond
	switch {
	case t.vary != varyFixtures:
		c.Headroom = c.Value / float64(t.start) // the same seconds, to that many times the subscribers
	case t.worstSecond > 0:
		c.Headroom = float64(busiestSecond(held)) / float64(t.worstSecond)
	}
}
