// Package ladder is the 350 prices that exchanges and many bookmakers quote, from 1.01 to 1000, with
// all that the tick path needs of each worked out ahead.
package ladder

import (
	"math"
	"strconv"

	"github.com/tickstorm/tickstorm/synth/openbook"
)

// Rung is a place on the ladder, from 1 for the shortest price.
type Rung uint16

const (
	// Withdrawn is no price.
	Withdrawn Rung = 0
	// Longest is the price 1000.
	Longest Rung = 350
	// RungBits is how many bits hold a Rung.
	RungBits = 9
)

// Price is a rung's odds.
type Price struct {
	Odds    *string // nil when Withdrawn
	Hash    uint64  // of the odds, for the digest
	Implied float32 // the reciprocal of the odds
}

// Prices has a Price for each Rung. Its length spares a bounds check.
var Prices [1 << RungBits]Price

// A float32's exponent and first eight bits of mantissa are a logarithmic scale with steps of
// under 0.4%, finer than any step of the ladder, so they can index a table of rungs.
const (
	droppedBits = 23 - 8
	octaves     = 10
	lowestIndex = (127 - octaves) << 8
)

var nearest [octaves << 8]Rung

// Nearest is the rung whose odds best match an implied probability. It stops at the ladder's ends.
func Nearest(implied float32) Rung {
	index := int(int32(math.Float32bits(implied))>>droppedBits) - lowestIndex
	return nearest[min(max(index, 0), len(nearest)-1)]
}

func init() {
	bands := []struct{ upTo, step int }{ // in hundredths
		{200, 1}, {300, 2}, {400, 5}, {600, 10}, {1000, 20},
		{2000, 50}, {3000, 100}, {5000, 200}, {10000, 500}, {100000, 1000},
	}
	Prices[Withdrawn].Hash = openbook.Hash("")
	rung, hundredths := Withdrawn, 100
	for _, band := range bands {
		for hundredths < band.upTo {
			hundredths += band.step
			odds := strconv.FormatFloat(float64(hundredths)/100, 'f', -1, 64)
			rung++
			Prices[rung] = Price{&odds, openbook.Hash(odds), 100 / float32(hundredths)}
		}
	}
	for index := range nearest {
		middle := math.Float32frombits(uint32(index+lowestIndex)<<droppedBits | 1<<(droppedBits-1))
		for rung > 1 && 2*middle > Prices[rung].Implied+Prices[rung-1].Implied {
			rung--
		}
		nearest[index] = rung
	}
}
