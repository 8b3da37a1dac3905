package book

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tickstorm/tickstorm/synth/openbook"
)

const winningMargin = "market:winning-margin"

// Market is a copy of a market. Unlike openbook.Market, which is what tickstorm sends, it has room
// for all that the standard allows. It marshals to an OpenBook market, less the fixture's id.
type Market struct {
	openbook.MarketID
	Provenance string         `json:"provenance,omitempty"`
	Status     string         `json:"status,omitempty"`
	IsMain     *bool          `json:"isMain,omitempty"`
	Limit      openbook.Money `json:"limit,omitzero"`
	Outcomes   []Outcome      `json:"outcomes"`
}

// OutcomeID tells a market's outcomes apart. Line counts only on market:winning-margin.
type OutcomeID struct {
	Side        string      `json:"side"`
	Participant string      `json:"participant,omitempty"`
	Player      string      `json:"player,omitempty"`
	HomeTotal   json.Number `json:"homeTotal,omitempty"`
	AwayTotal   json.Number `json:"awayTotal,omitempty"`
	HalfTime    string      `json:"halfTime,omitempty"`
	FullTime    string      `json:"fullTime,omitempty"`
	AtLeast     json.Number `json:"atLeast,omitempty"`
	Line        string      `json:"line,omitempty"`
}

// Outcome is one row of a market.
type Outcome struct {
	OutcomeID
	Odds   string `json:"odds,omitempty"` // empty when there is no price
	Active *bool  `json:"active,omitempty"`
}

// Document is a copy of any object but a market.
type Document struct {
	Object openbook.Object
	Sport  string
	ID     string // an entity's id or a grade's gradeId; empty for an object that a stream has one of
	JSON   json.RawMessage
}

func (id *OutcomeID) key(withLine bool) uint64 {
	identity := openbook.OutcomeIdentity{
		Side: id.Side, Participant: id.Participant, Player: id.Player,
		HomeTotal: string(id.HomeTotal), AwayTotal: string(id.AwayTotal),
		HalfTime: id.HalfTime, FullTime: id.FullTime, AtLeast: string(id.AtLeast),
	}
	if withLine {
		identity.Line = id.Line
	}
	return identity.Key()
}

// Markets copies a fixture's markets, sorted by source, type, segment, line and basis.
func (s *State) Markets() []Market {
	markets := make([]Market, 0, s.markets.count)
	for m := range s.markets.all() {
		outcomes := make([]Outcome, len(m.outcomes))
		for i, o := range m.outcomes {
			outcomes[i] = Outcome{OutcomeID: o.form.id, Odds: o.odds.text, Active: o.active.pointer()}
		}
		markets = append(markets, Market{
			MarketID: m.form.id, Provenance: m.form.provenance, Status: m.status.text,
			IsMain: m.isMain.pointer(), Limit: openbook.Money{Amount: m.limit.text}, Outcomes: outcomes,
		})
	}
	slices.SortFunc(markets, func(a, b Market) int { return a.Compare(&b.MarketID) })
	return markets
}

// Documents copies everything but the markets, sorted by object and id.
func (s *State) Documents() []Document {
	documents := make([]Document, 0, s.documents.count)
	for doc := range s.documents.all() {
		documents = append(documents, Document{Object: doc.object, Sport: doc.sport, ID: doc.id, JSON: bytes.Clone(doc.body)})
	}
	slices.SortFunc(documents, func(a, b Document) int {
		return cmp.Or(cmp.Compare(a.Object, b.Object), cmp.Compare(a.ID, b.ID))
	})
	return documents
}

func (f flag) pointer() *bool {
	if f < flagFalse {
		return nil
	}
	return new(f == flagTrue)
}
