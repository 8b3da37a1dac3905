// Package wholerun tries transports through bench.Run, with a real feed.
package wholerun

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
)

// audience has subscribers that filter, follow fixtures and, unless the transport cannot, share.
// It is light, because moto carries only about 200 messages a second over all its queues.
const audience = `
fixtures: 2
sports: [tennis]
sources: 1
rate: 40
warmup: 0
duration: 1s
publishers: 2
subscribers:
  - {name: all, count: 1}
  - {name: odds, count: 1, filters: ["openbook/v1/+/+/fixture/+/odds/#"]}
  - {name: fans, count: 1, follow: 1}
`

// Run tries the smoke scenario, a mixed audience and an interruption, at each of the target's QoS.
func Run(t *testing.T, target transporttest.Target) {
	for _, qos := range target.QoS {
		for _, check := range []struct {
			name string
			run  func(*testing.T, transporttest.Target, int)
		}{{"Smoke", Smoke}, {"Audience", checkAudience}, {"Interrupted", checkInterrupted}} {
			t.Run(fmt.Sprintf("%s/qos%d", check.name, qos), func(t *testing.T) { check.run(t, target, qos) })
		}
	}
}

// Smoke wants the built-in scenario to end with an exact ledger and a converged book.
func Smoke(t *testing.T, target transporttest.Target, qos int) {
	smoke, err := scenarios.Builtin("smoke")
	must(t, err)
	smoke.QoS = qos
	expectExact(t, run(t.Context(), t, target, bench.Config{Scenario: smoke}))
}

func checkAudience(t *testing.T, target transporttest.Target, qos int) {
	source := audience
	if _, cannotShare := target.Except["Shared"]; !cannotShare {
		source += "  - {name: pool, count: 2, shared: true}\n"
	}
	config := bench.Config{Scenario: parse(t, source, qos)}
	config.TopicPrefix, config.Headers = "lab/", true
	expectExact(t, run(t.Context(), t, target, config))
}

func checkInterrupted(t *testing.T, target transporttest.Target, qos int) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	result := run(ctx, t, target, bench.Config{
		Scenario: parse(t, strings.Replace(audience, "duration: 1s", "duration: 1h", 1), qos),
		Progress: func(progress bench.Progress) {
			if progress.Step == "measuring" {
				interrupt()
			}
		},
	})
	if result.Verdict != results.Invalid || len(result.Faults) != 1 || !strings.Contains(result.Faults[0].Reason, "interrupted") {
		t.Errorf("verdict %s with faults %v, want invalid for the interruption alone", result.Verdict, result.Faults)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t testing.TB, source string, qos int) *scenarios.Scenario {
	scenario, err := scenarios.Parse("trial", fmt.Appendf(nil, "qos: %d\n%s", qos, source))
	must(t, err)
	return scenario
}

func aim(config bench.Config, target transporttest.Target) bench.Config {
	config.Target, config.SubscribeTo, config.DrainLimit = target.URL, target.SubscribeTo, 2*time.Minute
	config.Logins = map[string]bench.Login{bench.AnyRole: {User: target.Login.User, Password: target.Login.Password}}
	return config
}

// run also checks that the run leaves the broker as it found it, and its password out of the result.
func run(ctx context.Context, t *testing.T, target transporttest.Target, config bench.Config) *results.Result {
	t.Helper()
	before := target.Holdings(t)
	result, err := bench.Run(ctx, aim(config, target))
	// A busy machine can stall a run, which is then rightly invalid and says nothing of the transport.
	for tries := 1; err == nil && tries < 8 && ctx.Err() == nil && result.LimitedBy == results.ByGenerator && len(result.Generator.Stalls) > 0; tries++ {
		t.Logf("trying again: %q", result.Reasons)
		result, err = bench.Run(ctx, aim(config, target))
	}
	must(t, err)
	if after := target.Holdings(t); !slices.Equal(after, before) {
		t.Errorf("the broker held %v, and now holds %v", before, after)
	}
	saved, err := json.Marshal(result)
	must(t, err)
	if password := target.Login.Password; password != "" && strings.Contains(string(saved), password) {
		t.Error("the result holds the password")
	}
	return result
}

func expectExact(t *testing.T, result *results.Result) {
	t.Helper()
	m := result.Messages
	if m.Delivered == 0 || m.Delivered != m.Expected || m.Lost+m.Duplicated+m.Corrupt+m.Foreign != 0 ||
		result.Target.Ordered && m.Reordered != 0 || len(result.Faults) > 0 {
		t.Errorf("the ledger is not exact: %+v %q", m, result.Reasons)
	}
	if converged := result.Book.Converged; converged == nil || !*converged {
		t.Errorf("the book did not converge: %+v", result.Book)
	}
	if result.Verdict != results.Pass {
		t.Errorf("verdict %s: %q", result.Verdict, result.Reasons)
	}
}
