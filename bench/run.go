package bench

import (
	"context"
	"fmt"

	"github.com/tickstorm/tickstorm/bench/broker"
	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/internal/monitor"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/bench/internal/pull"
	"github.com/tickstorm/tickstorm/bench/internal/runner"
	_ "github.com/tickstorm/tickstorm/bench/transport/mqtt" // the one protocol that needs no import of the user's
	"github.com/tickstorm/tickstorm/results"
)

// Run drives a scenario through a broker and judges what it measured. An error means that the
// run could not start. Once its clock has started a run always ends with a result, which says so
// if the context was cancelled or the broker was lost.
func Run(ctx context.Context, config Config) (*results.Result, error) {
	p, err := plan.New(config.settings())
	if err != nil {
		return nil, err
	}
	if err := monitor.CheckTemporaryFolder(); err != nil {
		return nil, err
	}
	setting := runner.Setting{Target: config.Target, Clock: clock.New(), Network: pull.TCP{}, Fleet: runner.Alone{}, Progress: config.Progress}
	if kind, embedded := config.Embedded(); embedded {
		start := config.StartBroker
		if setting.Embedded = results.ChildProcess; start == nil {
			setting.Embedded, start = results.InProcess, startInProcess
		}
		var stop func()
		if setting.Target, stop, err = start(ctx, kind); err != nil {
			return nil, fmt.Errorf("starting the embedded broker: %w", err)
		}
		defer stop()
	}
	result, err := runner.Run(ctx, p, setting)
	if err == nil {
		result.Judge()
	}
	return result, err
}

func startInProcess(_ context.Context, kind string) (url string, stop func(), err error) {
	started, err := broker.Start(kind, "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	return started.URL(), started.Close, nil
}
