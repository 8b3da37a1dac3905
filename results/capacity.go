package results

import (
	"cmp"
	"fmt"
	"slices"
)

// Capacity is the answer of a search for the highest load that passes.
type Capacity struct {
	Vary  string  `json:"vary"`  // "fixtures", "rate" or "group:NAME"
	Value float64 `json:"value"` // the highest load that passed, in Vary's unit; 0 if none did
	// LimitedBy is whose limit the search met. When it is the generator's, AtLeast is set: the
	// broker may carry more.
	LimitedBy Culprit `json:"limitedBy"`
	AtLeast   bool    `json:"atLeast"`
	// GaveWay is a sentence on what went wrong first at the lowest load that did not pass.
	GaveWay string `json:"gaveWay"`

	// The answer in a planner's units. The last four are left out when the rate is varied.
	MessagesPerSec  float64 `json:"messagesPerSec"`
	MegabytesPerSec float64 `json:"megabytesPerSec"` // millions of payload bytes
	Fixtures        int     `json:"fixtures,omitempty"`
	Subscribers     int     `json:"subscribers,omitempty"`
	// WorstSecond is the messages in the busiest second of the scenario as written, and Headroom
	// how many times that load was carried.
	WorstSecond int64   `json:"worstSecond,omitempty"`
	Headroom    float64 `json:"headroom,omitempty"`

	Trials []Trial `json:"trials"` // in the order that they ran
}

// Conclude says what limited a search. The limit is the run at the lowest load that did not pass, or
// nil if every load did, up to the highest that the search may try.
func (c *Capacity) Conclude(limit *Result, highestLoad int) {
	c.LimitedBy, c.GaveWay = ByGenerator, fmt.Sprintf("Nothing gave way up to %d, the highest load that the search may try. Raise --max.", highestLoad)
	if limit != nil {
		c.LimitedBy, c.GaveWay = cmp.Or(limit.LimitedBy, ByGenerator), limit.Reasons[0]
	}
	c.AtLeast = c.Value > 0 && c.LimitedBy == ByGenerator
}

// BreakOffSearch judges the result of a search that a fault ended before it had an answer.
func (r *Result) BreakOffSearch(fault Fault) {
	r.Faults = slices.Insert(r.Faults, 0, fault)
	r.Judge()
	r.Capacity.LimitedBy, r.Capacity.GaveWay = r.Faults[0].By, r.Faults[0].Reason
}

// Trial is one run of a capacity search.
type Trial struct {
	Load       float64  `json:"load"`                 // in the unit of Capacity.Vary
	Confirming bool     `json:"confirming,omitempty"` // a longer hold of a load that had passed
	Verdict    Verdict  `json:"verdict"`
	Reasons    []string `json:"reasons"`
	LimitedBy  Culprit  `json:"limitedBy,omitempty"`
	WindowNs   int64    `json:"windowNs"`
	Rate       Rate     `json:"rate"`
	Lost       int64    `json:"lost"`
	// P50Ns and P99Ns are of endToEnd, and nil when the samples were too few.
	P50Ns *int64 `json:"p50Ns,omitempty"`
	P99Ns *int64 `json:"p99Ns,omitempty"`
}

// NewTrial sums up a judged run at a load.
func NewTrial(load float64, r *Result) Trial {
	endToEnd := r.Latency[EndToEnd]
	return Trial{
		Load: load, Verdict: r.Verdict, Reasons: r.Reasons, LimitedBy: r.LimitedBy,
		WindowNs: r.WindowNs, Rate: r.Rate, Lost: r.Messages.Lost,
		P50Ns: endToEnd.optional(50), P99Ns: endToEnd.optional(99),
	}
}
