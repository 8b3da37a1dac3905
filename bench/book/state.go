package book

import (
	"cmp"
	"slices"

	"github.com/tickstorm/tickstorm/synth/openbook"
)

// State is what is known of one stream: a fixture, or a publisher's entities, or its own record.
// The zero value is empty and ready to use.
type State struct {
	sum       uint64 // the cells of markets and outcomes
	markets   table[market]
	documents table[document]
	deleted   bool // sum is the whole digest of a fixture that is gone
}

type market struct {
	form          *marketForm
	status, limit *word
	outcomes      []outcome
	isMain        flag
}

type outcome struct {
	form   *outcomeForm
	odds   *word
	tag    uint32 // in a State, the end of its key, so that a search need not visit each form
	active flag
}

// Digest gives a fixture's digest, as package openbook defines it. After a fixture/delete, and
// until the next change, it is the digest of what was deleted.
func (s *State) Digest() uint64 {
	sum := s.sum
	for doc := range s.documents.all() {
		sum += doc.cells()
	}
	return sum
}

// unshare gives a copy of a State its own memory.
func (s *State) unshare() {
	s.markets.slots, s.documents.slots = slices.Clone(s.markets.slots), slices.Clone(s.documents.slots)
	for m := range s.markets.all() {
		m.outcomes = slices.Clone(m.outcomes)
	}
	for doc := range s.documents.all() {
		doc.body = slices.Clone(doc.body)
	}
}

func (m *market) cell() uint64 {
	return openbook.MarketCell(m.form.key, m.status.hash, m.limit.hash)
}

func (o *outcome) cell(market *marketForm) uint64 {
	return openbook.PriceCell(market.key, o.form.keyIn(market), o.odds.hash, o.active == flagFalse)
}

func (s *State) applyMarkets(header *Header, changes *changes) {
	replaces, deletes := header.isWhole(), header.Action == openbook.Delete
	// Only odds messages list a part of a market's outcomes.
	partial := header.Object == openbook.ObjectOdds && !replaces
	for i := range changes.markets {
		change := &changes.markets[i]
		m := s.markets.get(change.key)
		if m != nil && (replaces || deletes) {
			s.setOutcomes(m, nil)
			s.sum -= m.cell()
			s.markets.remove(change.key)
			m = nil
		}
		if deletes {
			continue
		}
		if m == nil {
			m = s.markets.put(change.key)
			*m = market{form: change.form, status: nothing, limit: nothing}
			s.sum += m.cell()
		}
		s.mergeMarket(m, change)
		if outcomes := changes.outcomes[change.from:change.to]; partial {
			s.mergeOutcomes(m, outcomes)
		} else if change.hasOutcomes {
			s.setOutcomes(m, outcomes)
		}
	}
}

func (s *State) mergeMarket(m *market, change *marketChange) {
	if m.form != change.form && change.form.provenance != "" {
		m.form = change.form
	}
	if change.isMain != flagAbsent {
		m.isMain = change.isMain
	}
	status, limit := cmp.Or(change.status, m.status), cmp.Or(change.limit, m.limit)
	if status != m.status || limit != m.limit {
		s.sum -= m.cell()
		m.status, m.limit = status, limit
		s.sum += m.cell()
	}
}

func (s *State) setOutcomes(m *market, outcomes []outcome) {
	for i := range m.outcomes {
		s.sum -= m.outcomes[i].cell(m.form)
	}
	m.outcomes = append(m.outcomes[:0], outcomes...)
	for i := range m.outcomes {
		added := &m.outcomes[i]
		added.odds, added.tag = cmp.Or(added.odds, nothing), uint32(added.form.keyIn(m.form))
		s.sum += added.cell(m.form)
	}
}

func (s *State) mergeOutcomes(m *market, changes []outcome) {
	at := -1
	for i := range changes {
		change := &changes[i]
		if at = m.find(change.form, at+1); at < 0 {
			at = len(m.outcomes)
			m.outcomes = append(m.outcomes, outcome{form: change.form, odds: nothing, tag: uint32(change.form.keyIn(m.form))})
		} else {
			s.sum -= m.outcomes[at].cell(m.form)
		}
		o := &m.outcomes[at]
		if change.form.hasLine {
			o.form = change.form
		}
		o.odds, o.active = cmp.Or(change.odds, o.odds), cmp.Or(change.active, o.active)
		s.sum += o.cell(m.form)
	}
}

// find gives an outcome's index, or -1. It searches round from a guess, since publishers tend to
// list outcomes in one order.
func (m *market) find(form *outcomeForm, guess int) int {
	key := form.keyIn(m.form)
	for range m.outcomes {
		if guess >= len(m.outcomes) {
			guess = 0
		}
		if o := &m.outcomes[guess]; o.tag == uint32(key) && o.form.keyIn(m.form) == key {
			return guess
		}
		guess++
	}
	return -1
}
