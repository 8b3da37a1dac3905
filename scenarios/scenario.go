// Package scenarios is the scenario format: what to simulate, how fast, and who listens.
// A scenario never names a broker, so any scenario runs on any transport.
//
// The struct tags are the format's one definition. Reading YAML, checking limits, writing JSON and
// the JSON Schema all follow them:
//
//	key      the spelling in a file; ",omitempty" leaves a zero out of JSON
//	range    the limits of a number or duration, or the length of a text or list
//	oneof    the words that a text, or each item of a list, may be
//	default  what Resolve puts in place of a zero
//	help     the description that editors show
package scenarios

import (
	"math"
	"slices"
	"time"
)

// Scenario describes a workload. Each workload flag has a key of the same meaning.
type Scenario struct {
	Name        string `key:"name" range:"1..200" default:"custom" help:"Names results and reports. Default: the file's name."`
	Description string `key:"description,omitempty" range:"0..4000" help:"What the scenario is for."`
	Seed        uint64 `key:"seed" help:"One seed gives the same messages."`

	Fixtures int           `key:"fixtures" range:"1..1000000" default:"10" help:"Matches live at once. Raised to the number of publishers."`
	Sports   []string      `key:"sports" range:"1..1000" oneof:"soccer tennis basketball cricket horse-racing" default:"soccer" help:"Dealt to fixtures in turn. Repeat a name to weight it."`
	Sources  int           `key:"sources" range:"1..32" default:"1" help:"Bookmakers pricing each fixture."`
	Kickoff  Kickoff       `key:"kickoff" oneof:"staggered together" default:"staggered" help:"Where in their matches the first fixtures are when the feed starts."`
	Conflate time.Duration `key:"conflate" range:"0s..1h" help:"Conflation window in match time. 0 is off."`

	Speed     float64       `key:"speed,omitempty" range:"0.001..1000000" default:"1" help:"Match seconds per second. Excludes rate."`
	Rate      Rate          `key:"rate,omitempty" range:"0.001..1000000000" help:"Messages a second in total, evenly spaced, or max for unpaced. Replaces speed as the pace."`
	Warmup    time.Duration `key:"warmup" range:"0s..24h" help:"Load before the measured window."`
	Duration  time.Duration `key:"duration" range:"1ms..720h" default:"10s" help:"The measured window. With stages, it is their sum."`
	Stages    []Stage       `key:"stages,omitempty" range:"0..1000" help:"Steps and ramps of rate or of speed."`
	Incidents []Incident    `key:"incidents,omitempty" range:"0..1000" help:"Events forced into live matches."`

	Publishers  int           `key:"publishers" range:"1..100000" default:"1" help:"Each has its own connection, sequence and fixtures."`
	Heartbeat   time.Duration `key:"heartbeat" range:"10ms..24h" default:"5s" help:"Time between a publisher's heartbeats."`
	QoS         int           `key:"qos" range:"0..2" help:"0 at most once, 1 at least once, 2 exactly once."`
	Subscribers []Group       `key:"subscribers" range:"0..100" help:"Named groups, or a number of whole-feed subscribers. With 0 the run only publishes."`
	Thresholds  []string      `key:"thresholds,omitempty" range:"0..100" help:"What a pass needs, such as endToEnd.p99<5ms or lost<=10."`
}

// Rate is a pace in messages a second over all publishers. 0 leaves the pace to the matches.
type Rate float64

// RateMax is unpaced.
const RateMax Rate = math.MaxFloat64

// Kickoff says where in their matches the first fixtures are when the feed starts.
type Kickoff string

// The kick-off patterns.
const (
	Staggered Kickoff = "staggered" // each at its own minute
	Together  Kickoff = "together"  // all a minute before the start
)

// Stage is a span of the measured window with its own pace. One scenario's stages all set Rate
// or all set Speed.
type Stage struct {
	Duration time.Duration `key:"duration" range:"1ms..720h" help:"The stage's length."`
	Rate     *float64      `key:"rate,omitempty" range:"0..1000000000" help:"Messages a second."`
	Speed    *float64      `key:"speed,omitempty" range:"0..1000000" help:"Match seconds per second."`
	Ramp     bool          `key:"ramp,omitempty" help:"Move there in a straight line from the previous level, instead of in a step."`
}

// Incident forces events into live matches: "40 goals within two seconds at 0:30".
type Incident struct {
	Kind   string        `key:"kind" oneof:"goal red-card wicket suspension" help:"What happens."`
	At     time.Duration `key:"at" range:"0s..720h" help:"When the first happens, from the start of the measured window."`
	Within time.Duration `key:"within,omitempty" range:"0s..720h" help:"The span that they are spread over."`
	Count  int           `key:"count" range:"1..1000000" default:"1" help:"How many happen."`
}

// Group is a named set of subscribers that behave alike. With neither Filters nor Follow they
// take the whole feed.
type Group struct {
	Name       string   `key:"name,omitempty" range:"1..64" help:"Names the group in results. Default: all, or group-N among several."`
	Count      int      `key:"count" range:"1..1000000" default:"1" help:"Subscribers, each with its own connection."`
	Filters    []string `key:"filters,omitempty" range:"0..1000" help:"MQTT-style filters over OpenBook topics."`
	Follow     int      `key:"follow,omitempty" range:"0..1000" help:"Fixtures that each subscriber follows, the popular ones more often."`
	Shared     bool     `key:"shared,omitempty" help:"The members split the messages between them."`
	Books      int      `key:"books,omitempty" range:"1..1000000" help:"How many members keep a book; the rest check, count and time their receipts. Default: 1."`
	Thresholds []string `key:"thresholds,omitempty" range:"0..100" help:"What a pass needs of this group alone."`

	JoinAt     time.Duration `key:"joinAt,omitempty" range:"0s..720h" help:"When the first joins, from the start of the measured window. With joinOver 0 too, all join before the run."`
	JoinOver   time.Duration `key:"joinOver,omitempty" range:"0s..720h" help:"Spreads the joins into a ramp."`
	Recover    bool          `key:"recover,omitempty" help:"Refetch what is missed from the publisher's pull side."`
	Persistent bool          `key:"persistent,omitempty" help:"The broker keeps the subscription while the subscriber is away."`
	Slow       time.Duration `key:"slow,omitempty" range:"0s..1m" help:"Extra handling time for each message."`
	Pauses     []Pause       `key:"pauses,omitempty" range:"0..1000" help:"Spans in which the group stops reading."`
	Reconnects []Reconnect   `key:"reconnects,omitempty" range:"0..1000" help:"Moments at which connections drop."`
}

// Pause stops a group's subscribers from reading for a while.
type Pause struct {
	At  time.Duration `key:"at" range:"0s..720h" help:"From the start of the measured window."`
	For time.Duration `key:"for" range:"1ms..720h" help:"How long they stop reading."`
}

// Reconnect drops a share of a group's connections at once.
type Reconnect struct {
	At    time.Duration `key:"at" range:"0s..720h" help:"From the start of the measured window."`
	For   time.Duration `key:"for" range:"0s..720h" help:"How long they stay away."`
	Share float64       `key:"share" range:"0.000001..1" default:"1" help:"The part of the group that drops, up to 1."`
}

// SubscriberCount is the number of subscribers over all groups.
func (s *Scenario) SubscriberCount() int {
	total := 0
	for _, group := range s.Subscribers {
		total += group.Count
	}
	return total
}

// Clone returns a copy that shares no memory with the scenario.
func (s *Scenario) Clone() *Scenario {
	clone := *s
	clone.Sports = slices.Clone(s.Sports)
	clone.Incidents = slices.Clone(s.Incidents)
	clone.Thresholds = slices.Clone(s.Thresholds)
	clone.Stages = slices.Clone(s.Stages)
	for i := range clone.Stages {
		stage := &clone.Stages[i]
		if stage.Rate != nil {
			stage.Rate = new(*stage.Rate)
		}
		if stage.Speed != nil {
			stage.Speed = new(*stage.Speed)
		}
	}
	clone.Subscribers = slices.Clone(s.Subscribers)
	for i := range clone.Subscribers {
		group := &clone.Subscribers[i]
		group.Filters = slices.Clone(group.Filters)
		group.Thresholds = slices.Clone(group.Thresholds)
		group.Pauses = slices.Clone(group.Pauses)
		group.Reconnects = slices.Clone(group.Reconnects)
	}
	return &clone
}
