package catalog

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

// sample gathers the mean and variance of a figure.
type sample struct{ count, sum, squares float64 }

func (s *sample) add(value float64) {
	s.count, s.sum, s.squares = s.count+1, s.sum+value, s.squares+value*value
}

func (s *sample) tally(happened bool) {
	if s.count++; happened {
		s.sum++
	}
}

func (s *sample) mean() float64 { return s.sum / s.count }

func (s *sample) variance() float64 { return s.squares/s.count - s.mean()*s.mean() }

// near holds a simulated figure to 5% of a real one. The sources are in docs/calibration.md.
func near(t *testing.T, name string, simulated, observed float64) {
	t.Helper()
	t.Logf("%-32s simulated %8.3f, real %8.3f", name, simulated, observed)
	if !(math.Abs(simulated/observed-1) <= 0.05) {
		t.Errorf("%s is more than 5%% out", name)
	}
}

func totals(m sport.Match, unit string) (bySide [2]float64) {
	for _, score := range m.State().Scores {
		if score.Unit == unit {
			bySide[score.Participant] = float64(score.Total)
		}
	}
	return bySide
}

func both(m sport.Match, unit string) float64 {
	bySide := totals(m, unit)
	return bySide[0] + bySide[1]
}

func TestSoccerFigures(t *testing.T) {
	var goals, homeGoals, awayGoals, corners, yellows, reds, goalless, minutes sample
	var results [3]sample
	var blocks [6]float64
	s := Find("soccer")
	for seed := range 30000 {
		var counted float64
		var halfSec [2]int
		m := playOut(s, seed, func(m sport.Match, event sport.Event) {
			state := m.State()
			if state.Status == sport.Scheduled {
				return
			}
			half := state.Current - slices.Index(s.Segments, "1st-half")
			halfSec[half] = state.Clock.ElapsedSec
			if event.Incident == "goal" {
				blocks[3*half+min(state.Clock.ElapsedSec/900, 2)]++
				counted++
			}
		})
		final := totals(m, "goals")
		if counted != final[0]+final[1] {
			t.Fatalf("seed %d: %v goals were scored, but it ended %v", seed, counted, final)
		}
		goals.add(counted)
		homeGoals.add(final[0])
		awayGoals.add(final[1])
		goalless.tally(counted == 0)
		results[0].tally(final[0] > final[1])
		results[1].tally(final[0] == final[1])
		results[2].tally(final[0] < final[1])
		corners.add(both(m, "corners"))
		yellows.add(both(m, "yellowCards"))
		reds.add(both(m, "redCards"))
		minutes.add(float64(halfSec[0]+halfSec[1]) / 60)
	}
	near(t, "goals", goals.mean(), 2.83)
	near(t, "their variance", goals.variance(), 2.82)
	near(t, "home goals", homeGoals.mean(), 1.55)
	near(t, "away goals", awayGoals.mean(), 1.27)
	near(t, "goals in the first half", (blocks[0]+blocks[1]+blocks[2])/goals.sum, 0.45)
	for block, share := range []float64{0.126, 0.129, 0.164, 0.167, 0.168, 0.246} {
		near(t, fmt.Sprintf("goals from minute %d", 15*block), blocks[block]/goals.sum, share)
	}
	near(t, "home wins", results[0].mean(), 0.436)
	near(t, "draws", results[1].mean(), 0.252)
	near(t, "away wins", results[2].mean(), 0.312)
	near(t, "0-0", goalless.mean(), 0.061)
	near(t, "corners", corners.mean(), 9.69)
	near(t, "their variance", corners.variance(), 11.25)
	near(t, "yellow cards", yellows.mean(), 4.14)
	near(t, "red cards", reds.mean(), 0.19)
	near(t, "minutes played", minutes.mean(), 101.58)
}

func TestTennisFigures(t *testing.T) {
	var serve, points, minutes sample
	s := Find("tennis")
	for seed := range 5000 {
		m, end := s.New(sport.NewRand(uint64(seed))), s.PreMatch
		for m.Next() != sport.Never {
			server, _ := m.State().Server.Get()
			before := totals(m, "points")
			end = m.Next()
			m.Play()
			if after := totals(m, "points"); after != before {
				serve.tally(after[server] > before[server])
			}
		}
		points.add(both(m, "points"))
		minutes.add((end - s.PreMatch).Minutes())
	}
	near(t, "points won on serve, both tours", serve.mean(), (0.639+0.565)/2)
	near(t, "points a match", points.mean(), 146)
	near(t, "minutes a match", minutes.mean(), 108)
	near(t, "seconds a point", 60*minutes.sum/points.sum, 44)
}

func TestBasketballFigures(t *testing.T) {
	var points, margin, surprise, possessions, scoringPlays sample
	s := Find("basketball")
	moneyline := s.Markets[0]
	overtime := slices.Index(s.Segments, "overtime")
	for seed := range 20000 {
		var expectedMargin, played, scored, before float64
		var started, running bool
		m := playOut(s, seed, func(m sport.Match, _ sport.Event) {
			state := m.State()
			if !started && state.Status == sport.Live {
				started = true
				for lead := -60; lead <= 60; lead++ {
					expectedMargin += float64(lead) * m.Chance(moneyline.Rows[0].Bet.Quantity, lead, lead)
				}
			}
			// While the clock runs, the next event is the end of a possession.
			if running && state.Current != overtime {
				played++
			}
			if now := both(m, "points"); now != before {
				scored, before = scored+1, now
			}
			running = state.Clock.Running
		})
		final := totals(m, "points")
		points.add((final[0] + final[1]) / 2)
		margin.add(final[0] - final[1])
		surprise.add(final[0] - final[1] - expectedMargin)
		possessions.add(played / 2)
		scoringPlays.add(scored)
	}
	near(t, "points a team", points.mean(), 107)
	near(t, "possessions a team in 48 minutes", possessions.mean(), 97)
	near(t, "scoring plays a game", scoringPlays.mean(), 94.8)
	near(t, "home margin", margin.mean(), 4.3)
	near(t, "its standard deviation", math.Sqrt(margin.variance()), 15)
	near(t, "the same around the spread", math.Sqrt(surprise.variance()), 12)
}

// No measured figures stand behind the cricket model, so this only keeps it believable.
func TestCricketFigures(t *testing.T) {
	var runs, wickets, minutes sample
	s := Find("cricket")
	firstInnings := slices.Index(s.Segments, "1st-innings")
	for seed := range 5000 {
		end := s.PreMatch
		m := playOut(s, seed, func(m sport.Match, _ sport.Event) {
			if m.Next() != sport.Never {
				end = m.Next()
			}
		})
		toss := m.State().Toss
		opener := toss.Winner
		if toss.Elected == "bowl" {
			opener = 1 - opener
		}
		if made := m.State().Scores[opener]; made.In(firstInnings) != made.Total {
			t.Fatalf("seed %d: after %+v, side %d did not bat first", seed, *toss, opener)
		}
		runs.add(totals(m, "runs")[opener])
		wickets.add(totals(m, "wickets")[opener])
		minutes.add((end - s.PreMatch).Minutes())
	}
	t.Logf("first innings: %.1f runs (standard deviation %.1f) for %.1f wickets", runs.mean(), math.Sqrt(runs.variance()), wickets.mean())
	if runs.mean() < 155 || runs.mean() > 175 || wickets.mean() < 5.5 || wickets.mean() > 7 {
		t.Error("that is not a Twenty20 innings")
	}
	near(t, "minutes in play", minutes.mean(), 226)
}
