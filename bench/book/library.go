package book

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/bytedance/sonic"

	"github.com/tickstorm/tickstorm/synth/openbook"
	"github.com/tickstorm/tickstorm/synth/openbook/scan"
)

// library is the ordinary route: a JSON library unmarshals each message into structs.
type library struct {
	unmarshal func(data []byte, into any) error
	tick      openbook.Envelope[*oddsStruct]
	odds      oddsStruct
	changes   nullable    // of a message that is not about odds
	text      []byte      // behind the header's bytes
	cursor    scan.Cursor // over a nullable; a local one would escape to the heap
	misfit    nullable    // of the wrong type
}

// nullable is a member left as it is spelled, because Merge Patch tells null from absent and a
// plain field does not.
type nullable = sonic.NoCopyRawMessage

type oddsStruct struct {
	Markets []marketStruct `json:"markets"`
}

type marketStruct struct {
	openbook.MarketID
	Provenance string          `json:"provenance"`
	Status     nullable        `json:"status"`
	IsMain     nullable        `json:"isMain"`
	Limit      nullable        `json:"limit"`
	Outcomes   []outcomeStruct `json:"outcomes"`
}

type outcomeStruct struct {
	OutcomeID
	Line   nullable `json:"line"`
	Odds   nullable `json:"odds"`
	Active nullable `json:"active"`
}

// noSequence is left in place by an envelope without a sequence.
const noSequence = math.MaxUint64

func (l *library) decode(d *Decoder, payload []byte) error {
	// The libraries reuse the elements of a slice without emptying them.
	for i := range l.odds.Markets {
		market := &l.odds.Markets[i]
		clear(market.Outcomes)
		*market = marketStruct{Outcomes: market.Outcomes[:0]}
	}
	l.odds.Markets = l.odds.Markets[:0]
	l.tick = openbook.Envelope[*oddsStruct]{Sequence: noSequence, Changes: &l.odds}
	err := l.unmarshal(payload, &l.tick)
	if err != nil {
		l.odds.Markets = nil
	}
	if err == nil && l.tick.Object == openbook.ObjectOdds && len(l.odds.Markets) > 0 {
		return readEnvelope(l, &l.tick, &d.envelope, true)
	}
	other := openbook.Envelope[nullable]{Sequence: noSequence}
	if err := l.unmarshal(payload, &other); err != nil {
		return err
	}
	if err != nil && other.Object == openbook.ObjectOdds {
		return err
	}
	l.changes = other.Changes
	return readEnvelope(l, &other, &d.envelope, scan.Peek(other.Changes, 0) == '{')
}

func readEnvelope[C any](l *library, from *openbook.Envelope[C], e *envelope, withChanges bool) error {
	*e = envelope{scope: from.Object.Scope(), Header: Header{
		Object: from.Object, Action: from.Action, PublisherKey: openbook.Hash(from.Publisher),
		Sequence: from.Sequence, Counter: from.Counter, SentNs: -1, AgeNs: from.AgeNs,
		HasDigest: from.Digest != "", Last: from.Last, Conflated: from.Conflated,
	}}
	l.text = l.text[:0]
	e.Run, e.Publisher, e.Sport, e.ID = l.keep(from.Run), l.keep(from.Publisher), l.keep(from.Sport), l.keep(from.ID)
	for i, present := range [len(requiredNames)]bool{
		from.Version != "", from.Sequence != noSequence, from.DatePublished != "", from.Publisher != "",
		from.Object != "", from.Action != "", from.Sport != "", withChanges,
	} {
		if present {
			e.seen |= 1 << i
		}
	}
	due, dueErr := time.Parse(time.RFC3339, from.DatePublished)
	e.DueUnixNs = due.UnixNano()
	var sentErr, digestErr error
	if from.Sent != "" {
		e.SentNs, sentErr = strconv.ParseInt(from.Sent, 16, 64)
	}
	if e.HasDigest {
		e.Digest, digestErr = strconv.ParseUint(from.Digest, 16, 64)
	}
	return cmp.Or(dueErr, sentErr, digestErr)
}

func (l *library) keep(text string) []byte {
	if text == "" {
		return nil
	}
	l.text = append(l.text, text...)
	return l.text[len(l.text)-len(text):]
}

func (l *library) readChanges(d *Decoder, object openbook.Object) error {
	switch object {
	case openbook.ObjectOdds:
		for i := range l.odds.Markets {
			if err := d.addMarket(&l.odds.Markets[i], true); err != nil {
				return err
			}
		}
		return nil
	case openbook.ObjectMarket:
		var market struct {
			marketStruct
			Listed nullable `json:"outcomes"`
		}
		err := l.unmarshal(l.changes, &market)
		if err == nil && market.Listed != nil {
			err = l.unmarshal(market.Listed, &market.Outcomes)
		}
		if err != nil {
			return err
		}
		return d.addMarket(&market.marketStruct, market.Listed != nil)
	default:
		// The libraries pass over a raw member less strictly than Merge Patch reads it.
		c := scan.Start(l.changes)
		d.changes.document = c.Skip()
		return c.End()
	}
}

func (d *Decoder) addMarket(from *marketStruct, hasOutcomes bool) error {
	l := d.library
	l.misfit = nil
	d.market = d.market[:0].text("marketType", from.MarketType).text("segment", from.Segment).text("line", from.Line).
		text("basis", from.Basis).text("source", from.Source).text("provenance", from.Provenance)
	change := marketChange{
		form:   d.shared.marketForm(d.market),
		status: readNullable(l, from.Status, d.readWord), limit: readNullable(l, from.Limit, d.readLimit),
		isMain: readNullable(l, from.IsMain, readFlag), hasOutcomes: hasOutcomes,
		from: len(d.changes.outcomes), to: len(d.changes.outcomes) + len(from.Outcomes),
	}
	change.key = change.form.key
	for i := range from.Outcomes {
		row := &from.Outcomes[i]
		d.outcome = d.outcome[:0].text("side", row.Side).text("participant", row.Participant).text("player", row.Player).
			text("halfTime", row.HalfTime).text("fullTime", row.FullTime).
			number("homeTotal", row.HomeTotal).number("awayTotal", row.AwayTotal).number("atLeast", row.AtLeast)
		line := readNullable(l, row.Line, d.readWord)
		if line != nil {
			d.outcome = scan.Quote(d.outcome.label("line"), line.text)
		}
		d.changes.outcomes = append(d.changes.outcomes, outcome{
			form: d.shared.outcomeForm(d.outcome, line != nil),
			odds: readNullable(l, row.Odds, d.readWord), active: readNullable(l, row.Active, readFlag),
		})
	}
	d.changes.markets = append(d.changes.markets, change)
	if l.misfit != nil {
		return fmt.Errorf("a market holds %.40s where that type does not belong", l.misfit)
	}
	return nil
}

func readNullable[V any](l *library, member nullable, read func(*scan.Cursor) V) (value V) {
	if member != nil {
		l.cursor = scan.Start(member)
		if value = read(&l.cursor); l.cursor.End() != nil {
			l.misfit = member
		}
	}
	return value
}

func (s spelling) label(name string) spelling {
	return append(append(append(s.next(), '"'), name...), `":`...)
}

func (s spelling) text(name, value string) spelling {
	if value == "" {
		return s
	}
	return scan.Quote(s.label(name), value)
}

func (s spelling) number(name string, value json.Number) spelling {
	if value == "" {
		return s
	}
	return append(s.label(name), value...)
}
