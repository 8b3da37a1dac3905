package engine

import (
	"github.com/tickstorm/tickstorm/synth/internal/ladder"
	"github.com/tickstorm/tickstorm/synth/internal/source"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// outbox queues the messages of one step, and encodes the current one.
type outbox struct {
	queue   []queued
	taken   int
	current *queued
	// entries and prices hold the contents of the queue's odds changes.
	entries []entry
	prices  []price

	json       source.JSON
	oddsChange openbook.OddsChange
	outcomes   []openbook.Outcome
}

// queued is a message that waits its turn.
type queued struct {
	source.Item
	// document is the changes, or nil for an odds change, which is the entries from first to end.
	document   any
	first, end int
	// A message has no sequence until it leaves, so those that cite it share a place to find it.
	record, cite *uint64
}

// entry is a market in an odds change, with its prices from first to end.
type entry struct {
	market     *marketWire
	first, end int32
	status     status // absent if it has not changed
}

type price struct {
	row  *rowWire
	rung ladder.Rung
}

// push queues a message. The pointer is valid until the next push.
func (o *outbox) push(route *source.Route) *queued {
	o.queue = append(o.queue, queued{})
	q := &o.queue[len(o.queue)-1]
	q.Route = route
	return q
}

func (o *outbox) isEmpty() bool { return o.taken == len(o.queue) }

// keptPerFixture bounds the queue that is kept between steps. Opening one fixture queues hundreds of
// documents, which thousands of small publishers cannot each hold on to.
const keptPerFixture = 16

func (o *outbox) reset(fixtures int) {
	if cap(o.queue) > keptPerFixture*fixtures {
		o.queue = nil
	}
	o.queue, o.entries, o.prices, o.taken = o.queue[:0], o.entries[:0], o.prices[:0], 0
}

// recordSequence notes the sequence that the feed gave to the current message.
func (o *outbox) recordSequence() {
	if q := o.current; q != nil && q.record != nil {
		*q.record = q.Sequence
	}
	o.current = nil
}

func (o *outbox) pop() *source.Item {
	q := &o.queue[o.taken]
	o.current = q
	o.taken++
	if q.cite != nil {
		if grade, ok := q.document.(*openbook.Grade); ok {
			grade.BasedOn = *q.cite
		} else {
			q.Notes.References = []uint64{*q.cite}
		}
	}
	return &q.Item
}

// AppendChanges implements source.Source.
func (o *outbox) AppendChanges(dst []byte) []byte {
	q := o.current
	if q.document != nil {
		return o.json.Append(dst, q.document)
	}
	// Every fragment ends in a comma, and the last of each list is overwritten.
	dst = append(dst, `{"markets":[`...)
	for _, entry := range o.entries[q.first:q.end] {
		dst = append(dst, entry.market.head...)
		if entry.status != absent {
			dst = append(append(append(dst, `,"status":"`...), statusNames[entry.status]...), '"')
		}
		dst = append(dst, `,"outcomes":[`...)
		for _, price := range o.prices[entry.first:entry.end] {
			dst = appendOdds(append(dst, price.row.head...), price.rung)
		}
		dst = append(dst[:len(dst)-1], "]},"...)
	}
	return append(dst[:len(dst)-1], "]}"...)
}

// Changes implements source.Source.
func (o *outbox) Changes() any {
	q := o.current
	if q.document != nil {
		return q.document
	}
	o.oddsChange.Markets, o.outcomes = o.oddsChange.Markets[:0], o.outcomes[:0]
	for _, entry := range o.entries[q.first:q.end] {
		first := len(o.outcomes)
		for _, price := range o.prices[entry.first:entry.end] {
			o.outcomes = append(o.outcomes, price.row.outcome(price.rung))
		}
		o.oddsChange.Markets = append(o.oddsChange.Markets, entry.market.entry(entry.status, o.outcomes[first:]))
	}
	return &o.oddsChange
}
