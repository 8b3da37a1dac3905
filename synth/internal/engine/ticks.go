package engine

import "math"

const (
	// Busy spells take a third of the time.
	busySpellUs     = 10e6
	quietSpellUs    = 20e6
	incidentSpellUs = 30e6
)

// tick has one bookmaker re-quote one market, as money moves it a step along one row.
func (f *fixture) tick() {
	random, q := f.tickRandom, f.quote(f.tickOffer(), f.tickBookmaker())
	// A bookmaker that has yet to react would price this market on news that its others lack.
	if q.status() == open && (!f.isReacting || f.duties[q.ref.bookmaker()].atUs == neverUs) {
		cells := q.cells()[1:]
		first := f.tickRow(q.offer)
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
	f.drawTick()
}

func (f *fixture) tickOffer() int { return int(f.picks[pick(f.tickRandom, len(f.picks))]) }

func (f *fixture) tickBookmaker() int { return pick(f.tickRandom>>16, len(f.engine.bookmakers)) }

func (f *fixture) tickRow(o *offer) int { return pick(f.tickRandom>>32, len(o.rows)) }

// pick turns the low 16 bits of a random number into an index below n.
func pick(random uint64, n int) int { return int(uint16(random)) * n >> 16 }

// drawTick draws the next tick and its time. Ticks are a Poisson stream whose
// rate switches between busy and quiet spells. It looks no further than the next event, which may
// change the rate and so draws again.
func (f *fixture) drawTick() {
	f.tickRandom = f.random.Uint64()
	atUs, wait := f.engine.nowUs, f.leastWait+(1-f.leastWait)*exponential[f.tickRandom>>54]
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
	perUs := f.state.Activity * float64(len(f.picks)*len(f.engine.bookmakers)) / picksPerWeight * 1e-6
	if f.isSuspended {
		perUs = 0
	} else if f.isExcited {
		f.spell, f.spellEndUs, f.isExcited = busy, f.engine.nowUs+incidentSpellUs, false
	}
	bursts := max(f.state.Burstiness, 0)
	f.leastWait = float32(bursts - f.state.Burstiness)
	f.ticksPerUs[quiet] = float32(perUs * (1 - bursts))
	f.ticksPerUs[busy] = float32(perUs * (1 + 2*bursts))
	f.drawTick()
}
