package engine

import (
	"bytes"
	"strconv"
)

const fixturePrefix = "fx-"

// FixtureID is the id of a slot's fixture.
func FixtureID(slot, generation int) string {
	return fixturePrefix + strconv.Itoa(slot) + "-" + strconv.Itoa(generation)
}

// ParseFixtureID undoes FixtureID without allocating.
func ParseFixtureID(id []byte) (slot, generation int, ok bool) {
	rest, ours := bytes.CutPrefix(id, []byte(fixturePrefix))
	first, second, _ := bytes.Cut(rest, []byte("-"))
	slot, generation = parseCount(first), parseCount(second)
	if !ours || slot < 0 || generation < 0 {
		return 0, 0, false
	}
	return slot, generation, true
}

// parseCount reads digits as strconv.Itoa writes them, and gives -1 for anything else.
func parseCount(digits []byte) (count int) {
	const mostDigits = 18
	if len(digits) == 0 || len(digits) > mostDigits || len(digits) > 1 && digits[0] == '0' {
		return -1
	}
	for _, digit := range digits {
		if digit < '0' || digit > '9' {
			return -1
		}
		count = count*10 + int(digit-'0')
	}
	return count
}
