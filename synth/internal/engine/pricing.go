package engine

import (
	"math"

	"github.com/tickstorm/tickstorm/synth/internal/ladder"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

const (
	// liveMargin is added to every market's overround in play.
	liveMargin = 0.035
	// leanStep moves a price by about one rung, in log-odds, and maxLean bounds the walk.
	leanStep = 0.016
	maxLean  = 2
	// Above nearCertain the shortest price on the ladder would lose the bookmaker money.
	nearCertain = 0.985
)

// reprice brings count rows of a quote up to date, going round from first, and of the rest those
// that are out by half the margin. It marks the rows that move as unsent, and reports whether any
// did, and whether any has a price.
func (f *fixture) reprice(q quote, first, count int) (moved, priced bool) {
	market, cells, chances := q.market(), q.cells()[1:], f.chances(q.offer)
	margin := market.margin + f.liveMargin*market.marginScale
	for i, c := range cells {
		if chances[i] == unknownChance {
			chances[i] = packChance(q.rows[i].bet.Chance(f.match, market.line))
		}
		was, rung := &ladder.Prices[c.rung()], ladder.Withdrawn
		if chances[i] != noChance {
			p := chances[i].chance()
			implied := p * (1 + (1-p)*leanStep*float32(c.lean())) * (1 + margin)
			priced = true
			if count < len(cells) {
				gap, tolerance := was.Implied-implied, implied*margin/2
				isChosen := uint(i-first) < uint(count) || i-first+len(cells) < count
				if gap*gap < tolerance*tolerance && !isChosen {
					continue
				}
			}
			rung = ladder.Nearest(implied)
		}
		if rung != c.rung() {
			key := q.rows[i].key
			f.digest += openbook.PriceCell(market.key, key, ladder.Prices[rung].Hash, false) - openbook.PriceCell(market.key, key, was.Hash, false)
			cells[i], moved = c&^rungMask|cell(rung)|unsent, true
		}
	}
	return moved, priced
}

// chances caches the fair chances of an offer's rows until the match's next event, so that bookmakers
// share them and most ticks leave the model alone.
func (f *fixture) chances(o *offer) []cell {
	chances := f.cells[o.firstCell:][:len(o.rows)]
	if o.chancesAt != f.events {
		o.chancesAt = f.events
		clear(chances)
	}
	return chances
}

// A chance is packed as the low five bits of a float32's exponent and eleven of its mantissa.
const (
	unknownChance cell = iota
	noChance           // the row has no price
	leastChance

	chanceShift  = 23 - 11
	chanceOffset = (127 - 32) << 11
)

func packChance(p float64) cell {
	if !(p > 0 && p < nearCertain) {
		return noChance
	}
	return cell(max(int(math.Float32bits(float32(p))>>chanceShift)-chanceOffset, int(leastChance)))
}

func (c cell) chance() float32 {
	return math.Float32frombits((uint32(c) + chanceOffset) << chanceShift)
}
