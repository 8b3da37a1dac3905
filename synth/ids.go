package synth

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/tickstorm/tickstorm/synth/internal/engine"
)

var validPublisherID = regexp.MustCompile(`^[a-z0-9-]{1,128}$`)

// PublisherID fills in an Options.PublisherID for a publisher counted from 0.
func PublisherID(template string, publisher int) string {
	return strings.ReplaceAll(cmp.Or(template, "tickstorm-{n}"), "{n}", strconv.Itoa(publisher+1))
}

// FixtureID is the id of a simulated fixture. Generations count from 0 in each slot, so a
// subscriber can name a fixture before it exists.
func FixtureID(slot, generation int) string { return engine.FixtureID(slot, generation) }

// ParseFixtureID undoes FixtureID, and reports whether that could have made the id.
func ParseFixtureID(id []byte) (slot, generation int, ok bool) { return engine.ParseFixtureID(id) }
