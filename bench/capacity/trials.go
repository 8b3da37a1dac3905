package capacity

import (
	"context"
	"time"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
)

const (
	// A trial that still has a backlog this long after its window, or as long again as the window,
	// has failed, and waiting for the rest would tell nothing more.
	shortestDrain = 5 * time.Second
	longestDrain  = 30 * time.Second
	// rest lets a broker free what an overload left behind. The next trial's probes then wait for
	// anything that is still queued on their path.
	rest = time.Second
)

// Trials runs trials with bench.Run or a fleet's Run, taking everything but the scenario from config.
func Trials(run func(context.Context, bench.Config) (*results.Result, error), config bench.Config) RunFunc {
	var rested time.Time
	return func(ctx context.Context, s *scenarios.Scenario) (*results.Result, error) {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Until(rested)):
		}
		config.Scenario, config.DrainLimit = s, min(max(s.Duration, shortestDrain), longestDrain)
		r, err := run(ctx, config)
		if err != nil || r.Verdict != results.Pass {
			rested = time.Now().Add(rest)
		}
		return r, err
	}
}
