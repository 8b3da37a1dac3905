package sport

import (
	"math"
	"testing"
)

// dice is a match whose one quantity is even over -2 to 3.
type dice struct {
	Match
	rolled int
}

func (d dice) Final(Quantity) (int, bool) { return d.rolled, d.rolled != Max }

func (d dice) Chance(_ Quantity, low, high int) float64 {
	cumulative := []float32{1, 1, 1, 1, 1, 1}
	Accumulate(cumulative)
	return Within(cumulative, -2, low, high)
}

func TestQuarterLinesSplitTheStake(t *testing.T) {
	above, below := Above(0), Below(0)
	for line, want := range map[Quarters]Result{6: Win, 7: HalfWin, 8: Void, 9: HalfLose, 10: Lose} {
		if over, under := above.Grade(dice{rolled: 2}, line), below.Grade(dice{rolled: 2}, line); over != want || under != Win-want {
			t.Errorf("2 against %v: over %v, under %v", float64(line)/4, over, under)
		}
	}
	if got := above.Grade(dice{rolled: Max}, 2); got != Void {
		t.Errorf("a quantity with no value grades %v", got)
	}
}

func TestBetsAtTheirChanceBreakEven(t *testing.T) {
	for _, bet := range []Bet{Above(0), Below(0), Between(0, -1, 1), Between(0, 2, Max), Outside(0, Min, -2), Exactly(0, 3)} {
		for line := Quarters(-7); line <= 11; line++ {
			var profit float64
			for rolled := -2; rolled <= 3; rolled++ {
				if share := float64(bet.Grade(dice{rolled: rolled}, line))/2 - 1; share > 0 {
					profit += share * (1/bet.Chance(dice{}, line) - 1)
				} else {
					profit += share
				}
			}
			if !(math.Abs(profit) < 1e-5) {
				t.Errorf("%+v at %v makes %v", bet, float64(line)/4, profit)
			}
		}
	}
}

// These are the first numbers of the reference implementation of SplitMix64 from state 0.
func TestRandIsSplitMix64(t *testing.T) {
	var r Rand
	if got := [...]uint64{r.Uint64(), r.Uint64(), r.Uint64()}; got != [...]uint64{0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4, 0x06c45d188009454f} {
		t.Errorf("got %x", got)
	}
}
