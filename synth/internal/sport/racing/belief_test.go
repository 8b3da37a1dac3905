package racing

import (
	"math"
	"testing"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

func TestPlaceChancesMatchASumOverEveryFirstThree(t *testing.T) {
	var b belief
	random := sport.NewRand(1)
	for place := range places {
		for runner := range mostRunners {
			b.weights[place][runner] = math.Exp(10 * random.Normal())
		}
	}
	var want [places][mostRunners]float64
	var sum float64
	for i, first := range b.weights[0] {
		for j, second := range b.weights[1] {
			for k, third := range b.weights[2] {
				if i != j && j != k && i != k {
					weight := first * second * third
					want[0][i], want[1][j], want[2][k], sum = want[0][i]+weight, want[1][j]+weight, want[2][k]+weight, sum+weight
				}
			}
		}
	}
	b.refresh()
	for place := range places {
		for runner, got := range b.placed[place] {
			if exact := want[place][runner] / sum; math.Abs(float64(got)/exact-1) > 1e-6 {
				t.Errorf("runner %d in place %d: %v, want %v", runner, place+1, got, exact)
			}
		}
	}
}
