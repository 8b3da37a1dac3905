package audience

import (
	"maps"

	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// Count is a number of messages, and of those among them that close a fixture.
type Count struct {
	Messages int64 `json:"m,omitempty"`
	Lasts    int64 `json:"l,omitempty"`
}

// Add adds another count.
func (c *Count) Add(other Count) {
	c.Messages += other.Messages
	c.Lasts += other.Lasts
}

// Tally is what some publishers have numbered so far, probes aside, as plain data.
type Tally struct {
	All    Count   `json:"all"`
	Groups []Count `json:"groups"` // what passed each group's filters; unused for the whole feed
	// Slots is kept only when somebody follows fixtures.
	Slots     map[int]*Slot  `json:"slots,omitempty"`
	Sequences map[int]uint64 `json:"sequences"` // the latest, by publisher
}

// Slot is what has been published about the fixtures of one slot.
type Slot struct {
	Count
	Generation int `json:"g,omitempty"`
}

// NewTally makes an empty tally for a scenario.
func NewTally(s *scenarios.Scenario) Tally {
	return Tally{Groups: make([]Count, len(s.Subscribers)), Slots: map[int]*Slot{}, Sequences: map[int]uint64{}}
}

// Merge adds the tally of other publishers.
func (t *Tally) Merge(other *Tally) {
	t.All.Add(other.All)
	for group, count := range other.Groups {
		t.Groups[group].Add(count)
	}
	for index, slot := range other.Slots {
		copied := *slot
		t.Slots[index] = &copied
	}
	for publisher, sequence := range other.Sequences {
		t.Sequences[publisher] = sequence
	}
}

// ChangedSince drops the slots that an earlier tally already has right. Workers exchange their
// tallies hundreds of times while a large feed opens, and each time few slots have changed.
func (t *Tally) ChangedSince(earlier *Tally) *Tally {
	maps.DeleteFunc(t.Slots, func(index int, slot *Slot) bool {
		known := earlier.Slots[index]
		return known != nil && *known == *slot
	})
	return t
}

// OnlySlots is an empty tally that takes over this one's slots, ready to Merge what has changed.
func (t *Tally) OnlySlots() Tally {
	return Tally{Groups: make([]Count, len(t.Groups)), Slots: t.Slots, Sequences: map[int]uint64{}}
}

// Expected is what a subscriber with this interest should have received.
func (t *Tally) Expected(interest *Interest) Count {
	if interest.whole {
		return t.All
	}
	expected := t.Groups[interest.group]
	for i := range interest.follows { // reading only the slot, which never changes, needs no lock
		if slot := t.Slots[interest.follows[i].slot]; slot != nil {
			expected.Add(slot.Count)
		}
	}
	return expected
}

// CatchUp moves a follower on to the fixtures that are live in this tally.
func (t *Tally) CatchUp(interest *Interest) {
	for _, f := range interest.follows {
		if slot := t.Slots[f.slot]; slot != nil {
			interest.MoveOn(f.slot, slot.Generation)
		}
	}
}

// Counter keeps a Tally as messages are published. Its cost does not grow with the number of
// subscribers.
type Counter struct {
	Tally
	filtered []filteredGroup
	followed bool
}

type filteredGroup struct {
	index   int
	filters []string
	follows bool
}

// NewCounter makes a counter for a scenario's groups.
func NewCounter(s *scenarios.Scenario) *Counter {
	counter := &Counter{Tally: NewTally(s)}
	for index, spec := range s.Subscribers {
		if filters := groupFilters(spec); !isWhole(filters) {
			counter.filtered = append(counter.filtered, filteredGroup{index, filters, spec.Follow > 0})
			counter.followed = counter.followed || spec.Follow > 0
		}
	}
	return counter
}

// Count adds one message.
func (c *Counter) Count(message *synth.Message) {
	one := Count{Messages: 1}
	if message.Last {
		one.Lasts = 1
	}
	c.All.Add(one)
	for i := range c.filtered {
		group := &c.filtered[i]
		if group.follows && message.Object == openbook.ObjectPublisher || !group.follows && matchesAny(group.filters, message.Topic) {
			c.Groups[group.index].Add(one)
		}
	}
	if !c.followed || message.Slot < 0 {
		return
	}
	slot := c.Slots[message.Slot]
	if slot == nil {
		slot = &Slot{}
		c.Slots[message.Slot] = slot
	}
	slot.Add(one)
	if message.Object == openbook.ObjectFixture {
		_, generation, _ := synth.ParseFixtureID(message.Key)
		slot.Generation = max(slot.Generation, generation)
	}
}

// Narrowed is a view of the tally with only some of its slots.
func (t *Tally) Narrowed(slots []int) *Tally {
	narrowed := *t
	narrowed.Slots = map[int]*Slot{}
	for _, index := range slots {
		if slot := t.Slots[index]; slot != nil {
			narrowed.Slots[index] = slot
		}
	}
	return &narrowed
}
