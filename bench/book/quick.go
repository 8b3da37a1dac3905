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
	envelopes cache[*envelope]
	markets   cache[marketStart]
	second    [secondWidth]byte // the latest datePublished, up to its fraction
	secondNs  int64
}

// quickEnvelope reads an envelope in tickstorm's order as far as it can, and leaves the cursor at
// the start of a member.
func (d *Decoder) quickEnvelope(c *scan.Cursor) bool {
	const idLabel, shortest = `,"id":`, len(`{"openbookVersion":"1","publisher":"p","object":"odds","action":"change","sport":"s"`)
	q, e := &d.quick, &d.envelope
	if len(c.Data) < shortest {
		return false
	}
	c.At = shortest + bytes.Index(c.Data[shortest:min(len(c.Data), longestStart)], []byte(idLabel))
	start := c.Data[:c.At]
	if !c.Take(idLabel) {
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
	known := q.envelopes.get(start)
	if known == nil {
		known = q.envelopes.put(start, d.learnEnvelope(start))
	}
	if *known == nil {
		return false
	}
	*e = **known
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
func (d *Decoder) learnEnvelope(start []byte) *envelope {
	const shared = hasVersion | hasRun | hasPublisher | hasObject | hasAction | hasSport
	d.envelope = envelope{Header: Header{SentNs: -1}}
	c := scan.Start(closed(start))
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

// closed copies the start of an object, and ends it there.
func closed(start []byte) []byte { return append(bytes.Clone(start), '}') }

// marketStart is what a market's members before its limit and outcomes say. Without a form, they
// cannot be read quickly.
type marketStart struct {
	form   *marketForm
	key    uint64
	status *word
}

// quickMarket reads a market of an odds message whose outcomes come last. If it returns false it
// has changed nothing.
func (d *Decoder) quickMarket(c *scan.Cursor) bool {
	const outcomesLabel = `,"outcomes":`
	if c.At < 0 {
		return false
	}
	at, depth, rest := c.At, c.Depth, c.Data[c.At:]
	bracket := bytes.IndexByte(rest[:min(len(rest), longestStart)], '[')
	if !scan.Has(rest, bracket-len(outcomesLabel), outcomesLabel) {
		return false
	}
	start, amount := cutLimit(rest[:bracket-len(outcomesLabel)])
	known := d.quick.markets.get(start)
	if known == nil {
		known = d.quick.markets.put(start, d.learnMarket(start))
	}
	if known.form == nil {
		return false
	}
	from := len(d.changes.outcomes)
	c.At, c.Depth = at+bracket, depth+1
	d.readOutcomes(c)
	if c.Depth = depth; !c.Take("}") {
		c.At, d.changes.outcomes = at, d.changes.outcomes[:from]
		return false
	}
	d.changes.markets = append(d.changes.markets, marketChange{})
	change := &d.changes.markets[len(d.changes.markets)-1]
	change.form, change.key, change.status, change.hasOutcomes = known.form, known.key, known.status, true
	change.from, change.to = from, len(d.changes.outcomes)
	if amount != nil {
		change.limit = d.shared.word(amount)
	}
	return true
}

// cutLimit takes a limit off the end of a market's start, since amounts vary too much to remember.
func cutLimit(start []byte) (rest, amount []byte) {
	const before, after = `,"limit":{"amount":"`, `"}`
	if end := len(start) - len(after); scan.Has(start, end, after) {
		if at := decimalStart(start, end); scan.Has(start, at-len(before), before) {
			return start[:at-len(before)], start[at:end]
		}
	}
	return start, nil
}

// decimalStart goes back over digits and points.
func decimalStart(text []byte, end int) int {
	for end > 0 && (text[end-1]-'0' <= 9 || text[end-1] == '.') {
		end--
	}
	return end
}

func (d *Decoder) learnMarket(start []byte) marketStart {
	c := scan.Start(closed(start))
	change := d.readMarket(&c) // the start holds no bracket, and so no outcome
	if c.End() != nil || !change.form.named || change.limit != nil || change.isMain != flagAbsent {
		return marketStart{}
	}
	return marketStart{change.form, change.key, change.status}
}

// quickOutcome reads an outcome that is a known form and then its odds. If it returns false it has
// changed nothing.
func (d *Decoder) quickOutcome(c *scan.Cursor) bool {
	const oddsLabel = `,"odds":"`
	if c.At < 0 {
		return false
	}
	rest := c.Data[c.At:]
	end := bytes.IndexByte(rest[:min(len(rest), longestStart)], '}') - 1
	if scan.Peek(rest, end) != '"' {
		return false
	}
	at := decimalStart(rest, end)
	if !scan.Has(rest, at-len(oddsLabel), oddsLabel) {
		return false
	}
	form := d.shared.outcomes.get(rest[:at-len(oddsLabel)])
	if form == nil {
		return false
	}
	d.changes.outcomes = append(d.changes.outcomes, outcome{form: *form, odds: d.shared.word(rest[at:end])})
	c.At += end + len(`"}`)
	return true
}
