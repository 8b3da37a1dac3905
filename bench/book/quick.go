package book

import (
	"bytes"

	"github.com/tickstorm/tickstorm/synth/openbook"
	"github.com/tickstorm/tickstorm/synth/openbook/scan"
)

// Most of a tick is bytes that have been seen before: the start of the envelope, the start of each
// market and the start of each outcome. The quick path recognises them, and reads only what lies
// between. What they mean is learnt from the general readers, which also take over, from the same
// place, whenever the bytes are not as expected.

// longestStart bounds the search for the end of a recurring start.
const longestStart = 512

const secondWidth = len(`"2006-01-02T15:04:05.`)

type quickPath struct {
	off       bool // for comparing with the general readers
	envelopes cache[*envelope]
	latest    entry[*envelope]
	markets   cache[marketChange]
	second    [secondWidth]byte // the latest datePublished, up to its fraction
	secondNs  int64
}

// quickEnvelope reads an envelope in tickstorm's order as far as it can, and leaves the cursor at
// the start of a member.
func (d *Decoder) quickEnvelope(c *scan.Cursor) bool {
	const idLabel = `,"id":`
	q, e := &d.quick, &d.envelope
	c.At = len(q.latest.text)
	sameStart := q.latest.meaning != nil && scan.Has(c.Data, 0, q.latest.text) && scan.Has(c.Data, c.At, idLabel)
	if !sameStart {
		c.At = bytes.Index(c.Data[:min(len(c.Data), longestStart)], []byte(idLabel))
	}
	start := c.At
	if q.off || !c.Take(idLabel) {
		return false
	}
	id := c.Text()
	if !c.Take(`,"sequence":`) {
		return false
	}
	sequence := c.Uint()
	if !c.Take(`,"datePublished":`) {
		return false
	}
	if !sameStart {
		found, fresh := q.envelopes.find(c.Data[:start])
		if fresh {
			found.meaning = d.learnEnvelope(found.text)
		}
		if q.latest = *found; found.meaning == nil {
			return false
		}
	}
	*e = *q.latest.meaning
	e.ID, e.Sequence, e.DueUnixNs = id, sequence, q.readTime(c)
	e.seen |= hasID | hasSequence | hasDate
	if c.Take(`,"x_sent":`) {
		e.SentNs = int64(readHex(c, openbook.SentWidth))
		e.seen |= hasSent
	}
	if c.Take(`,"x_n":`) {
		e.Counter = c.Uint()
		e.seen |= hasCounter
	}
	c.Depth = 1
	return c.Next('}')
}

// learnEnvelope gives nil unless the start holds only members that every message of a topic shares.
func (d *Decoder) learnEnvelope(start string) *envelope {
	const shared = hasVersion | hasRun | hasPublisher | hasObject | hasAction | hasSport
	d.envelope = envelope{Header: Header{SentNs: -1}}
	c := scan.Start([]byte(start + "}"))
	if !c.Enter('{') || d.readMembers(&c) || c.End() != nil || d.envelope.seen&^shared != 0 {
		return nil
	}
	learnt := d.envelope
	return &learnt
}

// readTime reads only the fraction of a UTC time with nine decimals in the same second as the last.
func (q *quickPath) readTime(c *scan.Cursor) int64 {
	const width = len(`"2006-01-02T15:04:05.000000000Z"`)
	if !scan.Has(c.Data, c.At+width-2, `Z"`) {
		return readTime(c)
	}
	text := c.Data[c.At:][:width]
	var fractionNs int64
	for _, digit := range text[secondWidth : width-2] {
		if digit-'0' > 9 {
			return readTime(c)
		}
		fractionNs = fractionNs*10 + int64(digit-'0')
	}
	if [secondWidth]byte(text) == q.second && text[0] == '"' {
		c.At += width
		return q.secondNs + fractionNs
	}
	end := c.At + width
	unixNs := readTime(c)
	if c.At == end && text[secondWidth-1] == '.' {
		q.second, q.secondNs = [secondWidth]byte(text), unixNs-fractionNs
	}
	return unixNs
}

// quickMarket reads a market of an odds message whose outcomes come last. If it returns false it
// has changed nothing.
func (d *Decoder) quickMarket(outer *scan.Cursor, state *State) bool {
	const outcomesLabel = `,"outcomes":`
	if d.quick.off || outer.At < 0 {
		return false
	}
	c := *outer
	rest := c.Data[c.At:]
	bracket := bytes.IndexByte(rest[:min(len(rest), longestStart)], '[')
	if !scan.Has(rest, bracket-len(outcomesLabel), outcomesLabel) {
		return false
	}
	start, amount := cutLimit(rest[:bracket-len(outcomesLabel)])
	found, fresh := d.quick.markets.find(start)
	if fresh {
		found.meaning = d.learnMarket(found.text)
	}
	change := found.meaning
	if change.form == nil {
		return false
	}
	if amount != nil {
		change.limit = d.shared.word(amount)
	}
	var known []outcome
	if market := state.markets.get(change.form.key); market != nil {
		known = market.outcomes
	}
	change.from = len(d.changes.outcomes)
	c.At, c.Depth = c.At+bracket, c.Depth+1
	for more := c.Enter('['); more; more = c.Next(']') {
		if i := d.quickOutcome(&c, known); i >= 0 {
			known = known[i+1:]
		} else {
			d.readOutcome(&c)
			known = known[min(1, len(known)):]
		}
	}
	if !c.Take("}") {
		d.changes.outcomes = d.changes.outcomes[:change.from]
		return false
	}
	change.to = len(d.changes.outcomes)
	d.changes.markets = append(d.changes.markets, change)
	outer.At = c.At
	return true
}

// cutLimit takes a limit off the end of a market's start, since amounts vary too much to remember.
func cutLimit(start []byte) (rest, amount []byte) {
	const before, after = `,"limit":{"amount":"`, `"}`
	end := len(start) - len(after)
	if !scan.Has(start, end, after) {
		return start, nil
	}
	at := end
	for isDecimal(scan.Peek(start, at-1)) {
		at--
	}
	if !scan.Has(start, at-len(before), before) {
		return start, nil
	}
	return start[:at-len(before)], start[at:end]
}

func isDecimal(c byte) bool { return c-'0' <= 9 || c == '.' }

// learnMarket gives no form unless the start is whole members that name a market.
func (d *Decoder) learnMarket(start string) marketChange {
	c := scan.Start([]byte(start + "}"))
	change := d.readMarket(&c) // the start holds no bracket, and so no outcome
	if c.End() != nil || !change.form.named {
		return marketChange{}
	}
	change.hasOutcomes = true
	return change
}

// quickOutcome reads a price for one of the known outcomes, and gives its index. If it returns -1
// it has changed nothing.
func (d *Decoder) quickOutcome(c *scan.Cursor, known []outcome) int {
	const oddsLabel, farthest = `,"odds":"`, 64
	data := c.Data
	for i := range known[:min(len(known), farthest)] {
		form := known[i].form
		// Testing for the label first rules out most outcomes by their length alone.
		from := c.At + len(form.spelling) + len(oddsLabel)
		if !scan.Has(data, from-len(oddsLabel), oddsLabel) || !scan.Has(data, c.At, form.spelling) {
			continue
		}
		to := from
		for isDecimal(scan.Peek(data, to)) {
			to++
		}
		var active flag
		switch {
		case scan.Has(data, to, `"}`):
			c.At = to + len(`"}`)
		case scan.Has(data, to, `","active":true}`):
			c.At, active = to+len(`","active":true}`), flagTrue
		default:
			return -1
		}
		d.changes.outcomes = append(d.changes.outcomes, outcome{form: form, odds: d.shared.word(data[from:to]), active: active})
		return i
	}
	return -1
}
