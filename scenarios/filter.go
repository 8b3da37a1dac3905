package scenarios

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const maxFilterBytes = 1024

// CheckFilter says what is wrong with an MQTT-style filter over OpenBook topics, in words that follow
// the filter itself.
func CheckFilter(filter string) error {
	if len(filter) > maxFilterBytes || strings.ContainsFunc(filter, unprintable) || strings.ContainsAny(filter, " \t\n") {
		return fmt.Errorf("must be at most %d bytes, printable and without spaces", maxFilterBytes)
	}
	levels := strings.Split(filter, "/")
	for i, level := range levels {
		switch {
		case level == "":
			return errors.New("has an empty level")
		case level == "#" && i < len(levels)-1:
			return errors.New("has # before its last level")
		case len(level) > 1 && strings.ContainsAny(level, "+#"):
			return errors.New("has a wildcard that is not a whole level")
		case i < 2 && !admits(level, []string{"openbook", "v1"}[i]):
			return errors.New("matches nothing: every topic starts with openbook/v1/")
		}
	}
	// A publisher's own topics have 5 levels, an entity's 7 and a fixture's 8.
	if depth := len(levels); depth > 9 || levels[depth-1] != "#" && !slices.Contains([]int{5, 7, 8}, depth) {
		return errors.New("matches nothing: topics have 5, 7 or 8 levels, and /# at the end takes all below")
	}
	return nil
}

func admits(level, word string) bool { return level == word || level == "+" || level == "#" }

// Reach is what a filter can pass, apart from the publishers' own topics.
type Reach struct {
	Entities bool // topics of teams, players, leagues and the like
	// Fixtures is the filter widened to every message of each fixture that it touches, or empty if
	// it touches none.
	Fixtures string
	// WholeFixtures says that it touches fixtures, and passes every message of those that it does.
	WholeFixtures bool
}

// ReachOf works out the reach of a filter that CheckFilter accepts. The topics are
// openbook/v1/publisher/sport/fixture/id/object/action and openbook/v1/publisher/sport/object/id/action.
func ReachOf(filter string) (reach Reach) {
	const kindLevel, objectLevel, entityLevels, fixtureLevels = 4, 6, 7, 8
	levels := strings.Split(filter, "/")
	open, kind := levels[len(levels)-1] == "#", levels[min(kindLevel, len(levels)-1)]
	reach.Entities = (open || len(levels) == entityLevels) && kind != "fixture"
	switch {
	case !open && len(levels) != fixtureLevels || !admits(kind, "fixture"):
	case len(levels) <= objectLevel:
		reach.Fixtures, reach.WholeFixtures = filter, true
	default:
		reach.Fixtures = strings.Join(levels[:objectLevel], "/") + "/#"
		reach.WholeFixtures = !slices.ContainsFunc(levels[objectLevel:], func(level string) bool { return level != "+" && level != "#" })
	}
	return reach
}
