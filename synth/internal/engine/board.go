package engine

import (
	"math"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

// offer is a market on one line of one fixture. Each bookmaker has a quote on it. It stays until the
// fixture is deleted, since it must be graded even after its line has closed.
type offer struct {
	rows    []row
	markets []marketWire // one for each bookmaker
	// firstCell starts its cells: the fair chance of each row, then each bookmaker's quote.
	firstCell   int32
	chancesAt   uint32 // the fixture's count of events when the chances were cached
	rowsPerTick uint8
	isWanted    bool // the bookmakers should have it open
}

func (o *offer) family() *family { return o.markets[0].family }

func (o *offer) line() sport.Quarters { return o.markets[0].line }

// header is the index of the first cell of a bookmaker's quote.
func (o *offer) header(bookmaker int) int {
	return int(o.firstCell) + len(o.rows) + bookmaker*(1+len(o.rows))
}

// window is the lines of a family that a fixture wants open. A market without lines has one.
type window struct {
	family *family
	centre sport.Quarters
	count  int // 0 once it wants none
}

const (
	// picksPerWeight is how many of a fixture's picks a market of weight 1 has.
	picksPerWeight = 16
	// lineInertia is how much nearer to evens another line must be for the lines to move.
	lineInertia = 0.04
	// maxLineSteps bounds the search for evens.
	maxLineSteps = 2000
)

// linesByTier is the most lines of a market that a fixture has open.
var linesByTier = [...]int{sport.Minor: 1, sport.Regular: 3, sport.Major: 5, sport.Top: math.MaxInt}

// listMarkets adds a window for each market of a segment that has just been listed.
func (f *fixture) listMarkets(segment int) {
	for i := range f.wire.families {
		if fam := &f.wire.families[i]; fam.Segment == segment && fam.Tier <= f.tier {
			f.windows = append(f.windows, window{family: fam})
		}
	}
}

// moveLines decides which offers the bookmakers should have open. Each follows when it reacts.
func (f *fixture) moveLines() {
	changed, kept := false, f.windows[:0]
	for _, was := range f.windows {
		w := f.placed(was)
		if w != was {
			f.want(w)
			changed = true
		}
		if w.count > 0 {
			kept = append(kept, w)
		}
	}
	f.windows = kept
	if !changed {
		return
	}
	for bookmaker := range f.duties {
		f.duties[bookmaker].lines = true
	}
	f.picks = f.picks[:0]
	for i := range f.offers {
		if o := &f.offers[i]; o.isWanted {
			for range int(math.Ceil(o.family().Weight*picksPerWeight - 0.25)) {
				f.picks = append(f.picks, uint16(i))
			}
		}
	}
}

func (f *fixture) isOffered(fam *family) bool {
	return f.state.Segments[fam.Segment] != sport.Down && (!fam.PreMatchOnly || f.state.Status == sport.Scheduled)
}

// placed gives where a window should now be.
func (f *fixture) placed(w window) window {
	fam := w.family
	switch {
	case !f.isOffered(fam):
		w.count = 0
	case fam.Lines.Open == 0:
		w.count = 1
	case w.count == 0:
		const half = 2
		w.centre, w.count = f.evenLine(fam, half, 0), min(fam.Lines.Open, linesByTier[f.tier])
	default:
		w.centre = f.evenLine(fam, w.centre, lineInertia)
	}
	return w
}

// evenLine walks to the line nearest evens, unless that gains less than inertia on the first.
func (f *fixture) evenLine(fam *family, from sport.Quarters, inertia float64) sport.Quarters {
	bet, step := &fam.Rows[0].Bet, sport.Quarters(4*fam.Lines.Step)
	excess, sign := bet.Chance(f.match, from)-0.5, 1.0
	if excess < 0 {
		excess, sign, step = -excess, -1, -step
	}
	line, start := from, excess
	for steps := 0; steps < maxLineSteps && excess > inertia; steps++ {
		next := sign * (bet.Chance(f.match, line+step) - 0.5)
		if next <= -excess {
			break
		}
		line, excess = line+step, next
	}
	if start-math.Abs(excess) <= inertia {
		return from
	}
	return line
}

// want marks a window's offers as wanted, adding those that are new, and its family's others as not.
func (f *fixture) want(w window) {
	fam, rows := w.family, w.family.rows
	step := max(sport.Quarters(4*fam.Lines.Step), 1)
	lowest := w.centre - step*sport.Quarters((w.count-1)/2)
	var present uint64
	for i := range f.offers {
		if o := &f.offers[i]; o.family() == fam {
			place := int((o.line() - lowest) / step)
			rows, o.isWanted = o.rows, place >= 0 && place < w.count
			if o.isWanted {
				present |= 1 << place
			}
		}
	}
	if rows == nil && w.count > 0 {
		rows = f.wire.rowsOf(fam.Market, f.entrants)
	}
	for place := range w.count {
		if present>>place&1 == 0 && len(rows) > 0 {
			f.addOffer(fam, lowest+step*sport.Quarters(place), rows)
		}
	}
}

func (f *fixture) addOffer(fam *family, line sport.Quarters, rows []row) {
	bookmakers, rowsPerTick := f.engine.bookmakers, len(rows)
	if fam.RowsPerTick > 0 {
		rowsPerTick = min(rowsPerTick, fam.RowsPerTick)
	}
	f.offers = append(f.offers, offer{
		rows: rows, markets: f.wire.marketsOf(fam, line, bookmakers),
		firstCell: int32(len(f.cells)), rowsPerTick: uint8(rowsPerTick),
		isWanted: true,
	})
	f.cells = append(f.cells, make([]cell, len(rows)+len(bookmakers)*(1+len(rows)))...)
	f.createdBy = append(f.createdBy, make([]uint64, len(bookmakers))...)
}
