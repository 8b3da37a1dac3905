package results

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tickstorm/tickstorm/results/spelling"
)

// Threshold is a condition that a run must meet, such as "endToEnd.p99<5ms" or "lost<=10".
type Threshold struct {
	// Stage is the stage whose latency is limited, or "" for a count or a rate.
	Stage Stage
	// Metric is what is limited, as written: "endToEnd.p99", "lost" or "rate.achieved".
	Metric string
	// Percentile is the stage's statistic, with 100 for its maximum.
	Percentile float64
	// Limit is in nanoseconds, messages, or messages a second.
	Limit float64

	expression string
	operator   string
}

// The counts that have a default, which a threshold replaces.
const (
	lost           = "lost"
	unrecovered    = "unrecovered"
	duplicated     = "duplicated"
	reordered      = "reordered"
	corrupt        = "corrupt"
	unsent         = "unsent"
	unacknowledged = "unacknowledged"
)

var statistics = map[string]float64{
	"p50": 50, "p90": 90, "p95": 95, "p99": 99, "p999": 99.9, "p99.9": 99.9, "p9999": 99.99, "p99.99": 99.99, "max": 100,
}

// counts reads each count for a group, or for the whole run seen as one group. Those of the
// sending side are the run's either way.
var counts = map[string]func(*Result, *Group) int64{
	"expected":     func(_ *Result, g *Group) int64 { return g.Messages.Expected },
	"delivered":    func(_ *Result, g *Group) int64 { return g.Messages.Delivered },
	lost:           func(_ *Result, g *Group) int64 { return g.Messages.Lost },
	"recovered":    func(_ *Result, g *Group) int64 { return g.Messages.Recovered },
	unrecovered:    func(_ *Result, g *Group) int64 { return g.Messages.Unrecovered() },
	duplicated:     func(_ *Result, g *Group) int64 { return g.Messages.Duplicated },
	reordered:      func(_ *Result, g *Group) int64 { return g.Messages.Reordered },
	"foreign":      func(_ *Result, g *Group) int64 { return g.Messages.Foreign },
	corrupt:        func(_ *Result, g *Group) int64 { return g.Messages.Corrupt },
	"disconnects":  func(_ *Result, g *Group) int64 { return g.Disconnects },
	"ticks":        func(r *Result, _ *Group) int64 { return r.Messages.Ticks },
	"published":    func(r *Result, _ *Group) int64 { return r.Messages.Published },
	"conflated":    func(r *Result, _ *Group) int64 { return r.Messages.Conflated },
	unsent:         func(r *Result, _ *Group) int64 { return r.Messages.Unsent },
	unacknowledged: func(r *Result, _ *Group) int64 { return r.Messages.Unacknowledged },
}

const deliveredRate = "rate.delivered"

var rates = map[string]func(Rate) float64{
	"rate.achieved": func(r Rate) float64 { return r.Achieved },
	deliveredRate:   func(r Rate) float64 { return r.Delivered },
	"rate.ticks":    func(r Rate) float64 { return r.Ticks },
}

// ParseThreshold reads a metric, one of < <= > >= ==, and a limit. A duration needs its unit.
func ParseThreshold(expr string) (Threshold, error) {
	t := Threshold{expression: strings.TrimSpace(expr)}
	if err := t.parse(); err != nil {
		return Threshold{}, fmt.Errorf("threshold %q: %w", expr, err)
	}
	return t, nil
}

func (t *Threshold) parse() error {
	const signs = "<>=!"
	at := strings.IndexAny(t.expression, signs)
	if at <= 0 {
		return errors.New("write a metric, a comparison and a limit, such as 'endToEnd.p99<5ms' or 'lost<=10' (a shell needs the quotes)")
	}
	limit := strings.TrimLeft(t.expression[at:], signs)
	t.operator = t.expression[at : len(t.expression)-len(limit)]
	if !slices.Contains([]string{"<", "<=", ">", ">=", "=="}, t.operator) {
		return fmt.Errorf("%q is not a comparison; use <, <=, >, >= or ==", t.operator)
	}
	t.Metric = strings.TrimPrefix(strings.TrimSpace(t.expression[:at]), "messages.")
	limit = strings.TrimSpace(limit)

	if counts[t.Metric] != nil || rates[t.Metric] != nil {
		number, err := strconv.ParseFloat(limit, 64)
		if err != nil || !(number >= 0) || math.IsInf(number, 0) {
			return fmt.Errorf("the limit of %s is a plain number, 0 or more, such as 1000", t.Metric)
		}
		t.Limit = number
		return nil
	}
	stage, statistic, _ := strings.Cut(t.Metric, ".")
	t.Stage, t.Percentile = Stage(stage), statistics[statistic]
	if !slices.Contains(StageOrder, t.Stage) || t.Percentile == 0 {
		return fmt.Errorf("unknown metric %q; did you mean %q?", t.Metric, nearestMetric(t.Metric))
	}
	if number, err := strconv.ParseFloat(limit, 64); err == nil {
		return fmt.Errorf("a duration needs its unit, such as %gms or %[1]gus", number)
	}
	duration, err := time.ParseDuration(strings.ReplaceAll(limit, " ", ""))
	if err != nil || duration < 0 {
		return fmt.Errorf("the limit of %s is a duration, such as 250us, 5ms or 1.5s", t.Metric)
	}
	t.Limit = float64(duration)
	return nil
}

func nearestMetric(metric string) string {
	if _, bare := statistics[metric]; bare {
		return string(EndToEnd) + "." + metric
	}
	valid := append(slices.Sorted(maps.Keys(counts)), slices.Sorted(maps.Keys(rates))...)
	for _, stage := range StageOrder {
		valid = append(valid, string(stage)+".p99") // first, to win when no statistic is near
		for _, statistic := range slices.Sorted(maps.Keys(statistics)) {
			valid = append(valid, string(stage)+"."+statistic)
		}
	}
	return spelling.Nearest(metric, valid)
}

// String is the threshold as it was written.
func (t Threshold) String() string { return t.expression }

// Waits reports whether the threshold limits a waiting time. An unpaced run keeps every queue
// full, so its waiting times measure only the size of the queues.
func (t Threshold) Waits() bool {
	return slices.Contains([]Stage{EndToEnd, Own, Staleness, SendLag, Transit, ReceiveWait, Ack, Heartbeat, Recovery}, t.Stage)
}

func (t Threshold) holds(value float64) bool {
	switch t.operator {
	case "<":
		return value < t.Limit
	case "<=":
		return value <= t.Limit
	case ">":
		return value > t.Limit
	case ">=":
		return value >= t.Limit
	}
	return value == t.Limit
}

func (t Threshold) isCeiling() bool { return strings.HasPrefix(t.operator, "<") }
