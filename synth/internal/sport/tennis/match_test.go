package tennis

import (
	"math"
	"testing"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

func TestEachTourWinsItsShareOnServe(t *testing.T) {
	var served, won [2]float64
	for seed := range uint64(4000) {
		m := newMatch(sport.NewRand(seed)).(*match)
		for m.Next() != sport.Never {
			server, _ := m.state.Server.Get()
			before := m.count(pointsRow, fullTime)
			m.Play()
			if after := m.count(pointsRow, fullTime); after != before {
				served[m.tour]++
				won[m.tour] += float64(after[server] - before[server])
			}
		}
	}
	for tour, observed := range []float64{0.639, 0.565} {
		share := won[tour] / served[tour]
		t.Logf("points won on serve: simulated %.3f, real %.3f", share, observed)
		if math.Abs(share-observed) > 0.005 {
			t.Errorf("tour %d is out", tour)
		}
	}
}

func TestHoldingServeMatchesTheTextbookFormula(t *testing.T) {
	const p, q = 0.64, 0.36
	want := math.Pow(p, 4)*(1+4*q+10*q*q) + 20*math.Pow(p, 5)*q*q*q/(1-2*p*q)
	m := newMatchup(p, p)
	if got := m.homeTakesGame(position{}, pair{}); math.Abs(got-want) > 1e-12 {
		t.Errorf("home holds %v, want %v", got, want)
	}
	// Between equals it does not matter who serves first in a tiebreak.
	if got := m.homeTakesGame(position{games: pair{6, 6}}, pair{}); math.Abs(got-0.5) > 1e-12 {
		t.Errorf("home takes %v of tiebreaks", got)
	}
}
