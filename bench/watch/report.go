package watch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tickstorm/tickstorm/results"
)

// timeOfDay is how notes and examples write an instant, in UTC.
const timeOfDay = "15:04:05.000Z"

// Report is the outcome of an audit.
type Report struct {
	// Verdict is Fail on any violation, or else Invalid when nothing came, or the watch stalled or was cut short.
	// Gaps and silences alone are Invalid too, if the watch was overloaded and may have caused them.
	Verdict    results.Verdict `json:"verdict"`
	Violations []Violation     `json:"violations"`
	Notes      []string        `json:"notes"` // what the figures rest on, and what was not checked

	Filters   []string  `json:"filters"`
	StartedAt time.Time `json:"startedAt"`
	WindowNs  int64     `json:"windowNs"`
	// OverloadedNs is how long the watch itself was over 90% busy.
	OverloadedNs int64  `json:"overloadedNs"`
	Stalls       Stalls `json:"stalls"`
	// Leftovers are what the watch created on the broker and could not remove.
	Leftovers []results.Leftover `json:"leftovers,omitempty"`

	Messages     int64            `json:"messages"`
	PayloadBytes int64            `json:"payloadBytes"`
	Conflated    int64            `json:"conflated"`
	Unaudited    int64            `json:"unaudited"` // from publishers beyond the audit's limit
	Retained     int64            `json:"retained"`  // kept by the broker from before the watch; not among Messages
	Copies       int64            `json:"copies"`    // sent again for another matching filter; not among Messages
	Fixtures     int64            `json:"fixtures"`
	Kinds        map[string]int64 `json:"kinds"` // by "object/action"
	Rate         Rate             `json:"rate"`
	Sizes        Sizes            `json:"sizes"`
	Publishers   []Publisher      `json:"publishers"`

	// Latency runs from datePublished, on the publisher's clock, to arrival on this machine's.
	Latency              results.Latency `json:"latency"`
	FromTheFuture        int64           `json:"fromTheFuture"` // arrived before their datePublished
	TimestampPrecisionNs int64           `json:"timestampPrecisionNs"`
}

// Stalls describes the times when the watch's own process was frozen or starved of CPU.
type Stalls struct {
	TotalNs   int64     `json:"totalNs"`
	LongestNs int64     `json:"longestNs"`
	LongestAt time.Time `json:"longestAt,omitzero"`
	// Excused counts the missing numbers, silences and repeats that they may have caused. These are not among Violations.
	Excused int64 `json:"excused"`
}

// Rate is in messages a second, unless named otherwise.
type Rate struct {
	Mean        float64 `json:"mean"`
	Peak        int64   `json:"peak"`
	BytesPerSec float64 `json:"bytesPerSec"`
}

// Sizes describes the payloads. A percentile without enough samples is left out.
type Sizes struct {
	P50Bytes int64 `json:"p50Bytes,omitempty"`
	P99Bytes int64 `json:"p99Bytes,omitempty"`
	MaxBytes int64 `json:"maxBytes"`
}

// Publisher is one publisher's share of the feed.
type Publisher struct {
	ID               string `json:"id"`
	Messages         int64  `json:"messages"`
	Whole            bool   `json:"wholeFeed"`   // the filters pass all of it, so gaps and silence are checked
	HeartbeatNs      int64  `json:"heartbeatNs"` // 0 when unknown
	LongestSilenceNs int64  `json:"longestSilenceNs"`
}

// Violation counts the breaches of one rule, and describes the first few.
type Violation struct {
	Rule     Rule     `json:"rule"`
	Count    int64    `json:"count"`
	Examples []string `json:"examples"`
}

// Rule names a kind of violation.
type Rule string

// The rules.
const (
	Malformed       Rule = "malformed"
	WrongTopic      Rule = "topic"
	Duplicate       Rule = "duplicate"
	OutOfOrder      Rule = "order"
	Gap             Rule = "gap" // counts the missing numbers
	MissedHeartbeat Rule = "heartbeat"
	Lifecycle       Rule = "lifecycle"
)

// finish ends the audit, which takes no more messages.
func (a *auditor) finish(end time.Time) *Report {
	r := &a.report
	r.Publishers, r.Kinds = []Publisher{}, map[string]int64{}
	for _, p := range slices.SortedFunc(maps.Values(a.publishers), func(a, b *publisher) int { return cmp.Compare(a.ID, b.ID) }) {
		a.finishPublisher(p, end)
		r.Publishers = append(r.Publishers, p.Publisher)
	}
	for _, generation := range []map[uint64]*fixture{a.earlier, a.recent} {
		for _, f := range generation {
			a.finishFixture(f, end)
		}
	}
	for k, count := range a.kinds {
		r.Kinds[string(k.object)+"/"+string(k.action)] += count
	}
	window := max(end.Sub(r.StartedAt), 1)
	r.WindowNs = int64(window)
	r.Rate.Mean, r.Rate.BytesPerSec = float64(r.Messages)/window.Seconds(), float64(r.PayloadBytes)/window.Seconds()
	sizes := a.sizes.Histogram()
	r.Sizes.MaxBytes, r.Latency.Histogram = sizes.Max, a.latencies.Histogram()
	r.Sizes.P50Bytes, _ = sizes.Percentile(50)
	r.Sizes.P99Bytes, _ = sizes.Percentile(99)
	a.countStalls(end)
	if from, until := a.stalls.longest(); until.After(from) {
		r.Stalls.LongestAt, r.Stalls.LongestNs = from, int64(until.Sub(from))
	}
	r.addNotes()
	isTheFeeds := func(v Violation) bool { return r.OverloadedNs == 0 || v.Rule != Gap && v.Rule != MissedHeartbeat }
	switch {
	case slices.ContainsFunc(r.Violations, isTheFeeds):
		r.Verdict = results.Fail
	case len(r.Violations) > 0:
		r.Verdict = results.Invalid
	case r.Messages == 0 || r.Stalls.spoil(r.WindowNs):
		r.Verdict, r.Violations = results.Invalid, []Violation{}
	default:
		r.Verdict, r.Violations = results.Pass, []Violation{}
	}
	return r
}

func (r *Report) addNotes() {
	note := func(applies bool, format string, args ...any) {
		if applies {
			r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
		}
	}
	note(r.Stalls.spoil(r.WindowNs), "The watch itself stalled for %v from %s, and for %v in all: it was frozen or starved of CPU. Watch from a less busy machine.",
		time.Duration(r.Stalls.LongestNs).Round(time.Millisecond), r.Stalls.LongestAt.UTC().Format(timeOfDay), time.Duration(r.Stalls.TotalNs).Round(time.Millisecond))
	note(r.Stalls.Excused > 0, "Missing messages, silences and repeats that a stall may have caused, and so not held against the feed: %d.", r.Stalls.Excused)
	note(r.Messages == 0, "No message came, so nothing was checked. Check the URL, the filters and the topic prefix.")
	note(r.OverloadedNs > 0, "The watch could not keep up for %v, so latency, gaps and silences may be its own. Use --filter, or a less busy machine.",
		time.Duration(r.OverloadedNs).Round(time.Second))
	note(r.Latency.Count() > 0, "Latency rests on two clocks, the publisher's and this machine's, and on the precision of datePublished, which is %v.",
		time.Duration(r.TimestampPrecisionNs))
	note(r.FromTheFuture > 0, "Messages that arrived before their datePublished, and count as no latency: %d. The clocks differ by at least %v.",
		r.FromTheFuture, time.Duration(-r.Latency.Min))
	note(slices.ContainsFunc(r.Publishers, func(p Publisher) bool { return !p.Whole }),
		"Gaps and heartbeats were not checked where the filters pass only part of a publisher's feed.")
	note(slices.ContainsFunc(r.Publishers, func(p Publisher) bool { return p.Whole && p.HeartbeatNs == 0 }),
		"Heartbeats were not checked for a publisher whose heartbeatMs was not heard; give it with --heartbeat.")
	note(r.Retained > 0, "Retained messages from before the watch, neither audited nor recorded: %d.", r.Retained)
	note(r.Copies > 0, "Copies that the broker sent because several filters match, neither audited nor recorded: %d.", r.Copies)
	note(r.Unaudited > 0, "Messages from publishers beyond the first %d, and so not audited: %d.", maxPublishers, r.Unaudited)
}
