package synth_test

import (
	"math"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth/internal/feedcheck"
	"github.com/tickstorm/tickstorm/synth/internal/sport/catalog"
)

// The sources of the real figures are in docs/calibration.md.

// paceRange bounds the pace of a main market.
type paceRange struct{ least, most feedcheck.Pace }

func (r paceRange) check(t *testing.T, phase string, got feedcheck.Pace) {
	t.Helper()
	t.Logf("%s: %.3f messages a second, CV %.2f, Fano %.2f, %.2f outcomes", phase, got.PerSecond, got.GapCV, got.Fano, got.Outcomes)
	inside := func(least, value, most float64) bool { return least <= value && value <= most }
	if !inside(r.least.PerSecond, got.PerSecond, r.most.PerSecond) || !inside(r.least.GapCV, got.GapCV, r.most.GapCV) ||
		!inside(r.least.Fano, got.Fano, r.most.Fano) || !inside(1, got.Outcomes, r.most.Outcomes) {
		t.Errorf("%s is outside %+v", phase, r)
	}
}

func TestMainMarketsKeepTheRecordedPace(t *testing.T) {
	ballSport := paceRange{feedcheck.Pace{PerSecond: 0.04, GapCV: 1.3, Fano: 1.2}, feedcheck.Pace{PerSecond: 0.5, GapCV: 2.2, Fano: 4, Outcomes: 2}}
	inRunning := paceRange{feedcheck.Pace{PerSecond: 0.87, GapCV: 0.82, Fano: 0.24}, feedcheck.Pace{PerSecond: 7.6, GapCV: 0.95, Fano: 4.7, Outcomes: 2.31}}
	beforeOff := paceRange{feedcheck.Pace{PerSecond: 1.25, GapCV: 1.27, Fano: 2.74}, feedcheck.Pace{PerSecond: 2.01, GapCV: 2.23, Fano: 14.7, Outcomes: 1.25}}
	for _, s := range catalog.Sports {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			// The last publisher has one minor fixture at a time, whose feed is mostly its main market.
			scenario := inRealTime(30*time.Hour, 20, 1, s.Name)
			scenario.Publishers = scenario.Fixtures
			if s.Name == "horse-racing" {
				scenario.Duration = 8 * time.Hour
			}
			figures := audit(t, nil, scenario, scenario.Publishers-1).Figures(s.Slug)
			t.Logf("%d fixtures, open %.1f%% of live time", figures.Fixtures, 100*figures.Uptime)
			if s.Name == "horse-racing" {
				beforeOff.check(t, "before the off", figures.Pre)
				inRunning.check(t, "in running", figures.Live)
			} else {
				ballSport.check(t, "live", figures.Live)
			}
			if observed, known := map[string]float64{"soccer": 0.909, "basketball": 0.952}[s.Name]; known && math.Abs(figures.Uptime/observed-1) > 0.05 {
				t.Errorf("a real book is open %.1f%% of live time", 100*observed)
			}
		})
	}
}

func TestClosingOverroundsMatchRealBooks(t *testing.T) {
	t.Parallel()
	s := inRealTime(61*time.Second, 400, 2, "soccer")
	s.Kickoff = scenarios.Together
	checker := audit(t, nil, s, 0)
	for _, c := range []struct {
		source, market string
		least, most    float64
	}{
		{"book-1", "moneyline", 0.054, 0.054}, {"book-2", "moneyline", 0.029, 0.029},
		{"book-1", "total", 0.055, 0.055}, {"book-2", "total", 0.026, 0.026},
		{"book-1", "spread", 0.028, 0.028}, {"book-2", "spread", 0.020, 0.020},
		{"book-1", "both-teams-to-score", 0.08, 0.12}, {"book-1", "correct-score", 0.25, 0.40},
	} {
		got := checker.ClosingOverround(c.source, "market:"+c.market, "segment:soccer:full-time", "goals")
		t.Logf("%s %s: %.2f%%", c.source, c.market, 100*got)
		if got < 0.95*c.least || got > 1.05*c.most {
			t.Errorf("%s %s is more than 5%% from %v to %v", c.source, c.market, c.least, c.most)
		}
	}
}
