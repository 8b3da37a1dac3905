package openbook

import (
	"math/bits"

	"github.com/zeebo/xxh3"
)

// A fixture's digest is the wrapping sum of its cells, so each side keeps it up to date by
// subtracting a cell and adding its successor, in any order:
//
//   - a MarketCell for every market
//   - a PriceCell for every outcome of every market
//   - a FactCell for each of these, where present:
//     ("fixture", "", eventStatus), ("score", "", eventStatus), ("clock", "", elapsed),
//     ("segment", segment, status), (unit, participant, total), and for every row of every
//     grade (gradeId, its index from 0, result)
//
// Values are hashed as they are spelled on the wire, without quotes. An absent or null value is
// the empty string.

// Hash hashes one value.
func Hash(text string) uint64 { return xxh3.HashString(text) }

// MarketKey is a market's identity within its fixture.
func MarketKey(source, marketType, segment, line, basis string) uint64 {
	return hashAll(source, marketType, segment, line, basis)
}

// OutcomeIdentity tells the rows of one market apart.
type OutcomeIdentity struct {
	Side, Participant, Player, HomeTotal, AwayTotal, HalfTime, FullTime, AtLeast string
	// Line is part of the identity on market:winning-margin alone, and empty elsewhere.
	Line string
}

// Key hashes the identity.
func (o *OutcomeIdentity) Key() uint64 {
	return hashAll(o.Side, o.Participant, o.Player, o.HomeTotal, o.AwayTotal, o.HalfTime, o.FullTime, o.AtLeast, o.Line)
}

// MarketCell covers a market's status and the amount of its limit, each given as its Hash.
func MarketCell(marketKey, status, limit uint64) uint64 {
	return mix(mix(marketKey, status), limit)
}

// PriceCell covers an outcome's odds, given as their Hash, and whether it has "active": false.
func PriceCell(marketKey, outcomeKey, odds uint64, inactive bool) uint64 {
	if inactive {
		odds = ^odds
	}
	return mix(marketKey+outcomeKey, odds)
}

// FactCell covers one fact of a fixture's documents.
func FactCell(kind, subject, value string) uint64 { return hashAll(kind, subject, value) }

func hashAll(values ...string) (sum uint64) {
	for _, value := range values {
		sum = mix(sum, Hash(value))
	}
	return sum
}

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xd1b54a32d192ed03)
	return high ^ low
}
