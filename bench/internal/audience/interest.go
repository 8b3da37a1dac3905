// Package audience works out who should receive what: each subscriber's interest in the feed, and
// the publishers' tally from which every expected count follows.
package audience

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// Interest is the part of the feed that one subscriber takes.
type Interest struct {
	group   int
	filters []string // besides the followed fixtures; shared by the group
	follows []follow
	whole   bool
}

// follow is a slot that a subscriber stays with as one fixture succeeds another.
type follow struct {
	slot, generation int
	publisher        string
}

// Interests gives a function from a member's index to its interest in the feed. The same
// scenario gives the same interests on every worker.
func Interests(s *scenarios.Scenario, group int, publisherIDs []string) func(member int) Interest {
	spec := s.Subscribers[group]
	filters := groupFilters(spec)
	return func(member int) Interest {
		interest := Interest{group: group, filters: filters, whole: isWhole(filters)}
		if spec.Follow == 0 {
			return interest
		}
		random := rand.New(rand.NewPCG(s.Seed, uint64(group)<<32|uint64(member)))
		for _, slot := range popularSlots(random, min(spec.Follow, s.Fixtures), s.Fixtures) {
			interest.follows = append(interest.follows, follow{slot: slot, publisher: publisherIDs[slot%s.Publishers]})
		}
		return interest
	}
}

// groupFilters adds the publishers' own topics.
func groupFilters(spec scenarios.Group) []string {
	if spec.Follow == 0 && len(spec.Filters) == 0 {
		return []string{openbook.WholeFeedFilter}
	}
	return Widest(append([]string{openbook.PublisherFilter}, spec.Filters...))
}

// Widest drops each filter that another covers, since brokers may deliver once for every match.
func Widest(filters []string) (kept []string) {
	for _, filter := range filters {
		if !matchesAny(kept, filter) {
			kept = append(slices.DeleteFunc(kept, func(other string) bool { return openbook.Matches(filter, other) }), filter)
		}
	}
	return kept
}

func isWhole(filters []string) bool { return matchesAny(filters, openbook.WholeFeedFilter) }

func matchesAny[T string | []byte](filters []string, topic T) bool {
	for _, filter := range filters {
		if openbook.Matches(filter, topic) {
			return true
		}
	}
	return false
}

// popularSlots draws distinct slots, slot s with a chance of about 1/(s+1).
func popularSlots(random *rand.Rand, count, slots int) []int {
	taken := make(map[int]bool, count)
	drawn := make([]int, 0, count)
	for range count {
		slot := (int(math.Pow(float64(slots+1), random.Float64())) - 1) % slots
		for taken[slot] {
			slot = (slot + 1) % slots
		}
		taken[slot] = true
		drawn = append(drawn, slot)
	}
	slices.Sort(drawn)
	return drawn
}

// Whole reports whether the subscriber takes everything.
func (i *Interest) Whole() bool { return i.whole }

// Followed is the number of slots that the subscriber follows.
func (i *Interest) Followed() int { return len(i.follows) }

// Slots lists the followed slots.
func (i *Interest) Slots() (slots []int) {
	for _, f := range i.follows {
		slots = append(slots, f.slot)
	}
	return slots
}

// WholeFixtures reports whether every fixture that the subscriber sees, it sees in full, so that
// it can rebuild the book.
func (i *Interest) WholeFixtures() bool {
	return !slices.ContainsFunc(i.filters, func(filter string) bool {
		reach := scenarios.ReachOf(filter)
		return reach.Fixtures != "" && !reach.WholeFixtures
	})
}

// Filters lists what to subscribe to now. A follower takes each slot's next fixture too, so that
// the subscription is in place a whole match before it is needed.
func (i *Interest) Filters() []string {
	filters := slices.Clone(i.filters)
	for _, f := range i.follows {
		for generation := max(f.generation-1, 0); generation <= f.generation+1; generation++ {
			filters = append(filters, f.filter(generation))
		}
	}
	return filters
}

func (f follow) filter(generation int) string {
	return openbook.FixtureFilter(f.publisher, synth.FixtureID(f.slot, generation))
}

// MoveOn tells a follower of a fixture that has begun, and returns the change to its filters.
func (i *Interest) MoveOn(slot, generation int) (add, remove []string) {
	f := i.following(slot)
	if f == nil || generation <= f.generation {
		return nil, nil
	}
	for g := max(f.generation+2, generation-1); g <= generation+1; g++ {
		add = append(add, f.filter(g))
	}
	for g := max(f.generation-1, 0); g <= min(f.generation+1, generation-2); g++ {
		remove = append(remove, f.filter(g))
	}
	f.generation = generation
	return add, remove
}

func (i *Interest) following(slot int) *follow {
	at, found := slices.BinarySearchFunc(i.follows, slot, func(f follow, slot int) int { return f.slot - slot })
	if !found {
		return nil
	}
	return &i.follows[at]
}

// Wants is the filter for transports that leave filtering to the client. fixtureID is empty
// outside a fixture's topics.
func (i *Interest) Wants(topic, fixtureID []byte) bool {
	if slot, _, ok := synth.ParseFixtureID(fixtureID); ok && i.following(slot) != nil {
		return true
	}
	return matchesAny(i.filters, topic)
}

// Matching counts the subscriber's filters that a topic passes.
func (i *Interest) Matching(topic []byte) (count int) {
	for _, filter := range i.filters {
		if openbook.Matches(filter, topic) {
			count++
		}
	}
	return count
}
