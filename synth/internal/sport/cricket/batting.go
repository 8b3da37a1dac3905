package cricket

import (
	"sync"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

const (
	overs          = 20
	ballsInOver    = 6
	balls          = overs * ballsInOver
	powerplayBalls = 6 * ballsInOver
	deathFromBall  = 15 * ballsInOver
	allOut         = 10
)

// delivery weighs what a fair ball can bring: 0 to 6 runs, or a wicket.
type delivery [8]float64

const (
	mostRuns   = 6
	wicket     = 7
	wideChance = 0.045 // one run, and the ball is bowled again
)

var (
	inPowerplay = delivery{0.44, 0.275, 0.045, 0.005, 0.155, 0, 0.042, 0.038}
	inMiddle    = delivery{0.29, 0.45, 0.07, 0.003, 0.09, 0, 0.052, 0.045}
	atDeath     = delivery{0.22, 0.375, 0.095, 0.004, 0.13, 0, 0.093, 0.083}
)

// Strength scales a side's boundaries. It comes in steps, so that a few tables serve every match.
const (
	strengths       = 7
	strengthStep    = 0.065
	weakerPerWicket = 0.045
)

// deliveryAt gives the chances of a ball, counted from 0.
func deliveryAt(strength, ball, down int) delivery {
	d := inMiddle
	if ball < powerplayBalls {
		d = inPowerplay
	} else if ball >= deathFromBall {
		d = atDeath
	}
	hitting := (1 + strengthStep*float64(strength-strengths/2)) * (1.1 - weakerPerWicket*float64(down))
	d[0] += (d[4] + d[6]) * (1 - hitting)
	d[4] *= hitting
	d[6] *= hitting
	return d
}

// outlook holds the cumulative chances, from 0, of the runs and the wickets still to come.
type outlook [result][]float32

// spell holds an outlook to its own last ball, by balls left and wickets down.
type spell [][allOut + 1]outlook

// batting holds every chance for a side of one strength.
type batting struct {
	innings, powerplay spell
	overs              [overs]spell
}

var battings = func() (all [strengths]func() *batting) {
	for strength := range all {
		all[strength] = sync.OnceValue(func() *batting {
			b := &batting{innings: newSpell(strength, 0, balls), powerplay: newSpell(strength, 0, powerplayBalls)}
			for over := range b.overs {
				b.overs[over] = newSpell(strength, over*ballsInOver, (over+1)*ballsInOver)
			}
			return b
		})
	}
	return all
}()

func prepare() {
	for _, build := range battings {
		build()
	}
}

// newSpell works back from the last ball. Runs beyond any that have been seen are lumped together.
func newSpell(strength, fromBall, toBall int) spell {
	s := make(spell, toBall-fromBall+1)
	over := outlook{{1}, {1}}
	for left := range s {
		for down := range s[left] {
			if left == 0 || down == allOut {
				s[left][down] = over
				continue
			}
			d := deliveryAt(strength, toBall-left, down)
			s[left][down] = d.before(s[left-1][down], s[left-1][down+1], 28+left*12/5)
		}
	}
	return s
}

// before gives the outlook before a ball from those after it.
func (d *delivery) before(notOut, out outlook, runValues int) outlook {
	o := outlook{make([]float32, runValues), make([]float32, allOut+1)}
	var oneFewer float64
	for total := range o[runs] {
		chance := d[wicket] * sport.Within(out[runs], 0, 0, total)
		for scored, weight := range d[:wicket] {
			chance += weight * sport.Within(notOut[runs], scored, 0, total)
		}
		oneFewer = (1-wideChance)*chance + wideChance*oneFewer
		o[runs][total] = min(float32(oneFewer), 1)
	}
	o[runs][runValues-1] = 1
	for total := range o[wickets] {
		survive := sport.Within(notOut[wickets], 0, 0, total)
		o[wickets][total] = float32(survive + d[wicket]*(sport.Within(out[wickets], 1, 0, total)-survive))
	}
	return o
}

// overshoots holds, by the runs needed, the cumulative chances of the runs that the winning hit
// makes beyond them. Further from the target they hardly change.
var overshoots = func() (byNeed [2*mostRuns + 1][mostRuns]float32) {
	for need := 1; need < len(byNeed); need++ {
		for scored := 1; scored <= mostRuns; scored++ {
			weight := float32(atDeath[scored])
			if scored >= need {
				byNeed[need][scored-need] += weight
				continue
			}
			for beyond := range byNeed[need] {
				byNeed[need][beyond] += weight * float32(sport.Within(byNeed[need-scored][:], 0, beyond, beyond))
			}
		}
		sport.Accumulate(byNeed[need][:])
	}
	return byNeed
}()
