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
	// Above nearCertain the shortest price on the ladder would lose the book money.
	nearCertain = 0.985

	// Busy spells take a third of the time.
	busySpellUs     = 10e6
	quietSpellUs    = 20e6
	incidentSpellUs = 30e6
)

// reprice brings count rows of a quote up to date, going round from first, and of the rest those
// that are out by half the margin. It marks the rows that move as unsent, and reports whether any
// did, and whether any has a price.
func (f *fixture) reprice(q quote, first, count int) (moved, priced bool) {
	market, cells := q.market(), q.cells[1:]
	key, margin := market.key, market.margin+f.liveMargin*market.marginScale
	i := first
	for done := range cells {
		r, c := &q.rows[i], cells[i]
		rung := ladder.Withdrawn
		if p := float32(r.bet.Chance(f.match, q.line)); p > 0 && p < nearCertain {
			implied := p * (1 + (1-p)*leanStep*float32(c.lean())) * (1 + margin)
			rung, priced = ladder.Nearest(implied), true
			if done >= count && ladder.Nearest(implied*(1+margin/2)) <= c.rung() && c.rung() <= ladder.Nearest(implied*(1-margin/2)) {
				rung = c.rung()
			}
		}
		if was := c.rung(); rung != was {
			f.digest += openbook.PriceCell(key, r.key, ladder.Prices[rung].Hash, false) -
				openbook.PriceCell(key, r.key, ladder.Prices[was].Hash, false)
			cells[i], moved = c&^rungMask|cell(rung)|unsent, true
		}
		if i++; i == len(cells) {
			i = 0
		}
	}
	return moved, priced
}

// tick has one book re-quote one market, as money moves it a step along one row.
func (f *fixture) tick() {
	random := f.random.Uint64()
	q := f.quote(int(f.picks[pick(random, len(f.picks))]), pick(random>>16, len(f.engine.books)))
	// A book that has yet to react would price this market on news that its others lack.
	if q.status() == open && (!f.isReacting || f.duties[q.ref.book()].atUs == neverUs) {
		cells := q.cells[1:]
		first := pick(random>>32, len(cells))
		lean := cells[first].lean() + int(random>>47&2) - 1
		if f.liveMargin > 0 { // in play prices jump: to any other lean
			lean = (cells[first].lean()+maxLean+1+int(random>>48&3))%(2*maxLean+1) - maxLean
		} else if lean*lean > maxLean*maxLean {
			lean /= maxLean + 1
		}
		cells[first] = cells[first].withLean(lean)
		if len(cells) == 2 {
			cells[1-first] = cells[1-first].withLean(-lean)
		}
		if moved, _ := f.reprice(q, first, int(q.rowsPerTick)); moved {
			f.hold(q)
			f.countTick()
		}
	}
	f.drawTick(random >> 54)
}

// pick turns the low 16 bits of a random number into an index below n.
func pick(random uint64, n int) int { return int(uint16(random)) * n >> 16 }

// drawTick sets the time of the next tick from ten random bits. Ticks are a Poisson stream whose
// rate switches between busy and quiet spells. It looks no further than the next event, which may
// change the rate and so draws again.
func (f *fixture) drawTick(random uint64) {
	atUs, wait := f.engine.nowUs, f.leastWait+(1-f.leastWait)*exponential[random%uint64(len(exponential))]
	for {
		endUs := min(f.spellEndUs, f.eventUs)
		expected := float32(endUs-atUs) * f.ticksPerUs[f.spell]
		if wait < expected {
			f.tickUs = min(atUs+1+int64(wait/f.ticksPerUs[f.spell]), endUs)
			return
		}
		if endUs == f.eventUs {
			f.tickUs = neverUs
			return
		}
		atUs, wait = endUs, wait-expected
		f.spell ^= busy
		f.spellEndUs = atUs + int64(meanSpellUs[f.spell]*exponential[f.random.IntN(len(exponential))])
	}
}

// The spells.
const (
	quiet = iota
	busy
)

var meanSpellUs = [...]float32{quiet: quietSpellUs, busy: busySpellUs}

// exponential has evenly spaced quantiles of the exponential distribution: a draw without a logarithm.
var exponential = func() (quantiles [1 << 10]float32) {
	for i := range quantiles {
		quantiles[i] = float32(-math.Log((float64(i) + 0.5) / float64(len(quantiles))))
	}
	return quantiles
}()

// setTickRate follows the state of play and the width of the board.
func (f *fixture) setTickRate() {
	perUs := f.state.Activity * float64(len(f.picks)*len(f.engine.books)) / picksPerWeight * 1e-6
	if f.isSuspended {
		perUs = 0
	} else if f.isExcited {
		f.spell, f.spellEndUs, f.isExcited = busy, f.engine.nowUs+incidentSpellUs, false
	}
	bursts := max(f.state.Burstiness, 0)
	f.leastWait = float32(bursts - f.state.Burstiness)
	f.ticksPerUs[quiet] = float32(perUs * (1 - bursts))
	f.ticksPerUs[busy] = float32(perUs * (1 + 2*bursts))
	f.drawTick(f.random.Uint64())
}
