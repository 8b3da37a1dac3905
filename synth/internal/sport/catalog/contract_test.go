package catalog

import (
	"math"
	"slices"
	"testing"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

// playOut plays a match to its end, calling see before the first event and after each.
func playOut(s *sport.Sport, seed int, see func(sport.Match, sport.Event)) sport.Match {
	m := s.New(sport.NewRand(uint64(seed)))
	see(m, sport.Event{})
	for m.Next() != sport.Never {
		see(m, m.Play())
	}
	return m
}

func forEachSport(t *testing.T, test func(*testing.T, *sport.Sport)) {
	for _, s := range Sports {
		t.Run(s.Name, func(t *testing.T) { test(t, s) })
	}
}

// eachRow visits the rows of the markets that a match is offering.
func eachRow(s *sport.Sport, m sport.Match, visit func(*sport.Market, *sport.Row)) {
	state := m.State()
	for i := range s.Markets {
		market := &s.Markets[i]
		status := state.Segments[market.Segment]
		if status == sport.Unlisted || status == sport.Down || market.PreMatchOnly && state.Status != sport.Scheduled {
			continue
		}
		for j := range market.Rows {
			if participant, _ := market.Rows[j].Participant.Get(); participant < state.Entrants {
				visit(market, &market.Rows[j])
			}
		}
	}
}

func TestMatchesMoveOnlyForwardsAndEnd(t *testing.T) {
	forEachSport(t, func(t *testing.T, s *sport.Sport) {
		for seed := range 300 {
			m := s.New(sport.NewRand(uint64(seed)))
			state, random := m.State(), sport.NewRand(uint64(seed), 1)
			for now := m.Next(); now != sport.Never; now = m.Next() {
				before := slices.Clone(state.Segments)
				if len(s.Incidents) > 0 && random.Chance(0.01) {
					m.Force(s.Incidents[random.IntN(len(s.Incidents))], now)
				} else {
					m.Play()
				}
				if m.Next() < now {
					t.Fatalf("seed %d: time falls from %v to %v", seed, now, m.Next())
				}
				for i, was := range before {
					if is := state.Segments[i]; is != was && (was == sport.Down || is == sport.Unlisted) {
						t.Fatalf("seed %d: %s goes from %v to %v", seed, s.Segments[i], was, is)
					}
				}
			}
			unfinished := func(status sport.SegmentStatus) bool { return status != sport.Down && status != sport.Unlisted }
			if state.Status != sport.Ended || slices.ContainsFunc(state.Segments, unfinished) {
				t.Fatalf("seed %d: stops %s with segments %v", seed, state.Status, state.Segments)
			}
		}
	})
}

func TestChancesAreProbabilitiesAndLeavePlayAlone(t *testing.T) {
	forEachSport(t, func(t *testing.T, s *sport.Sport) {
		for seed := range 20 {
			asked := playOut(s, seed, func(m sport.Match, _ sport.Event) {
				eachRow(s, m, func(market *sport.Market, row *sport.Row) {
					q := row.Bet.Quantity
					value, ok := m.Final(q)
					if !ok {
						return
					}
					below, at, above := m.Chance(q, sport.Min, value-1), m.Chance(q, value, value), m.Chance(q, value+1, sport.Max)
					if min(below, at, above) < -1e-6 || !(math.Abs(below+at+above-1) < 1e-4) {
						t.Fatalf("seed %d: %s on %s: %v + %v + %v", seed, market.Type, s.Segments[market.Segment], below, at, above)
					}
				})
			})
			unasked := playOut(s, seed, func(sport.Match, sport.Event) {})
			if !slices.EqualFunc(asked.State().Scores, unasked.State().Scores, func(a, b sport.Score) bool { return a.Total == b.Total }) {
				t.Fatalf("seed %d: asking for chances changed the result", seed)
			}
		}
	})
}

// BenchmarkMatch plays whole matches, pricing the whole board after every event.
func BenchmarkMatch(b *testing.B) {
	for _, s := range Sports {
		b.Run(s.Name, func(b *testing.B) {
			var seed, prices int
			for b.Loop() {
				seed++
				playOut(s, seed, func(m sport.Match, _ sport.Event) {
					eachRow(s, m, func(_ *sport.Market, row *sport.Row) {
						row.Bet.Chance(m, 10)
						prices++
					})
				})
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(prices), "ns/price")
		})
	}
}

func TestEntrantsHaveNamesOfTheirOwn(t *testing.T) {
	const pool = 192
	for _, s := range Sports {
		names := map[string]bool{}
		for number := range pool {
			names[s.Competition.Entrant(number)] = true
		}
		if len(names) != pool {
			t.Errorf("%s has %d names for %d entrants", s.Name, len(names), pool)
		}
	}
}
