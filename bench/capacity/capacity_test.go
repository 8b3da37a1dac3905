package capacity

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
)

const (
	perFixture   = 100 // messages a second
	messageBytes = 500
)

// model is a path that carries so many deliveries a second behind an endless buffer, measured by
// a generator with a limit of its own. Its worst second has twice the mean's messages.
type model struct {
	broker, generator float64
	spent             time.Duration
	ran               []*scenarios.Scenario
}

func (m *model) run(_ context.Context, s *scenarios.Scenario) (*results.Result, error) {
	rate := float64(s.Rate)
	if rate == 0 {
		rate = float64(perFixture * s.Fixtures)
	}
	deliveries := rate * float64(s.SubscriberCount())
	backlog := time.Duration(max(deliveries/m.broker-1, 0) * float64(s.End()))
	m.spent, m.ran = m.spent+s.End()+backlog, append(m.ran, s)
	r := &results.Result{
		Verdict: results.Pass, Rate: results.Rate{Achieved: rate, BytesPerSec: rate * messageBytes},
		Workload: results.Workload{Fixtures: s.Fixtures, Subscribers: s.SubscriberCount()},
		Series:   []results.Second{{}, {Offered: int64(2 * rate)}},
	}
	switch {
	case m.generator > 0 && deliveries > m.generator:
		r.Verdict, r.LimitedBy, r.Reasons = results.Invalid, results.ByGenerator, []string{"Too busy."}
	case deliveries*s.Duration.Seconds() < 100:
		r.Verdict, r.Reasons = results.Invalid, []string{"Too few samples."}
	case backlog > 50*time.Millisecond:
		r.Verdict, r.LimitedBy, r.Reasons = results.Fail, results.ByBroker, []string{"Too late.", "And more."}
	}
	return r, nil
}

func parse(t *testing.T, source string) *scenarios.Scenario {
	t.Helper()
	s, err := scenarios.Parse("test", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func mustSearch(t *testing.T, source string, run RunFunc, options Options) *results.Result {
	t.Helper()
	r, err := Search(t.Context(), parse(t, source), run, options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestBufferDoesNotFlatterTheRate(t *testing.T) {
	for _, source := range []string{"speed: 30", "rate: 1", "rate: 20000", "rate: max"} {
		m, reported := &model{broker: 20_000}, 0
		r := mustSearch(t, source, m.run, Options{Vary: "rate", Progress: func(results.Trial) { reported++ }})
		c := r.Capacity
		if c.Value < 19_000 || c.Value > 20_200 || c.LimitedBy != results.ByBroker || c.AtLeast || c.GaveWay != "Too late." || r.Verdict != results.Pass {
			t.Errorf("%s: %+v", source, c)
		}
		if c.MessagesPerSec != c.Value || c.MegabytesPerSec != c.Value*messageBytes/1e6 || c.Fixtures != 0 || c.Headroom != 0 {
			t.Errorf("%s: planning figures %+v", source, c)
		}
		last, held := c.Trials[len(c.Trials)-1], m.ran[len(m.ran)-1]
		if !last.Confirming || last.Load != c.Value || held.Duration != 9*time.Second || !slices.Equal(held.Thresholds, []string{DefaultThreshold}) {
			t.Errorf("%s: ended on %+v of %+v", source, last, held)
		}
		if reported != len(m.ran) || len(c.Trials) != len(m.ran) || source != "rate: 1" && m.spent > 90*time.Second {
			t.Errorf("%s: %d trials in %v, %d reported and %d saved", source, len(m.ran), m.spent, reported, len(c.Trials))
		}
	}
}

func TestAnswerInAPlannersUnits(t *testing.T) {
	m := &model{broker: 6000}
	c := mustSearch(t, "fixtures: 10\nsubscribers: 2", m.run, Options{}).Capacity
	if c.Vary != "fixtures" || c.Value != 30 || c.Fixtures != 30 || c.Subscribers != 2 || c.WorstSecond != 2000 || c.Headroom != 3 {
		t.Errorf("%+v", c)
	}
	c = mustSearch(t, "fixtures: 2\nsubscribers: [{name: desk, count: 5}, {name: Fans, count: 10}]", m.run, Options{Vary: "group:fans"}).Capacity
	if c.Vary != "group:Fans" || c.Value != 25 || c.Fixtures != 2 || c.Subscribers != 30 || c.Headroom != 2.5 {
		t.Errorf("%+v", c)
	}
}

func TestMoreFixturesKeepTheStorm(t *testing.T) {
	m := &model{broker: 1e9}
	source := "fixtures: 10\nrate: 50\nincidents: [{kind: goal, at: 2s, within: 1s, count: 4}]\nthresholds: [endToEnd.p50<1s]"
	c := mustSearch(t, source, m.run, Options{Max: 100, Trial: 5 * time.Second}).Capacity
	held := m.ran[len(m.ran)-1]
	want := scenarios.Incident{Kind: "goal", At: 3 * time.Second, Within: 500 * time.Millisecond, Count: 40}
	if held.Fixtures != 100 || held.Rate != 500 || held.Duration != 15*time.Second || held.Incidents[0] != want || len(held.Thresholds) != 1 {
		t.Errorf("held %+v", held)
	}
	if c.Value != 100 || !c.AtLeast || !strings.Contains(c.GaveWay, "Nothing gave way") {
		t.Errorf("%+v", c)
	}
}

func TestWhoGaveWay(t *testing.T) {
	failingAbove := func(limit int, err error) RunFunc {
		return func(ctx context.Context, s *scenarios.Scenario) (*results.Result, error) {
			if s.Fixtures > limit {
				return nil, err
			}
			return (&model{broker: 1e9}).run(ctx, s)
		}
	}
	for _, c := range []struct {
		run     RunFunc
		value   float64
		by      results.Culprit
		verdict results.Verdict
		gaveWay string
	}{
		{(&model{broker: 1e9, generator: 2500}).run, 25, results.ByGenerator, results.Pass, "Too busy."},
		{(&model{broker: 50}).run, 0, results.ByBroker, results.Fail, "Too late."},
		{failingAbove(15, errors.New("too many clients")), 15, results.ByBroker, results.Pass, "too many clients"},
		{failingAbove(15, fmt.Errorf("%w of open files", transport.ErrExhausted)), 15, results.ByGenerator, results.Pass, "open files"},
	} {
		r := mustSearch(t, "fixtures: 10", c.run, Options{})
		if got := r.Capacity; got.Value != c.value || got.LimitedBy != c.by || r.Verdict != c.verdict ||
			got.AtLeast != (c.by == results.ByGenerator) || !strings.Contains(got.GaveWay, c.gaveWay) {
			t.Errorf("want %q: got %s with %+v", c.gaveWay, r.Verdict, got)
		}
	}
}

func TestUnfinishedSearchGivesNoAnswer(t *testing.T) {
	for _, want := range []string{"interrupted", "broker is gone"} {
		ctx, cancel := context.WithCancel(t.Context())
		m := &model{broker: 1e9}
		r, err := Search(ctx, parse(t, "fixtures: 10"), func(ctx context.Context, s *scenarios.Scenario) (*results.Result, error) {
			if len(m.ran) == 2 && want != "interrupted" {
				return nil, errors.New(want)
			}
			if len(m.ran) == 2 {
				cancel()
			}
			return m.run(ctx, s)
		}, Options{})
		cancel()
		if err != nil || r.Verdict != results.Invalid || r.Capacity.Value != 0 || len(r.Capacity.Trials) < 3 || !strings.Contains(r.Reasons[0], want) {
			t.Errorf("want %q: got %+v, %v", want, r, err)
		}
	}
}

func TestRefusesBeforeAnyTrial(t *testing.T) {
	absent := func(context.Context, *scenarios.Scenario) (*results.Result, error) {
		return nil, errors.New("no broker")
	}
	for _, c := range []struct {
		source  string
		options Options
		want    string
	}{
		{"seed: 1", Options{}, "no broker"},
		{"seed: 1", Options{Vary: "speed"}, "use fixtures, rate or group:NAME"},
		{"seed: 1", Options{Vary: "group:fans"}, `has ["all"]`},
		{"seed: 1", Options{Max: 5}, "raise --max"},
		{"seed: 1", Options{Vary: "rate", Max: -1}, "at least 1"},
		{"seed: 1", Options{Max: 2_000_000}, "highest load"},
		{"rate: max", Options{}, "unpaced"},
	} {
		if _, err := Search(t.Context(), parse(t, c.source), absent, c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.options, err, c.want)
		}
	}
}
