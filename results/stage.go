package results

import (
	"encoding/json"
	"errors"
)

// Stage names a timed span of a message's journey.
type Stage string

// The stages.
const (
	SendLag     Stage = "sendLag"
	Encode      Stage = "encode"
	Transit     Stage = "transport"
	ReceiveWait Stage = "receiveWait"
	Apply       Stage = "apply"
	MergePatch  Stage = "mergePatch"
	EndToEnd    Stage = "endToEnd"
	Own         Stage = "own" // the part of each endToEnd sample that tickstorm caused
	Heartbeat   Stage = "heartbeat"
	Staleness   Stage = "staleness"
	Ack         Stage = "ack"
	Recovery    Stage = "recovery"
	Connect     Stage = "connect"
)

// StageOrder lists every stage in the order that reports show them.
var StageOrder = []Stage{EndToEnd, Own, Staleness, SendLag, Encode, Transit, ReceiveWait, Apply, MergePatch, Ack, Heartbeat, Recovery, Connect}

// Stages holds a latency distribution for each stage that has samples.
type Stages map[Stage]Latency

// Latency is one stage's distribution in nanoseconds. In JSON it is count, the percentiles that
// have enough samples, maxNs, and the histogram that they were read from.
type Latency struct {
	Histogram
}

// Add merges samples into a stage. A stage without samples stays out of the map.
func (s *Stages) Add(stage Stage, samples Histogram) {
	if len(samples.Buckets) == 0 {
		return
	}
	if *s == nil {
		*s = Stages{}
	}
	latency := (*s)[stage]
	latency.Merge(samples)
	(*s)[stage] = latency
}

// Merge adds every stage of other.
func (s *Stages) Merge(other Stages) {
	for stage, latency := range other {
		s.Add(stage, latency.Histogram)
	}
}

type latencyJSON struct {
	Count      int64      `json:"count"`
	P50Ns      *int64     `json:"p50Ns,omitempty"`
	P90Ns      *int64     `json:"p90Ns,omitempty"`
	P99Ns      *int64     `json:"p99Ns,omitempty"`
	P999Ns     *int64     `json:"p999Ns,omitempty"`
	P9999Ns    *int64     `json:"p9999Ns,omitempty"`
	MaxNs      *int64     `json:"maxNs,omitempty"`
	OutOfRange int64      `json:"outOfRange,omitempty"`
	Histogram  *Histogram `json:"histogram"`
}

// MarshalJSON writes the percentiles for scripts, beside the histogram.
func (l Latency) MarshalJSON() ([]byte, error) {
	return json.Marshal(latencyJSON{
		Count: l.Count(), OutOfRange: l.OutOfRange, Histogram: &l.Histogram,
		P50Ns: l.optional(50), P90Ns: l.optional(90), P99Ns: l.optional(99),
		P999Ns: l.optional(99.9), P9999Ns: l.optional(99.99), MaxNs: l.optional(100),
	})
}

// UnmarshalJSON reads only the histogram, since the rest follows from it.
func (l *Latency) UnmarshalJSON(data []byte) error {
	var saved latencyJSON
	if err := json.Unmarshal(data, &saved); err != nil {
		return err
	}
	if saved.Histogram == nil {
		return errors.New("a latency stage lacks its histogram")
	}
	l.Histogram = *saved.Histogram
	return nil
}

// optional is a percentile, or nil when the samples are too few for it.
func (h Histogram) optional(p float64) *int64 {
	if value, ok := h.Percentile(p); ok {
		return &value
	}
	return nil
}
