package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// runForResult runs the command, whatever its verdict.
func runForResult(t *testing.T, args ...string) *results.Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "tickstorm", append(args, "--json", "--out", t.TempDir())...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	runErr := cmd.Run()
	r, err := results.Read(&stdout)
	if err != nil {
		t.Fatalf("%v, %v\n%s", runErr, err, &stderr)
	}
	return r
}

func TestEveryBuiltinRunsSmall(t *testing.T) {
	for _, name := range scenarios.Names() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, err := scenarios.Builtin(name)
			if err != nil {
				t.Fatal(err)
			}
			s.Fixtures, s.Warmup, s.Rate = min(s.Fixtures, 8), 0, min(s.Rate, 500)
			for i := range s.Subscribers {
				s.Subscribers[i].Count = min(s.Subscribers[i].Count, 4)
			}
			r := runForResult(t, "run", saveScenario(t, s), "--duration", "1s")
			m := r.Messages
			if m.Delivered == 0 || m.Expected != m.Delivered+m.Lost || m.Unrecovered() != 0 || m.Corrupt != 0 ||
				r.Book.Converged == nil || !*r.Book.Converged || len(r.Faults) > 0 {
				t.Errorf("%s %q\n%+v\n%+v", r.Verdict, r.Reasons, m, r.Book)
			}
		})
	}
}

func saveScenario(t *testing.T, scenario any) string {
	path := filepath.Join(t.TempDir(), "scenario.json")
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := writeJSON(file, scenario); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAResultsScenarioRunsAgain(t *testing.T) {
	first := runForResult(t, "run", "smoke", "--seed", "7", "--rate", "50", "--duration", "300ms", "--threshold", "lost<=1")
	again := runForResult(t, "run", saveScenario(t, first.Scenario))
	if !bytes.Equal(first.Scenario, again.Scenario) || first.Messages.Ticks != again.Messages.Ticks {
		t.Errorf("%d ticks of %s\nthen %d of %s", first.Messages.Ticks, first.Scenario, again.Messages.Ticks, again.Scenario)
	}
}

func TestDefaultFeedHasEverySportAndGoals(t *testing.T) {
	s := scenarios.Default()
	sports, goals := map[string]bool{}, 0
	feed, err := synth.NewFeed(s, 0, synth.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for m := feed.Next(); m != nil; m = feed.Next() {
		if topic, _ := openbook.ParseTopic(string(m.Topic)); m.Ticks > 0 && m.Due >= s.Warmup {
			sports[topic.Sport] = true
		}
		if m.Incident == "goal" && m.Due >= s.Warmup {
			goals++
		}
	}
	if len(sports) != 5 || goals < 2 {
		t.Errorf("prices for %v, and %d goals", sports, goals)
	}
}
