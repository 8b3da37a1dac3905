package audience

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

var publisherIDs = []string{"tickstorm-1", "tickstorm-2"}

func scenario(t *testing.T, source string) *scenarios.Scenario {
	t.Helper()
	s, err := scenarios.Parse("test.yaml", []byte("publishers: 2\nsources: 1\n"+source))
	if err == nil {
		err = s.Resolve()
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// member subscribes as a broker's client would, and counts what its filters let through.
type member struct {
	Interest
	subscribed []string
	received   Count
}

func (m *member) offer(t *testing.T, message *synth.Message) {
	t.Helper()
	var fixtureID []byte
	if message.Slot >= 0 {
		fixtureID = message.Key
	}
	matches := 0
	for _, filter := range m.subscribed {
		if openbook.Matches(filter, message.Topic) {
			matches++
		}
	}
	if matches > 1 || m.Wants(message.Topic, fixtureID) != (matches == 1) {
		t.Fatalf("%s matches %d of %q, and Wants disagrees or a broker may send it twice", message.Topic, matches, m.subscribed)
	}
	if matches == 0 {
		return
	}
	if m.received.Messages++; message.Last {
		m.received.Lasts++
	}
	if slot, generation, ok := synth.ParseFixtureID(fixtureID); ok {
		add, remove := m.MoveOn(slot, generation)
		m.subscribed = append(slices.DeleteFunc(m.subscribed, func(filter string) bool { return slices.Contains(remove, filter) }), add...)
	}
}

func TestExpectedIsWhatTheFiltersLetThrough(t *testing.T) {
	s := scenario(t, `
fixtures: 4
sports: [soccer, horse-racing]
rate: 1000
duration: 40s
subscribers:
  - {}
  - {count: 5, follow: 2}
  - {filters: ["openbook/v1/+/soccer/fixture/+/odds/change", "openbook/v1/+/soccer/#"]}
  - {filters: ["openbook/v1/+/+/fixture/+/odds/change"]}
`)
	var members []*member
	for group, spec := range s.Subscribers {
		for index := range spec.Count {
			interest := Interests(s, group, publisherIDs)(index)
			members = append(members, &member{Interest: interest, subscribed: interest.Filters()})
		}
	}
	total := NewTally(s)
	for publisher := range publisherIDs {
		feed, err := synth.NewFeed(s, publisher, synth.Options{})
		if err != nil {
			t.Fatal(err)
		}
		counter := NewCounter(s)
		for message := feed.Next(); message != nil; message = feed.Next() {
			feed.Append(nil, 0)
			counter.Count(message)
			for _, m := range members {
				m.offer(t, message)
			}
		}
		var sent Tally
		if encoded, err := json.Marshal(counter.Tally); err != nil || json.Unmarshal(encoded, &sent) != nil {
			t.Fatalf("%s: %v", encoded, err)
		}
		total.Merge(&sent)
	}
	if total.Slots[1].Generation < 2 {
		t.Errorf("the feed is too short for a follower to move on: %+v", total.Slots[1])
	}
	for index, m := range members {
		if expected := total.Expected(&m.Interest); expected != m.received || expected.Messages == 0 {
			t.Errorf("member %d expects %+v and received %+v", index, expected, m.received)
		}
	}
}

func TestFollowersPreferPopularSlotsAndAlwaysTheSameOnes(t *testing.T) {
	s := scenario(t, "fixtures: 100\nsubscribers: [{count: 2000, follow: 3}]")
	var followers [100]int
	for index := range 2000 {
		interest, again := Interests(s, 0, publisherIDs)(index), Interests(s, 0, publisherIDs)(index)
		slots := interest.Slots()
		if !slices.Equal(slots, again.Slots()) || len(slices.Compact(slices.Clone(slots))) != 3 {
			t.Fatalf("member %d follows %v, and then %v", index, slots, again.Slots())
		}
		for _, slot := range slots {
			followers[slot]++
		}
	}
	if followers[0] < 4*followers[10] || followers[10] < 4*followers[99] || followers[99] == 0 {
		t.Errorf("followers by slot: %v", followers)
	}
}

func TestMovingOnKeepsTheSubscriptionEqualToTheFilters(t *testing.T) {
	interest := Interests(scenario(t, "fixtures: 1\nsubscribers: [{follow: 1}]"), 0, publisherIDs)(0)
	subscribed := interest.Filters()
	for _, generation := range []int{0, 1, 2, 1, 4, 7, 20} {
		add, remove := interest.MoveOn(0, generation)
		subscribed = append(slices.DeleteFunc(subscribed, func(filter string) bool { return slices.Contains(remove, filter) }), add...)
		if !slices.Equal(subscribed, interest.Filters()) {
			t.Fatalf("at fixture %d it has %q, want %q", generation, subscribed, interest.Filters())
		}
	}
}

func TestOnlyFiltersThatTakeWholeFixturesRebuildABook(t *testing.T) {
	for filter, want := range map[string]bool{
		"openbook/v1/#":                         true,
		"openbook/v1/+/soccer/#":                true,
		"openbook/v1/+/+/fixture/fx-0-0/+/+":    true,
		"openbook/v1/+/+/fixture/+/odds/change": false,
		"openbook/v1/+/+/+/+/odds/#":            false,
		"openbook/v1/+/+/fixture/+/+/update":    false,
	} {
		interest := Interests(scenario(t, `subscribers: [{filters: ["`+filter+`"]}]`), 0, publisherIDs)(0)
		if interest.WholeFixtures() != want {
			t.Errorf("%s: want %v", filter, want)
		}
	}
}

func TestChangesAloneBringATallyUpToDate(t *testing.T) {
	slot := func(messages int64) *Slot { return &Slot{Count: Count{Messages: messages}} }
	known := Tally{All: Count{Messages: 3}, Slots: map[int]*Slot{0: slot(1), 1: slot(2)}}
	changes := (&Tally{All: Count{Messages: 9}, Slots: map[int]*Slot{0: slot(1), 1: slot(5), 2: slot(3)}}).ChangedSince(&known)
	if _, resent := changes.Slots[0]; resent {
		t.Error("an unchanged slot is sent again")
	}
	known = known.OnlySlots()
	known.Merge(changes)
	if got := known.Expected(&Interest{whole: true}).Messages; got != 9 || *known.Slots[0] != *slot(1) || *known.Slots[1] != *slot(5) || *known.Slots[2] != *slot(3) {
		t.Errorf("%d messages, by slot %v", got, known.Slots)
	}
}
