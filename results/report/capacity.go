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

func capacityHeadline(c *results.Capacity) string {
	if c.Value == 0 {
		return "the search confirmed no load"
	}
	return "the capacity is " + when(c.AtLeast, "at least ") + Number(c.Value) + " " + loadUnit(c)
}

func capacitySection(r *results.Result) section {
	c := r.Capacity
	return section{Title: "Capacity", Table: trialTable(c), Facts: stated([]fact{
		{"Carries", when(c.Value > 0, join(", ", Number(c.MessagesPerSec)+" msg/s", Number(c.MegabytesPerSec)+" MB/s",
			when(c.Fixtures > 0, units.Plural(c.Fixtures, "live fixture")), when(c.Subscribers > 0, units.Plural(c.Subscribers, "subscriber"))))},
		{"Headroom", when(c.Headroom > 0, Number(c.Headroom)+"x the scenario's worst second"+when(c.WorstSecond > 0, " of "+units.Plural(c.WorstSecond, "message")))},
		{"Limited by", when(c.Value > 0, limiter(c.LimitedBy)+when(c.AtLeast, ", so the broker may carry more"))},
		{"Gave way", c.GaveWay},
	})}
}

func limiter(by results.Culprit) string {
	return map[results.Culprit]string{results.ByBroker: "the broker", results.ByGenerator: "tickstorm"}[by]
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
		{Label: "Capacity" + when(c.AtLeast, ", at least"), Value: Number(c.Value), Note: loadUnit(c)},
		{Label: "Messages a second", Value: Number(c.MessagesPerSec), Note: Number(c.MegabytesPerSec) + " MB/s of payload"},
		latencyTile(r, "p99 latency there", results.EndToEnd, 99),
	}
	if c.Headroom > 0 {
		tiles = append(tiles, tile{Label: "Headroom", Value: Number(c.Headroom) + "x", Note: "over the worst second"})
	}
	return append(tiles, tile{Label: "Limited by", Value: limiter(c.LimitedBy)})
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
