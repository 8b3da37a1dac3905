// Package scenarios is the scenario format: what to simulate, how fast, and who listens.
// A scenario never names a broker, so any scenario runs on any transport.
package scenarios

import (
	"math"
	"time"
)

// Scenario describes a workload. Each workload flag has a key of the same meaning.
type Scenario struct {
	Name        string
	Description string
	Seed        uint64

	Fixtures int      // live at once; never fewer than Publishers
	Sports   []string // dealt to fixtures in turn; repeat a name to weight it
	Sources  int      // books pricing each fixture
	Kickoff  Kickoff
	Conflate time.Duration // match time; 0 is off

	Speed     float64 // match seconds per second
	Rate      Rate    // replaces Speed as the pace when it is not 0
	Warmup    time.Duration
	Duration  time.Duration // the measured window; the sum of Stages when there are any
	Stages    []Stage
	Incidents []Incident

	Publishers  int
	Heartbeat   time.Duration
	QoS         int
	Subscribers []Group
	Thresholds  []string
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
	Duration time.Duration
	Rate     *float64
	Speed    *float64
	Ramp     bool // move there in a straight line from the previous level, instead of in a step
}

// Incident forces events into live matches: "40 goals within two seconds at 0:30".
type Incident struct {
	Kind   string        // "goal", "red-card", "wicket" or "suspension"
	At     time.Duration // from the start of the measured window
	Within time.Duration
	Count  int
}

// Group is a named set of subscribers that behave alike. With neither Filters nor Follow they
// take the whole feed.
type Group struct {
	Name       string
	Count      int
	Filters    []string // MQTT-style, over OpenBook topics
	Follow     int      // fixtures that each subscriber follows, the popular ones more often
	Shared     bool     // the members split the messages between them
	Books      int      // how many members keep a book; the rest count and time their receipts
	Thresholds []string

	JoinAt     time.Duration // from the start of the measured window; with JoinOver 0 too, before the run
	JoinOver   time.Duration // spreads the joins into a ramp
	Recover    bool          // refetch what is missed from the publisher's pull side
	Persistent bool          // the broker keeps the subscription while the subscriber is away
	Slow       time.Duration // extra handling time for each message
	Pauses     []Pause
	Reconnects []Reconnect
}

// Pause stops a group's subscribers from reading for a while.
type Pause struct {
	At  time.Duration
	For time.Duration
}

// Reconnect drops a share of a group's connections at once.
type Reconnect struct {
	At    time.Duration
	For   time.Duration // how long they stay away
	Share float64       // 0 to 1
}
