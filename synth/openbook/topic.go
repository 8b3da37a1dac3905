package openbook

import "strings"

// Root starts every OpenBook topic.
const Root = "openbook/v1/"

// Filters that every subscriber group is built from.
const (
	WholeFeedFilter = Root + "#"
	PublisherFilter = Root + "+/publisher/+"
)

// Topic is an OpenBook topic taken apart.
type Topic struct {
	Publisher string
	Sport     string // empty on a publisher's own topics
	ID        string // the fixture's or the entity's; empty on a publisher's own topics
	Object    Object
	Action    Action
}

// String spells the topic.
func (t Topic) String() string {
	object, action := string(t.Object), string(t.Action)
	switch t.Object.Scope() {
	case FixtureScope:
		return Root + t.Publisher + "/" + t.Sport + "/fixture/" + t.ID + "/" + object + "/" + action
	case PublisherScope:
		return Root + t.Publisher + "/publisher/" + action
	default:
		return Root + t.Publisher + "/" + t.Sport + "/" + object + "/" + t.ID + "/" + action
	}
}

// ParseTopic takes a topic apart, and reports whether it belongs to one of the three families.
func ParseTopic(topic string) (Topic, bool) {
	rest, ok := strings.CutPrefix(topic, Root)
	var levels [6]string
	count := 0
	for more := ok; more; count++ {
		if count == len(levels) {
			return Topic{}, false
		}
		levels[count], rest, more = strings.Cut(rest, "/")
	}
	var t Topic
	switch {
	case count == 3 && levels[1] == "publisher":
		return Topic{Publisher: levels[0], Object: ObjectPublisher, Action: Action(levels[2])}, true
	case count == 5:
		t = Topic{Publisher: levels[0], Sport: levels[1], Object: Object(levels[2]), ID: levels[3], Action: Action(levels[4])}
		return t, t.Object.Scope() == EntityScope
	case count == 6 && levels[2] == "fixture":
		t = Topic{Publisher: levels[0], Sport: levels[1], ID: levels[3], Object: Object(levels[4]), Action: Action(levels[5])}
		return t, t.Object.Scope() == FixtureScope
	}
	return t, false
}

// FixtureFilter matches everything about one fixture.
func FixtureFilter(publisher, fixture string) string {
	return Root + publisher + "/+/fixture/" + fixture + "/#"
}

// Matches reports whether a topic passes a filter with MQTT's + and # wildcards. Given another
// filter as the topic, it reports whether the first covers it.
func Matches[T string | []byte](filter string, topic T) bool {
	at := 0
	for i := range len(filter) {
		switch c := filter[i]; {
		case c == '#':
			return true
		case c == '+':
			for ; at < len(topic) && topic[at] != '/'; at++ {
				if topic[at] == '#' {
					return false
				}
			}
		case at == len(topic):
			return filter[i:] == "/#"
		case topic[at] != c:
			return false
		default:
			at++
		}
	}
	return at == len(topic)
}
