package book

import (
	"errors"
	"fmt"

	"github.com/tickstorm/tickstorm/synth/openbook"
	"github.com/tickstorm/tickstorm/synth/openbook/scan"
)

// maxOutcomes is the most outcomes that a message may list for one market.
const maxOutcomes = 10000

// changes is what a message asks for. It is read in full before a State is touched.
type changes struct {
	markets  []marketChange
	outcomes []outcome // of all the markets, end to end; odds are nil where left alone
	document []byte    // for an object other than odds and market
}

type marketChange struct {
	form          *marketForm
	key           uint64 // the form's, at hand so that fetching the market need not wait for the form
	status, limit *word  // nil where left alone
	from, to      int    // in changes.outcomes
	isMain        flag
	hasOutcomes   bool
}

// flag is a boolean member.
type flag uint8

const (
	flagAbsent flag = iota
	flagNull
	flagFalse
	flagTrue
)

func (c *changes) reset() { c.markets, c.outcomes, c.document = c.markets[:0], c.outcomes[:0], nil }

// check refuses changes that do not say what they are about.
func (c *changes) check(object openbook.Object) error {
	for i := range c.markets {
		market := &c.markets[i]
		if !market.form.named && object == openbook.ObjectOdds {
			return errors.New("a market lacks its marketType or source")
		}
		if market.to-market.from > maxOutcomes {
			return fmt.Errorf("a market has more than %d outcomes", maxOutcomes)
		}
	}
	for i := range c.outcomes {
		if !c.outcomes[i].form.named {
			return errors.New("an outcome lacks its side")
		}
	}
	return nil
}

func (d *Decoder) readOdds(c *scan.Cursor) {
	for more := c.Enter('{'); more; more = c.Next('}') {
		if string(c.Name()) != "markets" {
			c.Skip()
			continue
		}
		for more := !c.Take("null") && c.Enter('['); more; more = c.Next(']') {
			if !d.quickMarket(c) {
				d.changes.markets = append(d.changes.markets, d.readMarket(c))
			}
		}
	}
}

func (d *Decoder) readMarket(c *scan.Cursor) marketChange {
	change := marketChange{from: len(d.changes.outcomes)}
	d.market = d.market[:0]
	for more := c.Enter('{'); more; more = c.Next('}') {
		start := c.At
		switch string(c.Name()) {
		case "marketType", "source", "segment", "line", "basis", "provenance":
			d.market = d.market.withText(c, start)
		case "status":
			change.status = d.readWord(c)
		case "limit":
			change.limit = d.readLimit(c)
		case "isMain":
			change.isMain = readFlag(c)
		case "outcomes":
			change.hasOutcomes = true
			if !c.Take("null") {
				d.readOutcomes(c)
			}
		default:
			c.Skip()
		}
	}
	change.form, change.to = d.shared.marketForm(d.market), len(d.changes.outcomes)
	change.key = change.form.key
	return change
}

func (d *Decoder) readOutcomes(c *scan.Cursor) {
	for more := c.Enter('['); more; more = c.Next(']') {
		if !d.quickOutcome(c) {
			d.readOutcome(c)
		}
	}
}

func (d *Decoder) readOutcome(c *scan.Cursor) {
	var change outcome
	hasLine := false
	d.outcome = d.outcome[:0]
	for more := c.Enter('{'); more; more = c.Next('}') {
		start := c.At
		switch string(c.Name()) {
		case "odds":
			change.odds = d.readWord(c)
		case "active":
			change.active = readFlag(c)
		case "side", "participant", "player", "halfTime", "fullTime":
			d.outcome = d.outcome.withText(c, start)
		case "line":
			d.outcome, hasLine = d.outcome.withText(c, start), true
		case "homeTotal", "awayTotal", "atLeast":
			d.outcome = d.outcome.withNumber(c, start)
		default:
			c.Skip()
		}
	}
	if c.At >= 0 {
		change.form = d.shared.outcomeForm(d.outcome, hasLine)
		d.changes.outcomes = append(d.changes.outcomes, change)
	}
}

// withText adds the member that began at start, whose value must be a string or null.
func (s spelling) withText(c *scan.Cursor, start int) spelling {
	if !c.Take("null") {
		c.Text()
	}
	return s.with(c, start)
}

// withNumber adds the member that began at start, whose value must be a number or null.
func (s spelling) withNumber(c *scan.Cursor, start int) spelling {
	if first := c.Peek(); first != 'n' && first != '-' && first-'0' > 9 {
		c.Fail()
	}
	c.Skip()
	return s.with(c, start)
}

func (s spelling) with(c *scan.Cursor, start int) spelling {
	if c.At < 0 {
		return s
	}
	return append(s.next(), c.Data[start:c.At]...)
}

func (d *Decoder) readWord(c *scan.Cursor) *word {
	if c.Take("null") {
		return nothing
	}
	return d.shared.word(c.Text())
}

func (d *Decoder) readLimit(c *scan.Cursor) (amount *word) {
	if c.Take("null") {
		return nothing
	}
	for more := c.Enter('{'); more; more = c.Next('}') {
		if string(c.Name()) == "amount" {
			amount = d.readWord(c)
		} else {
			c.Skip()
		}
	}
	return amount
}

func readFlag(c *scan.Cursor) flag {
	switch {
	case c.Take("null"):
		return flagNull
	case c.Bool():
		return flagTrue
	default:
		return flagFalse
	}
}
