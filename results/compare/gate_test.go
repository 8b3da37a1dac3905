package compare

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/results"
)

// noisyMachine runs half as slow again for stretches of several commands, jitters by a few
// percent, and now and then stalls one command.
type noisyMachine struct {
	random *rand.Rand
	busy   bool
}

func (m *noisyMachine) command(costs ...float64) Command {
	return func(context.Context) (output []byte, _ error) {
		if m.random.IntN(10) == 0 {
			m.busy = !m.busy
		}
		for i, ns := range costs {
			ns *= 1 + 0.03*m.random.NormFloat64()
			if m.busy {
				ns *= 1.5
			}
			if m.random.IntN(50) == 0 {
				ns *= 3
			}
			output = fmt.Appendf(output, "Benchmark%c 1 %v ns/op\n", 'A'+i, ns)
		}
		return output, nil
	}
}

func TestGateErrorRatesOnADriftingMachine(t *testing.T) {
	machine := &noisyMachine{random: rand.New(rand.NewPCG(1, 1))}
	failures := func(cost float64) (count int) {
		for range 400 {
			gate := Gate{Base: machine.command(100, 100, 100), New: machine.command(cost, 100, 100), Rounds: DefaultRounds, Options: defaults}
			c, err := gate.Run(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			if c.Verdict == results.Fail {
				count++
			}
		}
		return count
	}
	falseAlarms, detections := failures(100), failures(120)
	t.Logf("%d false alarms and %d detections in 400", falseAlarms, detections)
	if falseAlarms > 20 || detections < 380 {
		t.Error("want at most 20 and at least 380")
	}
}

func TestGateInterleavesInRandomOrderAndTakesOneSampleARound(t *testing.T) {
	var order string
	command := func(label string) Command {
		return func(context.Context) ([]byte, error) {
			order += label
			return []byte(lines("A", 3, 100, "ns/op")), nil
		}
	}
	c, err := Gate{Base: command("b"), New: command("n"), Rounds: 64}.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	rounds := map[string]int{}
	for i := 0; i < len(order); i += 2 {
		rounds[order[i:i+2]]++
	}
	if rounds["bn"] == 0 || rounds["nb"] == 0 || rounds["bn"]+rounds["nb"] != 64 || c.Rows[0].New.Samples != 64 {
		t.Errorf("rounds %v gave %d samples", rounds, c.Rows[0].New.Samples)
	}
}

type exitStatus int

func (e exitStatus) Error() string { return "exit status" }
func (e exitStatus) ExitCode() int { return int(e) }

func TestAFailedCommandFailsTheGateButAnInvalidRunOnlyCostsASample(t *testing.T) {
	good := func(context.Context) ([]byte, error) { return []byte(runs(1, time.Millisecond, nil)), nil }
	valid := runs(1, time.Millisecond, nil)
	invalid := runs(1, time.Millisecond, func(_ int, r *results.Result) { r.Verdict = results.Invalid })
	for _, test := range []struct {
		output string
		status exitStatus
		fails  bool
	}{{valid, 1, true}, {valid, 3, true}, {invalid, 1, true}, {invalid, 3, false}} {
		calls := 0
		c, err := Gate{Rounds: 6,
			Base: good,
			New: func(ctx context.Context) ([]byte, error) {
				if calls++; calls == 2 {
					return []byte(test.output), test.status
				}
				return good(ctx)
			},
		}.Run(t.Context())
		if errors.Is(err, ErrCommandFailed) != test.fails || !test.fails && c.Rows[0].New.Samples != 5 {
			t.Errorf("exit %d: got %v, %v", test.status, c, err)
		}
	}
}

func TestGateTakesMoreRoundsOnlyWhileTheyMaySettleTheVerdict(t *testing.T) {
	// Each text is a round's output, and the list repeats.
	command := func(texts ...string) Command {
		calls := -1
		return func(context.Context) ([]byte, error) {
			calls++
			return []byte(texts[calls%len(texts)]), nil
		}
	}
	at := func(costs ...float64) Command {
		var texts []string
		for _, ns := range costs {
			texts = append(texts, lines("A", 1, ns, "ns/op"))
		}
		return command(texts...)
	}
	fresh := func(invalidRounds int) Command {
		return func(context.Context) ([]byte, error) {
			return []byte(runs(1, time.Millisecond, func(_ int, r *results.Result) {
				if invalidRounds--; invalidRounds >= 0 {
					r.Verdict = results.Invalid
				}
			})), nil
		}
	}
	for _, test := range []struct {
		name       string
		base, next Command
		want       results.Verdict
		rounds     int
	}{
		{"quiet", at(100), at(101), results.Pass, 5},
		{"one outlier", at(1500, 100, 101, 102, 103, 104, 105, 106, 107, 108), at(900, 901, 902), results.Fail, 10},
		{"always noisy", at(100, 400, 101), at(300, 300, 350), results.Invalid, 15},
		{"invalid at first", fresh(0), fresh(3), results.Pass, 10},
		{"always invalid", fresh(0), fresh(99), results.Invalid, 15},
		{"one result again and again", fresh(0), command(runs(1, time.Millisecond, nil)), results.Invalid, 5},
	} {
		rounds := 0
		c, err := Gate{Base: test.base, New: test.next, Rounds: 5, Options: defaults, Progress: func(round int) { rounds = round }}.Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if c.Verdict != test.want || rounds != test.rounds {
			t.Errorf("%s: %s after %d rounds, want %s after %d: %q", test.name, c.Verdict, rounds, test.want, test.rounds, c.Reasons)
		}
	}
}

func TestShell(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the lines are for sh")
	}
	if output, err := Shell("echo out; echo err >&2", time.Minute)(t.Context()); err != nil || string(output) != "out\n" {
		t.Errorf("got %q, %v", output, err)
	}
	if _, err := Shell("echo why >&2; exit 7", time.Minute)(t.Context()); err == nil || !strings.HasSuffix(err.Error(), "exit status 7; its output ended:\nwhy") {
		t.Errorf("got %v", err)
	}
	if _, err := Shell("sleep 600 | cat", 20*time.Millisecond)(t.Context()); err == nil || !strings.Contains(err.Error(), "--timeout") {
		t.Errorf("got %v", err)
	}
}
