package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/results/internal/units"
	"github.com/tickstorm/tickstorm/results/report/internal/chart"
)

func loadUnit(c *results.Capacity) string {
	if group, ok := strings.CutPrefix(c.Vary, "group:"); ok {
		return "subscribers in " + group
	}
	if c.Vary == "rate" {
		return "msg/s"
	}
	return c.Vary
}

func capacityHeadline(r *results.Result) string {
	c := r.Capacity
	if c.Value == 0 {
		return "the search confirmed no load"
	}
	return "the capacity is " + when(c.AtLeast, "at least ") + Number(c.Value) + " " + loadUnit(c) + when(c.Vary != "rate", quickened(r.Workload))
}

// quickened keeps a count of matches that play faster than life from passing for one of real matches.
func quickened(w results.Workload) string {
	return when(w.Pace == "matches" && w.Speed != 1, " at "+Number(w.Speed)+"x speed")
}

// limitLoad is the lightest load above the answer that did not pass, or 0 if the search met none.
func limitLoad(c *results.Capacity) (load float64) {
	for i, trial := range c.Trials {
		passedLater := slices.ContainsFunc(c.Trials[i:], func(t results.Trial) bool { return t.Load == trial.Load && t.Verdict == results.Pass })
		if !passedLater && trial.Load > c.Value && (load == 0 || trial.Load < load) {
			load = trial.Load
		}
	}
	return load
}

func capacitySection(r *results.Result) section {
	c := r.Capacity
	return section{Title: "Capacity", Table: trialTable(c), Facts: stated([]fact{
		{"Carries", when(c.Value > 0, join(", ", Number(c.MessagesPerSec)+" msg/s", Number(c.MegabytesPerSec)+" MB/s",
			when(c.Fixtures > 0, units.Plural(c.Fixtures, "live fixture")), when(c.Subscribers > 0, units.Plural(c.Subscribers, "subscriber")),
			when(r.Workload.Subscribers > 1, Number(r.Rate.Delivered)+" deliveries a second")))},
		{"Headroom", when(c.Headroom > 0, Number(c.Headroom)+"x the scenario's worst second"+when(c.WorstSecond > 0, " of "+units.Plural(c.WorstSecond, "message")))},
		{"Limited by", when(c.Value > 0, limiter(c)+when(c.AtLeast, ", so the broker may carry more"))},
		{"Gave way", when(c.Value > 0 && limitLoad(c) > 0, "At "+Number(limitLoad(c))+" "+loadUnit(c)+": ") + c.GaveWay},
	})}
}

func limiter(c *results.Capacity) string {
	switch {
	case c.LimitedBy == results.ByBroker:
		return "the broker"
	case limitLoad(c) == 0:
		return "--max"
	}
	return "tickstorm"
}

func trialTable(c *results.Capacity) *table {
	t := &table{Header: []string{"Trial", loadUnit(c), "held", "achieved/s", "delivered/s", "p50", "p99", "lost", "verdict"}, Words: 1, Remarks: true}
	for i, trial := range c.Trials {
		t.add(Count(int64(i+1))+when(trial.Confirming, " (confirming)"), Number(trial.Load), Duration(trial.WindowNs), Number(trial.Rate.Achieved),
			Number(trial.Rate.Delivered), optionalDuration(trial.P50Ns), optionalDuration(trial.P99Ns), Count(trial.Lost), string(trial.Verdict))
	}
	return t
}

func optionalDuration(ns *int64) string {
	if ns == nil {
		return noFigure
	}
	return Duration(*ns)
}

func capacityTiles(r *results.Result) []tile {
	c := r.Capacity
	if c.Value == 0 {
		return runTiles(r)
	}
	tiles := []tile{
		{Label: "Capacity" + when(c.AtLeast, ", at least"), Value: Number(c.Value), Note: loadUnit(c) + when(c.Vary != "rate", quickened(r.Workload))},
		{Label: "Messages a second", Value: Number(c.MessagesPerSec), Note: Number(c.MegabytesPerSec) + " MB/s of payload"},
		latencyTile(r, "p99 latency there", results.EndToEnd, 99),
	}
	if c.Vary == "rate" {
		tiles[1] = tile{Label: "Payload", Value: Number(c.MegabytesPerSec) + " MB/s"}
	}
	if c.Headroom > 0 {
		tiles = append(tiles, tile{Label: "Headroom", Value: Number(c.Headroom) + "x", Note: "over the worst second"})
	}
	return append(tiles, tile{Label: "Limited by", Value: limiter(c)})
}

func capacityFigure(r *results.Result) figure {
	c := r.Capacity
	p50 := chart.Series{Name: "p50", Colour: chart.Palette(2), Dots: true}
	p99 := chart.Series{Name: "p99", Colour: chart.Palette(0), Dots: true}
	rejected := chart.Series{Name: "did not pass", Colour: chart.Alarm, Style: chart.Crosses}
	for _, trial := range slices.SortedStableFunc(slices.Values(c.Trials), func(a, b results.Trial) int { return cmp.Compare(a.Load, b.Load) }) {
		if trial.P50Ns != nil {
			p50.Add(trial.Load, float64(*trial.P50Ns))
		}
		if trial.P99Ns != nil {
			p99.Add(trial.Load, float64(*trial.P99Ns))
			if trial.Verdict != results.Pass {
				rejected.Add(trial.Load, float64(*trial.P99Ns))
			}
		}
	}
	curve := chart.Chart{X: countAxis(loadUnit(c)), Y: latencyAxis, Wide: true, Series: []chart.Series{p99, p50, rejected}, Rules: latencyLimits(r, results.EndToEnd)}
	if c.Value > 0 {
		curve.Rules = append(curve.Rules, chart.Rule{Name: "capacity", Colour: chart.Good, At: c.Value, Upright: true})
	}
	return figure{"Latency against load", "Each point is the endToEnd latency of one trial.", curve}
}
