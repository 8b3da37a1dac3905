package openbook

import "cmp"

// MarketID is a market's identity within its fixture.
type MarketID struct {
	MarketType string `json:"marketType"`
	Segment    string `json:"segment,omitempty"`
	Line       string `json:"line,omitempty"`
	Basis      string `json:"basis,omitempty"`
	Source     string `json:"source"`
}

// Key is the identity's MarketKey.
func (m *MarketID) Key() uint64 {
	return MarketKey(m.Source, m.MarketType, m.Segment, m.Line, m.Basis)
}

// Compare orders identities by source, type, segment, line and basis, each as text.
func (m *MarketID) Compare(other *MarketID) int {
	return cmp.Or(
		cmp.Compare(m.Source, other.Source), cmp.Compare(m.MarketType, other.MarketType),
		cmp.Compare(m.Segment, other.Segment), cmp.Compare(m.Line, other.Line), cmp.Compare(m.Basis, other.Basis))
}

// Market is one source's market. With only some members set, it is a patch or an entry of an
// OddsChange.
type Market struct {
	MarketID
	Provenance string    `json:"provenance,omitempty"`
	Status     string    `json:"status,omitempty"`
	Fixture    string    `json:"fixture,omitempty"`
	IsMain     bool      `json:"isMain,omitempty"`
	Limit      *Money    `json:"limit,omitempty"`
	Outcomes   []Outcome `json:"outcomes,omitempty"`
}

// Money is an amount in the publisher's base currency.
type Money struct {
	Amount string `json:"amount"`
}

// Row is what tells one outcome of a market from the others.
type Row struct {
	Side        string `json:"side"`
	Participant string `json:"participant,omitempty"`
	Player      string `json:"player,omitempty"`
	HomeTotal   *int   `json:"homeTotal,omitempty"`
	AwayTotal   *int   `json:"awayTotal,omitempty"`
	HalfTime    string `json:"halfTime,omitempty"`
	FullTime    string `json:"fullTime,omitempty"`
	AtLeast     *int   `json:"atLeast,omitempty"`
	Line        string `json:"line,omitempty"`
}

// Outcome is a row and its odds, which are nil once withdrawn.
type Outcome struct {
	Row
	Odds *string `json:"odds"`
}

// OddsChange holds the markets and outcomes of one fixture that have moved.
type OddsChange struct {
	Markets []Market `json:"markets"`
}

// Grade settles one market. With only its id set, it is the changes of a delete.
type Grade struct {
	GradeID    string `json:"gradeId"`
	Supersedes string `json:"supersedes,omitempty"`
	Fixture    string `json:"fixture,omitempty"`
	*MarketID
	BasedOn  uint64      `json:"basedOn,omitempty"`
	Outcomes []GradedRow `json:"outcomes,omitempty"`
}

// GradedRow is a row and its result.
type GradedRow struct {
	Row
	Result string `json:"result"`
}
