package source

import (
	"bytes"

	"github.com/tickstorm/tickstorm/synth/openbook"
)

// Stream is a run of messages with one gapless x_n. Each fixture has one.
type Stream struct {
	Count uint64 // kept by the feed
	Slot  int    // the fixture's, or -1
}

// Route is all that is the same for the messages on one topic. Making one allocates, so a source
// keeps those that it uses often.
type Route struct {
	Stream *Stream
	*Kind
	Topic []byte
	Key   []byte
	// Tail follows Kind.Head in the envelope: the id member, if there is an id.
	Tail []byte
	ID   string
}

// Kind is what the routes of one sport, object and action share.
type Kind struct {
	openbook.Address        // without an id
	Head             []byte // the address as JSON, less the closing brace
}

// Router makes one publisher's routes.
type Router struct {
	publisher, run string
	own, entities  Stream
	kinds          map[openbook.Topic]*Kind
	json           JSON
}

// maxKinds bounds the cache against a recording with endless sports or objects.
const maxKinds = 4096

// NewRouter makes a router. The run id may be empty.
func NewRouter(publisher, run string) *Router {
	return &Router{
		publisher: publisher, run: run,
		own: Stream{Slot: -1}, entities: Stream{Slot: -1},
		kinds: map[openbook.Topic]*Kind{},
	}
}

// Publisher is the publisher's id.
func (r *Router) Publisher() string { return r.publisher }

// Own makes a route on the publisher's own topics.
func (r *Router) Own(action openbook.Action) *Route {
	return r.route(&r.own, openbook.Topic{Sport: "unknown", Object: openbook.ObjectPublisher, Action: action})
}

// Entity makes a route for reference data.
func (r *Router) Entity(sport, id string, object openbook.Object, action openbook.Action) *Route {
	return r.route(&r.entities, openbook.Topic{Sport: sport, ID: id, Object: object, Action: action})
}

// Fixture makes a route under a fixture. The sport and id must be fit for a topic.
func (r *Router) Fixture(stream *Stream, sport, id string, object openbook.Object, action openbook.Action) *Route {
	route := r.route(stream, openbook.Topic{Sport: sport, ID: id, Object: object, Action: action})
	end := len(route.Topic) - len(object) - len(action) - 2
	route.Key = route.Topic[end-len(id) : end : end]
	return route
}

func (r *Router) route(stream *Stream, topic openbook.Topic) *Route {
	topic.Publisher = r.publisher
	name := topic.String()
	text := append(make([]byte, 0, len(name)+len(topic.ID)+len(`,"id":""`)), name...)
	if topic.ID != "" {
		text = r.json.Append(append(text, `,"id":`...), topic.ID)
	}
	keyEnd := len(openbook.Root) + len(r.publisher)
	return &Route{
		Stream: stream, Kind: r.kind(topic), ID: topic.ID,
		Topic: text[:len(name):len(name)], Key: text[len(openbook.Root):keyEnd:keyEnd], Tail: text[len(name):],
	}
}

func (r *Router) kind(topic openbook.Topic) *Kind {
	topic.ID = ""
	kind := r.kinds[topic]
	if kind == nil {
		if len(r.kinds) == maxKinds {
			clear(r.kinds)
		}
		kind = &Kind{Address: openbook.Address{
			Version: openbook.Version, Run: r.run, Publisher: r.publisher,
			Object: topic.Object, Action: topic.Action, Sport: topic.Sport,
		}}
		kind.Head = bytes.TrimSuffix(r.json.Append(nil, &kind.Address), []byte("}"))
		r.kinds[topic] = kind
	}
	return kind
}
