package book

import (
	"encoding/json"

	"github.com/zeebo/xxh3"

	"github.com/tickstorm/tickstorm/synth/openbook"
)

// The types here never change once made, so every State of a Decoder points to the same ones.

// word is a value that recurs, such as a price or a status.
type word struct {
	text string
	hash uint64
}

// nothing is the value of a member that is absent or null.
var nothing = &word{hash: openbook.Hash("")}

// marketForm is the members of a market that do not move.
type marketForm struct {
	key            uint64
	linesTellApart bool // an outcome's line is part of its identity
	named          bool // it has a source and a type
	provenance     string
	id             openbook.MarketID
}

// outcomeForm is the members of an outcome besides odds and active.
type outcomeForm struct {
	key, keyWithLine uint64
	named            bool // it has a side
	hasLine          bool // null included
	id               OutcomeID
}

func (f *outcomeForm) keyIn(market *marketForm) uint64 {
	if market.linesTellApart {
		return f.keyWithLine
	}
	return f.key
}

// interner hands out the shared values.
type interner struct {
	words    cache[*word]
	markets  cache[*marketForm]
	outcomes cache[*outcomeForm]
}

func (n *interner) word(text []byte) *word {
	if known := n.words.get(text); known != nil {
		return *known
	}
	return *n.words.put(text, &word{text: string(text), hash: xxh3.Hash(text)})
}

func (n *interner) marketForm(members spelling) *marketForm {
	if known := n.markets.get(members); known != nil {
		return *known
	}
	var market Market
	members.decode(&market)
	return *n.markets.put(members, &marketForm{
		key:            market.Key(),
		linesTellApart: market.MarketType == winningMargin,
		named:          market.Source != "" && market.MarketType != "",
		provenance:     market.Provenance,
		id:             market.MarketID,
	})
}

func (n *interner) outcomeForm(members spelling, hasLine bool) *outcomeForm {
	if known := n.outcomes.get(members); known != nil {
		return *known
	}
	var id OutcomeID
	members.decode(&id)
	return *n.outcomes.put(members, &outcomeForm{key: id.key(false), keyWithLine: id.key(true), named: id.Side != "", hasLine: hasLine, id: id})
}

// spelling is a form's members as the publisher wrote them: a JSON object that lacks its closing
// brace, or nothing.
type spelling []byte

// next starts another member.
func (s spelling) next() spelling {
	if len(s) == 0 {
		return append(s, '{')
	}
	return append(s, ',')
}

// decode fills in the members. Each one's type was checked as it was added, so only an empty
// spelling fails, and that has nothing to fill in.
func (s spelling) decode(into any) { _ = json.Unmarshal(append(s, '}'), into) }
