//go:build brokers && linux

package verdicts

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/testserver"
	"github.com/tickstorm/tickstorm/results"
)

const (
	// light is a scenario that any machine keeps up with. Every price falls in its window.
	light = "{fixtures: 2, rate: 200, warmup: 0s, duration: 1s}"
	// tries is how often a run is made before a stall that nobody planted counts against it.
	tries = 4

	exitCouldNotStart = 2
)

var exitCodes = map[results.Verdict]int{results.Pass: 0, results.Fail: 1, results.Invalid: 3}

// outcome is what a command left behind. Result is nil if it could not start.
type outcome struct {
	*results.Result
	t        *testing.T
	exitCode int
	summary  string
}

// launch starts tickstorm with a scenario and further words, such as "run --qos 1".
func launch(t *testing.T, scenario, format string, args ...any) *process {
	t.Helper()
	return launchUnder(t, "", scenario, format, args...)
}

// launchUnder puts another command in front, such as "nice". A scenario is YAML in braces, or a built-in name.
func launchUnder(t *testing.T, wrapper, scenario, format string, args ...any) *process {
	t.Helper()
	if strings.HasPrefix(scenario, "{") {
		scenario = testserver.WriteFile(t, "scenario.yaml", scenario)
	}
	words := append(append(strings.Fields(wrapper), binary), strings.Fields(fmt.Sprintf(format, args...))...)
	return start(t, append(words, scenario, "--out", "out")...)
}

func (p *process) outcome() *outcome {
	p.t.Helper()
	o := &outcome{t: p.t}
	o.exitCode, o.summary = p.wait()
	saved, err := os.ReadFile(filepath.Join(p.folder, "out", "result.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return o
	}
	if err == nil {
		o.Result, err = results.Read(bytes.NewReader(saved))
	}
	if err != nil {
		p.t.Fatal(err)
	}
	return o
}

// steadily makes a run again while the machine's own stalls spoil it.
func steadily(run func() *outcome) *outcome {
	for try := 1; ; try++ {
		o := run()
		if try == tries || o.Result == nil || o.Verdict != results.Invalid || !strings.Contains(strings.Join(o.Reasons, " "), "stall") {
			return o
		}
		o.t.Logf("trying again after: %s", o.Reasons[0])
	}
}

// check fails the test with the summary, which holds the evidence.
func (o *outcome) check(holds bool, format string, args ...any) {
	o.t.Helper()
	if !holds {
		o.t.Fatalf("%s\nexit code %d:\n%s", fmt.Sprintf(format, args...), o.exitCode, o.summary)
	}
}

func (o *outcome) is(verdict results.Verdict, culprit results.Culprit) {
	o.t.Helper()
	o.check(o.Result != nil, "there is no result")
	o.check(o.Verdict == verdict && o.LimitedBy == culprit, "got %s, limited by %q; want %s, limited by %q", o.Verdict, o.LimitedBy, verdict, culprit)
	o.check(o.exitCode == exitCodes[verdict] && o.Format == 2, "the exit code or the format (%d) is wrong", o.Format)
}

func (o *outcome) passes() {
	o.t.Helper()
	o.is(results.Pass, "")
}

func (o *outcome) isInvalidForAStall() {
	o.t.Helper()
	o.is(results.Invalid, results.ByGenerator)
	o.firstReasonNames("stall")
	o.neverSays("more resources")
}

// isRefusedOrInvalid takes either, as long as it gives the reason.
func (o *outcome) isRefusedOrInvalid(reason string) {
	o.t.Helper()
	if o.exitCode == exitCouldNotStart {
		o.check(strings.Contains(o.summary, reason), "the refusal does not say %q", reason)
		return
	}
	o.check(o.Result != nil && o.Verdict == results.Invalid && o.exitCode == exitCodes[results.Invalid], "it was neither refused nor invalid")
	o.aReasonSays(reason)
}

func (o *outcome) firstReasonNames(facts ...string) {
	o.t.Helper()
	for _, fact := range facts {
		o.check(len(o.Reasons) > 0 && strings.Contains(o.Reasons[0], fact), "the first reason does not name %q", fact)
	}
}

func (o *outcome) aReasonSays(words string) {
	o.t.Helper()
	o.check(strings.Contains(strings.Join(o.Reasons, "\n"), words), "no reason says %q", words)
}

func (o *outcome) neverSays(words string) {
	o.t.Helper()
	flowed := strings.Join(strings.Fields(strings.ToLower(o.summary)), " ")
	o.check(!strings.Contains(flowed, words), "the summary says %q", words)
}

func (o *outcome) counts(lost, corrupt int64) {
	o.t.Helper()
	m := o.Messages
	o.check(m.Lost == lost && m.Corrupt == corrupt && m.Duplicated == 0 && m.Expected > 0 && m.Delivered == m.Expected-lost,
		"got %+v; want %d lost and %d corrupt", m.Ledger, lost, corrupt)
}

func (o *outcome) missesItsThreshold() {
	o.t.Helper()
	o.check(len(o.Checks) == 1 && !o.Checks[0].Met && o.Checks[0].Observed != "", "the thresholds are %+v; want one that was measured and missed", o.Checks)
}

func (o *outcome) percentile(stage results.Stage, percent float64) time.Duration {
	o.t.Helper()
	ns, ok := o.Latency[stage].Percentile(percent)
	o.check(ok, "%s has too few samples for p%v", stage, percent)
	return time.Duration(ns)
}
