package engine

import (
	"github.com/tickstorm/tickstorm/synth/internal/ladder"
	"github.com/tickstorm/tickstorm/synth/internal/sport"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// status is a market's.
type status uint8

const (
	absent status = iota // not created yet
	open
	suspended
	closed
	void
	deleted
)

var statusNames = [...]string{open: "open", suspended: "suspended", closed: "closed", void: "void", deleted: ""}

var statusHashes = func() (hashes [len(statusNames)]uint64) {
	for s, name := range statusNames {
		hashes[s] = openbook.Hash(name)
	}
	return hashes
}()

func (s status) exists() bool { return s != absent && s != deleted }

func (s status) isTrading() bool { return s == open || s == suspended }

// quote is one bookmaker's market on one offer: a view into its fixture's cells, which are packed so
// that a tick touches one cache line of them. It is small enough for the compiler to keep in registers.
type quote struct {
	*offer
	owner *fixture
	ref   quoteRef
	at    uint32
}

// cells gives the header, then one for each row.
func (q quote) cells() []cell { return q.owner.cells[q.at:][:1+len(q.rows)] }

func (q quote) head() *cell { return &q.owner.cells[q.at] }

// quoteRef is an offer's index above a bookmaker's.
type quoteRef uint32

func (r quoteRef) offerIndex() int { return int(r >> bookmakerBits) }
func (r quoteRef) bookmaker() int  { return int(r & (maxBookmakers - 1)) }

func (f *fixture) quote(offerIndex, bookmaker int) quote {
	o := &f.offers[offerIndex]
	return quote{o, f, quoteRef(offerIndex<<bookmakerBits | bookmaker), uint32(o.header(bookmaker))}
}

// number counts a fixture's quotes from 0.
func (f *fixture) number(q quote) int {
	return q.ref.offerIndex()*len(f.engine.bookmakers) + q.ref.bookmaker()
}

func (q quote) market() *marketWire { return &q.markets[q.ref.bookmaker()] }

// cell is a quote's header, one of its rows, or a row's fair chance.
//
//	chance: exponent(5) mantissa(11)
//	header: unsent(1) listed(1) ... gradings(8) status(3)
//	row:    unsent(1) result(3) lean(3) rung(9)
type cell uint16

const (
	unsent cell = 1 << 15 // the status or price has changed since it was last sent
	listed cell = 1 << 14 // the quote is in its fixture's pending list

	statusMask    = 7
	gradingsShift = 3
	rungMask      = 1<<ladder.RungBits - 1
	leanShift     = ladder.RungBits
	resultShift   = leanShift + 3
)

func (q quote) status() status { return status(*q.head() & statusMask) }

// gradings is how many times the quote has been graded.
func (q quote) gradings() int { return int(uint8(*q.head() >> gradingsShift)) }

func (c cell) rung() ladder.Rung { return ladder.Rung(c & rungMask) }

// lean is how far the bookmaker has drifted from the fair price, in steps either way.
func (c cell) lean() int { return int(int16(c<<(13-leanShift)) >> 13) }

func (c cell) withLean(lean int) cell { return c&^(7<<leanShift) | cell(lean&7)<<leanShift }

func (c cell) result() sport.Result { return sport.Result(c >> resultShift & 7) }

func (c cell) withResult(r sport.Result) cell { return c&^(7<<resultShift) | cell(r)<<resultShift }

// setStatus changes the status of a quote that exists.
func (f *fixture) setStatus(q quote, to status) {
	f.digest -= f.statusCell(q)
	*q.head() = *q.head()&^statusMask | cell(to)
	f.digest += f.statusCell(q)
}

func (f *fixture) statusCell(q quote) uint64 {
	return openbook.MarketCell(q.market().key, statusHashes[q.status()], f.limit.hash)
}

// wholeCell is all that a quote adds to the digest.
func (f *fixture) wholeCell(q quote) uint64 {
	sum := f.statusCell(q)
	for i, c := range q.cells()[1:] {
		sum += openbook.PriceCell(q.market().key, q.rows[i].key, ladder.Prices[c.rung()].Hash, false)
	}
	return sum
}

// marketDocument is a quote in whole.
func (f *fixture) marketDocument(q quote) *openbook.Market {
	outcomes := make([]openbook.Outcome, len(q.rows))
	for i, c := range q.cells()[1:] {
		outcomes[i] = q.rows[i].outcome(c.rung())
	}
	market := q.market().entry(q.status(), outcomes)
	market.Fixture, market.Limit, market.IsMain = f.id, &f.limit.Money, q.family().isMain
	return &market
}

// limit is the most that can be staked on a fixture's markets.
type limit struct {
	openbook.Money
	hash uint64
}

var limits = [...]limit{sport.Minor: newLimit("250"), sport.Regular: newLimit("1000"), sport.Major: newLimit("5000"), sport.Top: newLimit("20000")}

func newLimit(amount string) limit {
	return limit{openbook.Money{Amount: amount}, openbook.Hash(amount)}
}
