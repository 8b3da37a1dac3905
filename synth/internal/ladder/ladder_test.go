package ladder

import (
	"math"
	"strconv"
	"testing"
)

func TestRungs(t *testing.T) {
	for rung, want := range map[Rung]string{1: "1.01", 100: "2", 101: "2.02", 150: "3", 170: "4", 211: "10.5", Longest: "1000"} {
		if got := *Prices[rung].Odds; got != want {
			t.Errorf("rung %d is %s, want %s", rung, got, want)
		}
	}
	if Prices[Withdrawn].Odds != nil || Prices[Longest+1].Odds != nil {
		t.Error("there are prices off the ends of the ladder")
	}
}

func TestNearestAgreesWithASearch(t *testing.T) {
	var implied [Longest + 1]float64
	for rung := Rung(1); rung <= Longest; rung++ {
		odds, _ := strconv.ParseFloat(*Prices[rung].Odds, 64)
		if implied[rung] = 1 / odds; Nearest(float32(implied[rung])) != rung {
			t.Errorf("odds of %v are not their own nearest", odds)
		}
	}
	for p := 1e-6; p < 2; p *= 1.0007 {
		best := math.Inf(1)
		for _, candidate := range implied[1:] {
			best = min(best, math.Abs(candidate-p))
		}
		if got := math.Abs(implied[Nearest(float32(p))] - p); got > best+0.004*p {
			t.Fatalf("%v is %v from its rung, and %v from the best", p, got, best)
		}
	}
}
