package synth

import (
	"fmt"
	"io"
	"math"
	"time"

	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth/internal/engine"
	"github.com/tickstorm/tickstorm/synth/internal/source"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// fixedStart dates a feed that has no start of its own.
var fixedStart = time.Date(2026, time.September, 19, 14, 0, 0, 0, time.UTC)

// Feed is one publisher's messages, in order. It is for one goroutine at a time.
type Feed struct {
	source  source.Source
	encoder encoder
	message Message
	item    *source.Item // the message's
	ageNs   int64

	pace       scenarios.Pace
	profile    scenarios.Profile
	end        time.Duration
	untilSec   float64
	place      int // of the next Live message among all publishers', when paced ByRate
	publishers int

	// held has been simulated, and waits for the heartbeats that are due before it.
	held    *source.Item
	heldDue time.Duration
	spent   bool // no Live item is due before the end

	heartbeat      source.Item
	heartbeatDue   time.Duration
	heartbeatEvery time.Duration

	phase Phase
	start time.Time
}

// NewFeed makes the simulated feed of one publisher, counted from 0. The scenario must be valid,
// with its defaults filled in.
func NewFeed(s *scenarios.Scenario, publisher int, o Options) (*Feed, error) {
	return feedOf(s, publisher, o, func(router *source.Router) (source.Source, error) {
		return engine.New(s, publisher, o.start(), router)
	})
}

func init() { source.FeedOf = feedOf }

// feedOf paces and wraps the messages of any source.
func feedOf(s *scenarios.Scenario, publisher int, o Options, open func(*source.Router) (source.Source, error)) (*Feed, error) {
	if publisher < 0 || publisher >= s.Publishers {
		return nil, fmt.Errorf("publisher %d is not one of the scenario's %d, counted from 0", publisher, s.Publishers)
	}
	id := PublisherID(o.PublisherID, publisher)
	if !validPublisherID.MatchString(id) {
		return nil, fmt.Errorf("publisher id %q must be 1 to 128 lowercase letters, digits and dashes", id)
	}
	if s.Publishers > 1 && PublisherID(o.PublisherID, 0) == PublisherID(o.PublisherID, 1) {
		return nil, fmt.Errorf(`publisher id %q needs "{n}" in it, to tell %d publishers apart`, id, s.Publishers)
	}
	if o.Codec != Fragments && o.Codec != Sonic && o.Codec != Stdlib {
		return nil, fmt.Errorf("unknown codec %q: use %s or %s, or none for the default", o.Codec, Sonic, Stdlib)
	}
	if err := compileEnvelope(); err != nil {
		return nil, err
	}
	router := source.NewRouter(id, o.RunID)
	opened, err := open(router)
	if err != nil {
		return nil, err
	}
	f := &Feed{
		source: opened, encoder: encoder{codec: o.Codec}, start: o.start(),
		pace: s.Pace(), profile: s.SpeedProfile(), end: s.End(), untilSec: math.Inf(1),
		place: publisher, publishers: s.Publishers,
		heartbeat:    source.Item{Route: router.Own(openbook.Heartbeat)},
		heartbeatDue: scenarios.Never, heartbeatEvery: s.Heartbeat - s.Heartbeat/5, // early, so that one that is a little late still keeps its promise
		message: Message{Sequence: o.SequenceBase},
	}
	f.setPace(f.pace)
	if f.pace == scenarios.ByRate {
		f.profile = s.RateProfile()
	}
	return f, nil
}

func (o Options) start() time.Time {
	if o.Start.IsZero() {
		return fixedStart
	}
	return o.Start
}

func (f *Feed) setPace(pace scenarios.Pace) {
	f.pace = pace
	if pace == scenarios.ByMatches {
		f.untilSec = f.profile.AmountAt(f.end)
	}
	if pace != scenarios.Unpaced && f.heartbeatEvery > 0 {
		f.heartbeatDue = f.heartbeatEvery
	}
}

// Next simulates as far as the next message and describes it. It returns nil when the feed is
// over. Calling it again without Append skips the message, which leaves a gap in the sequence.
func (f *Feed) Next() *Message {
	if f.phase == Closing {
		return f.nextClosing()
	}
	if f.held == nil && !f.spent {
		f.pull()
	}
	if f.held != nil && f.held.Opening {
		return f.describe(f.take(), Opening, 0)
	}
	if due := f.heartbeatDue; due < f.heldDue {
		f.heartbeatDue += f.heartbeatEvery
		return f.describe(&f.heartbeat, Live, due)
	}
	if f.spent {
		f.message.Due = f.heldDue
		f.Finish()
		return f.nextClosing()
	}
	f.place += f.publishers
	message := f.describe(f.take(), Live, f.heldDue)
	if f.pace == scenarios.ByMatches && f.item.AgeSec > 0 {
		f.ageNs = int64(max(message.Due-f.profile.TimeOf(f.item.AtSec-f.item.AgeSec), 0))
	}
	return message
}

// pull holds the source's next item and works out when it is due, or else finds the feed spent.
func (f *Feed) pull() {
	untilSec := f.untilSec
	if f.pace == scenarios.ByRate {
		if f.heldDue = f.profile.TimeOf(float64(f.place)); f.heldDue >= f.end {
			untilSec = 0
		}
	}
	item, more := f.source.Next(untilSec)
	f.held, f.spent = item, item == nil
	switch {
	case item == nil && more:
		f.heldDue = f.end
	case item == nil:
		f.heldDue = f.message.Due
	case f.pace == scenarios.ByMatches && !item.Opening:
		f.heldDue = min(max(f.profile.TimeOf(item.AtSec), f.message.Due), f.end-1)
	}
}

func (f *Feed) take() *source.Item {
	item := f.held
	f.held = nil
	return item
}

func (f *Feed) nextClosing() *Message {
	item := f.take()
	if item == nil {
		if item, _ = f.source.Next(math.Inf(1)); item == nil {
			return nil
		}
	}
	return f.describe(item, Closing, f.message.Due)
}

func (f *Feed) describe(item *source.Item, phase Phase, due time.Duration) *Message {
	route, m := item.Route, &f.message
	route.Stream.Count++
	m.Sequence++
	item.Sequence = m.Sequence
	f.item, f.ageNs = item, 0
	m.Phase, m.Due, m.Topic, m.Key, m.Object, m.Action = phase, due, route.Topic, route.Key, route.Object, route.Action
	m.Slot, m.Ticks, m.Last, m.Incident = route.Stream.Slot, item.Ticks, item.Last, item.Incident
	return m
}

// Append appends the payload of the message that Next returned, with dueUnixNs as its
// datePublished.
func (f *Feed) Append(dst []byte, dueUnixNs int64) []byte {
	var changes changes = f.source
	if f.item == &f.heartbeat {
		changes = noChanges{}
	}
	dst, f.message.SentOffset = f.encoder.append(dst, f.item, changes, dueUnixNs, f.ageNs)
	return dst
}

// Finish makes the messages after the current one the Closing phase.
func (f *Feed) Finish() {
	if f.phase != Closing {
		f.phase = Closing
		f.source.Finish()
	}
}

// Probe makes a heartbeat without a counter, which proves a subscriber's path. It goes before the
// message that Next returned and takes its sequence, so call it before Append.
func (f *Feed) Probe(unixNs int64) (Message, []byte) {
	route := f.heartbeat.Route
	probe := source.Item{Route: &source.Route{Stream: &source.Stream{}, Kind: route.Kind}, Sequence: f.message.Sequence}
	f.message.Sequence++
	f.item.Sequence++
	own := encoder{codec: f.encoder.codec}
	payload, sentOffset := own.append(nil, &probe, noChanges{}, unixNs, 0)
	return Message{
		Topic: route.Topic, Key: route.Key, Object: route.Object, Action: route.Action,
		Sequence: probe.Sequence, Slot: -1, SentOffset: sentOffset,
	}, payload
}

// Publisher is the publisher's id.
func (f *Feed) Publisher() string { return f.heartbeat.Route.Publisher }

// Proves reports whether the feed's fixtures carry digests. Those of some replays do not.
func (f *Feed) Proves() bool { return f.source.Proves() }

// Forced counts the scripted incidents of a kind that have happened so far.
func (f *Feed) Forced(kind string) int { return f.source.Forced(kind) }

// Err says why a replay stopped early.
func (f *Feed) Err() error { return f.source.Err() }

// WriteBook writes the answer key of a feed that is over: an openbook.FinalState as a line of
// JSON for each fixture that has not been deleted.
func (f *Feed) WriteBook(w io.Writer) error { return f.source.WriteBook(w) }
