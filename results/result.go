// Package results is the saved form of a run: what was measured, the verdict on it, and how
// several workers' measurements merge. Everything that is shown or compared is read from here.
package results

import (
	"encoding/json"
	"time"
)

// Format is the version of result.json that this release writes. In format 1, endToEnd, staleness and
// transport held heartbeats and lacked refetched prices, and only an unreadable message was corrupt.
const Format = 2

// Verdict is the judgement of a run.
type Verdict string

// The verdicts. Invalid outranks Fail: the figures describe tickstorm, not the broker.
const (
	Pass    Verdict = "pass"
	Fail    Verdict = "fail"
	Invalid Verdict = "invalid"
)

// WorstVerdict is the verdict on several runs together.
func WorstVerdict(runs ...*Result) Verdict {
	worst := Pass
	for _, r := range runs {
		if worst != Invalid && (r.Verdict == Fail || r.Verdict == Invalid) {
			worst = r.Verdict
		}
	}
	return worst
}

// Result is everything one run measured. It never holds a secret.
type Result struct {
	Format  int      `json:"format"`
	Verdict Verdict  `json:"verdict"`
	Reasons []string `json:"reasons"`

	Name      string    `json:"name"` // of the scenario
	RunID     string    `json:"runId"`
	StartedAt time.Time `json:"startedAt"` // start of the measured window
	WindowNs  int64     `json:"windowNs"`  // as measured: shorter than planned if the run was cut short
	Command   string    `json:"command,omitempty"`

	Messages Messages `json:"messages"`
	Rate     Rate     `json:"rate"`
	Latency  Stages   `json:"latency"` // over all groups
	// LessOwn holds the waiting stages again, each sample without the time that tickstorm caused.
	LessOwn Stages  `json:"lessOwn,omitempty"`
	Book    Book    `json:"book"`
	Checks  []Check `json:"thresholds"`
	Groups  []Group `json:"groups"`
	// Capacity is the answer of a search, whose confirming run the other fields describe.
	Capacity *Capacity `json:"capacity,omitempty"`

	PayloadSizes Histogram  `json:"payloadSizes"` // bytes, in the measured window
	Series       []Second   `json:"series"`
	Incidents    []Marker   `json:"incidents"`
	Scripted     []Scripted `json:"scripted,omitempty"`
	Outages      []Outage   `json:"outages,omitempty"`

	Scenario    json.RawMessage `json:"scenario"` // resolved: flags applied, defaults filled in
	Workload    Workload        `json:"workload"`
	Target      Transport       `json:"target"`
	SubscribeTo *Transport      `json:"subscribeTo,omitempty"` // when it is not the target
	Generator   Generator       `json:"generator"`
	Machine     Machine         `json:"machine"`
	Fleet       *Fleet          `json:"fleet,omitempty"`

	// Faults are what ended or spoiled the run, such as an interruption or a dead broker.
	Faults []Fault `json:"faults,omitempty"`
	// Leftovers are what the run created and could not remove.
	Leftovers []Leftover `json:"leftovers,omitempty"`
	// LimitedBy says whose limit a run that did not pass met.
	LimitedBy Culprit `json:"limitedBy,omitempty"`
}

// Messages counts the whole run, opening and closing included.
type Messages struct {
	Ticks     int64 `json:"ticks"`
	Published int64 `json:"published"`
	Conflated int64 `json:"conflated"`
	Unsent    int64 `json:"unsent"`
	// Unacknowledged were published, on a transport that acknowledges, and never confirmed.
	Unacknowledged int64 `json:"unacknowledged"`
	PayloadBytes   int64 `json:"payloadBytes"`
	Ledger
}

// Ledger accounts for deliveries: Expected = Delivered + Lost, and Recovered is a part of Lost.
type Ledger struct {
	Expected   int64 `json:"expected"`
	Delivered  int64 `json:"delivered"`
	Lost       int64 `json:"lost"`
	Recovered  int64 `json:"recovered"`
	Duplicated int64 `json:"duplicated"`
	Reordered  int64 `json:"reordered"`
	Foreign    int64 `json:"foreign"`
	Corrupt    int64 `json:"corrupt"`
	// Unverified were delivered re-encoded, and their originals could not be had to compare with.
	Unverified int64 `json:"unverified,omitempty"`
}

// Rate is in messages a second over the measured window, heartbeats aside.
type Rate struct {
	Target      *float64 `json:"target"` // nil when unpaced
	Achieved    float64  `json:"achieved"`
	Delivered   float64  `json:"delivered"`
	Ticks       float64  `json:"ticks"`       // before conflation
	BytesPerSec float64  `json:"bytesPerSec"` // payload bytes published
}

// Book is the outcome of comparing subscribers' books with the publishers' digests. Counts are
// of one fixture at one subscriber.
type Book struct {
	Converged *bool  `json:"converged"` // nil when not checked; set by Judge
	Keepers   int    `json:"keepers"`   // subscribers whose books were checked
	Matched   int64  `json:"matched"`   // ended on a matching digest and never missed one
	Diverged  int64  `json:"diverged"`  // differed, though every message arrived in order
	Damaged   int64  `json:"damaged"`   // differed after loss or reordering, or lacks its last digest
	Excused   bool   `json:"excused"`   // a threshold allows the faults behind Damaged; set by Judge
	Unchecked string `json:"unchecked,omitempty"`
}

// Check is one threshold and how it came out.
type Check struct {
	Expression string `json:"expression"`
	Group      string `json:"group,omitempty"`
	Observed   string `json:"observed"` // with its unit; empty when the samples were lacking
	Met        bool   `json:"met"`
}

// Group is what one named group of subscribers measured.
type Group struct {
	Name        string   `json:"name"`
	Subscribers int      `json:"subscribers"`
	Messages    Ledger   `json:"messages"`
	Latency     Stages   `json:"latency"`
	LessOwn     Stages   `json:"lessOwn,omitempty"`
	Book        Book     `json:"book"`
	Thresholds  []string `json:"thresholds,omitempty"`
	// BusiestShare is the largest share of the window that one subscriber spent handling messages.
	BusiestShare float64 `json:"busiestShare"`
	// Scripted groups are slow, paused or cut off on purpose: their waits are not tickstorm's
	// fault, and stay out of the run's overall and per-second latency unless every group is scripted.
	Scripted bool `json:"scripted,omitempty"`
	// Recovers says that the group refetches what it misses.
	Recovers bool `json:"recovers,omitempty"`
	// Disconnects counts connections that were lost without the scenario asking for it.
	Disconnects int64 `json:"disconnects,omitempty"`
	// FirstCorrupt describes the first message that arrived altered.
	FirstCorrupt *Corruption `json:"firstCorrupt,omitempty"`
	// LostAfterStall is the part of the loss that lies next to a stall of tickstorm's own.
	LostAfterStall int64 `json:"lostAfterStall,omitempty"`
	// SilentNs is how long before the end of the window the group last received anything.
	SilentNs int64 `json:"silentNs,omitempty"`
}

// Second is one second of the measured window. A message belongs to the second of its due time.
type Second struct {
	Offered      int64     `json:"offered"` // due, whether or not it was sent
	Published    int64     `json:"published"`
	PayloadBytes int64     `json:"payloadBytes"`
	Delivered    int64     `json:"delivered"`
	Arrived      int64     `json:"arrived"` // deliveries during this second, whenever they were due
	EndToEnd     Histogram `json:"endToEnd"`
}

// Marker counts the incidents of one kind, such as goals, in one second of the window.
type Marker struct {
	Second int    `json:"second"`
	Kind   string `json:"kind"`
	Count  int    `json:"count"`
}

// Scripted counts the incidents of one kind that the scenario asked for, and those that happened.
type Scripted struct {
	Kind     string `json:"kind"`
	Planned  int    `json:"planned"`
	Happened int    `json:"happened"`
}

// Publishers is the Who of an outage of the publishers.
const Publishers = "publishers"

// Outage is a span in which connections were down, in nanoseconds from the start of the window.
type Outage struct {
	Who         string `json:"who"` // Publishers, or a group's name
	FromNs      int64  `json:"fromNs"`
	UntilNs     int64  `json:"untilNs"` // the last of them was connected again
	Connections int    `json:"connections"`
	Scripted    bool   `json:"scripted,omitempty"`
	Unended     bool   `json:"unended,omitempty"` // some were still down when the run ended
	Cause       string `json:"cause,omitempty"`
}

// Workload is the part of the scenario that reports need.
type Workload struct {
	Seed           uint64   `json:"seed"`
	Pace           string   `json:"pace"` // "matches", "rate" or "max"
	Speed          float64  `json:"speed"`
	Fixtures       int      `json:"fixtures"`
	Sports         []string `json:"sports"`
	Sources        int      `json:"sources"`
	ConflateNs     int64    `json:"conflateNs"`     // match time
	ConflateWallNs int64    `json:"conflateWallNs"` // at Speed
	Publishers     int      `json:"publishers"`
	Subscribers    int      `json:"subscribers"`
	QoS            int      `json:"qos"`
	Codec          string   `json:"codec"`
	Replay         string   `json:"replay,omitempty"`         // the recording's name
	SkippedRecords int      `json:"skippedRecords,omitempty"` // the recording's bad ones
	Thresholds     []string `json:"thresholds"`
}

// Transport describes one way into or out of a broker.
type Transport struct {
	Name        string            `json:"name"` // "mqtt", "kafka"
	URL         string            `json:"url"`  // without credentials
	Guarantee   string            `json:"guarantee"`
	Ordered     bool              `json:"ordered"` // keeps each fixture's order
	ExactlyOnce bool              `json:"exactlyOnce"`
	Embedded    string            `json:"embedded,omitempty"` // ChildProcess or InProcess
	Settings    map[string]string `json:"settings"`
}

// How an embedded broker runs.
const (
	ChildProcess = "child process"
	InProcess    = "in-process"
)

// Generator is the evidence for whether tickstorm kept out of its own figures.
type Generator struct {
	Version string `json:"version"`
	// BehindNs is the time, warm-up included, that publishers were behind schedule, and BlockedNs
	// the part of it spent waiting for the broker to take or acknowledge messages.
	BehindNs  int64 `json:"behindNs"`
	BlockedNs int64 `json:"blockedNs"`
	// OwnLag is sendLag without the share spent blocked, in nanoseconds.
	OwnLag Histogram `json:"ownLag"`
	// SubscriberShare is the share of the cores' time that went on subscribing.
	SubscriberShare float64 `json:"subscriberShare"`
	CPUCores        float64 `json:"cpuCores"` // mean cores used in the window
	PeakRSSBytes    int64   `json:"peakRssBytes"`
	// Stalls are the longest times that tickstorm could not run, longest first.
	Stalls []Stall `json:"stalls,omitempty"`
}

// Stall is a span in which tickstorm was frozen, starved of CPU or too busy to notice a socket, in
// nanoseconds from the start of the window.
type Stall struct {
	FromNs  int64 `json:"fromNs"`
	UntilNs int64 `json:"untilNs"`
}

// Machine is where the generator ran.
type Machine struct {
	OS    string `json:"os"`
	Arch  string `json:"arch"`
	CPU   string `json:"cpu"`
	Cores int    `json:"cores"`
	Go    string `json:"go"`
}

// Fleet describes a run merged from several workers.
type Fleet struct {
	Workers int `json:"workers"`
	// ClockUncertaintyNs bounds the error of a latency measured across two workers' clocks.
	ClockUncertaintyNs int64 `json:"clockUncertaintyNs"`
}
