package book

import (
	"encoding/json"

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
	// spelling is those members as the publisher wrote them, after an opening brace.
	spelling         string
	key, keyWithLine uint64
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
	found, fresh := n.words.find(text)
	if fresh {
		found.meaning = &word{text: found.text, hash: openbook.Hash(found.text)}
	}
	return found.meaning
}

func (n *interner) marketForm(members spelling) *marketForm {
	found, fresh := n.markets.find(members)
	if fresh {
		var market Market
		members.decode(&market)
		id := market.MarketID
		found.meaning = &marketForm{
			key:            id.Key(),
			linesTellApart: id.MarketType == winningMargin,
			named:          id.Source != "" && id.MarketType != "",
			provenance:     market.Provenance,
			id:             id,
		}
	}
	return found.meaning
}

func (n *interner) outcomeForm(members spelling, hasLine bool) *outcomeForm {
	found, fresh := n.outcomes.find(members)
	if fresh {
		form := &outcomeForm{spelling: found.text, hasLine: hasLine}
		members.decode(&form.id)
		form.key, form.keyWithLine = form.id.key(false), form.id.key(true)
		found.meaning = form
	}
	return found.meaning
}

// spelling is a JSON object that lacks its closing brace, or is empty.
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
