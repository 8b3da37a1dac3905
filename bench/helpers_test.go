package bench

import (
	"bytes"
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/bench/internal/runner"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/wire"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
)

func parse(t testing.TB, source string) *scenarios.Scenario {
	t.Helper()
	s, err := scenarios.Parse("test.yaml", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// No run may leave a goroutine behind, however it ends.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// runOn runs a scenario over a wire if there is one, after any changes to its limits.
func runOn(ctx context.Context, w *wire.Broker, config Config, changes ...func(*plan.Limits)) (*results.Result, error) {
	if w == nil && len(changes) == 0 {
		return Run(ctx, config)
	}
	// The broker counts as in-process so that the test's CPU time is not judged.
	setting := runner.Setting{Embedded: results.InProcess, Clock: clock.Portable(), Network: &wire.Network{}, Fleet: runner.Alone{}}
	if w != nil {
		config.Target, config.Transports, setting.Clock = wire.URL, w.Schemes(), w.Freezes.Clock()
	}
	p, err := plan.New(config.settings())
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		change(&p.Limits)
	}
	setting.Target = config.Target
	result, err := runner.Run(ctx, p, setting)
	if err == nil {
		result.Judge()
	}
	return result, err
}

// simulate runs a scenario over a wire on a fake clock.
func simulate(t *testing.T, w *wire.Broker, source string, changes ...func(*plan.Limits)) (result *results.Result) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { result = mustRun(t, w, Config{Scenario: parse(t, source)}, changes...) })
	if result == nil {
		t.FailNow()
	}
	return result
}

func mustRun(t *testing.T, w *wire.Broker, config Config, changes ...func(*plan.Limits)) *results.Result {
	t.Helper()
	result, err := runOn(t.Context(), w, config, changes...)
	if err != nil {
		t.Fatal(err)
	}
	if m := result.Messages; m.Expected != m.Delivered+m.Lost || m.Recovered > m.Lost {
		t.Errorf("the ledger does not add up: %+v", m)
	}
	// The wire cannot know what is owed to a subscriber that is away, or has yet to subscribe.
	comesAndGoes := len(result.Outages) > 0 || len(result.Faults) > 0 ||
		slices.ContainsFunc(config.Scenario.Subscribers, func(g scenarios.Group) bool { return g.JoinAt+g.JoinOver > 0 })
	if m := result.Messages; w != nil && !comesAndGoes && m.Delivered+m.Lost != w.Meant() {
		t.Errorf("%d were delivered and %d lost, but the wire owed %d", m.Delivered, m.Lost, w.Meant())
	}
	return result
}

func wantVerdict(t *testing.T, result *results.Result, want results.Verdict) {
	t.Helper()
	if result.Verdict != want {
		t.Errorf("verdict %s, want %s: %q\n%+v\n%+v", result.Verdict, want, result.Reasons, result.Messages, result.Book)
	}
}

func wantConverged(t *testing.T, book results.Book, want bool) {
	t.Helper()
	if book.Converged == nil || *book.Converged != want {
		t.Errorf("want converged %v: %+v", want, book)
	}
}

// wantExact allows for a verdict that only the load on the test machine decided.
func wantExact(t *testing.T, result *results.Result) {
	t.Helper()
	m := result.Messages
	if m.Delivered == 0 || m.Lost+m.Duplicated+m.Reordered+m.Corrupt+m.Unsent != 0 || len(result.Faults) > 0 {
		t.Errorf("the ledger is not clean: %+v %q", m, result.Reasons)
	}
	wantConverged(t, result.Book, true)
}

func percentile(t *testing.T, stages results.Stages, stage results.Stage, p float64) time.Duration {
	t.Helper()
	ns, enough := stages[stage].Percentile(p)
	if !enough {
		t.Fatalf("%s has too few samples for p%v", stage, p)
	}
	return time.Duration(ns)
}

func isOdds(topic []byte) bool { return bytes.HasSuffix(topic, []byte("/odds/change")) }
