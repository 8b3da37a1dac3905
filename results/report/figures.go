package report

import (
	"math"
	"slices"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/results/report/internal/chart"
)

var latencyAxis = chart.Axis{Scale: chart.Log, Label: func(ns float64) string { return typeset(Duration(int64(math.Round(ns)))) }}

func countAxis(title string) chart.Axis { return chart.Axis{Title: Printable(title), Label: Number} }

// percentileChart's x is the number of nines, so that the tail has as much room as the bulk.
func percentileChart() chart.Chart {
	return chart.Chart{Y: latencyAxis, X: chart.Axis{Title: "percentile", Ticks: []chart.Tick{
		{At: 0, Label: "0"}, {At: math.Log10(2), Label: "50"}, {At: 1, Label: "90"}, {At: 2, Label: "99"}, {At: 3, Label: "99.9"},
		{At: 4, Label: "99.99"}, {At: 5, Label: "99.999"}, {At: mostNines, Label: "99.9999"},
	}}}
}

const mostNines, pointsPerNine = 6, 40

// percentileCurve ends where the samples do.
func percentileCurve(name string, colour chart.Colour, samples results.Histogram) chart.Series {
	curve := chart.Series{Name: name, Colour: colour}
	for step := 1; step <= mostNines*pointsPerNine; step++ {
		nines := float64(step) / pointsPerNine
		ns, ok := samples.Percentile(100 * (1 - math.Pow(10, -nines)))
		if !ok {
			break
		}
		curve.Add(nines, float64(ns))
	}
	return curve
}

func percentileFigure(r *results.Result) figure {
	curves := percentileChart()
	stages := []results.Stage{results.EndToEnd, results.Staleness, results.Transit, results.SendLag}
	curves.Rules = latencyLimits(r, stages...)
	// Backwards, so that endToEnd lies on top.
	for i, stage := range slices.Backward(stages) {
		curves.Series = append(curves.Series, percentileCurve(string(stage), chart.Palette(i), r.Latency[stage].Histogram))
	}
	return figure{"By percentile", "endToEnd is how late a price is once it is in the consumer's book.", curves}
}

func latencyLimits(r *results.Result, stages ...results.Stage) []chart.Rule {
	var rules []chart.Rule
	for _, expression := range r.Workload.Thresholds {
		if t, err := results.ParseThreshold(expression); err == nil && slices.Contains(stages, t.Stage) {
			rules = append(rules, chart.Rule{Name: t.String(), Colour: chart.Alarm, At: t.Limit})
		}
	}
	return rules
}

func groupFigure(r *results.Result) figure {
	curves := percentileChart()
	curves.Wide = true
	if len(groupTable(r.Groups).Rows) > 0 {
		for i, group := range r.Groups {
			curves.Series = append(curves.Series, percentileCurve(group.Name, chart.Palette(i), group.Latency[results.EndToEnd].Histogram))
		}
	}
	return figure{"endToEnd by group", "A healthy group's curve should not follow a slow one's.", curves}
}

// journey is the stages in the order that a message meets them, and then their totals.
var journey = []results.Stage{
	results.Encode, results.SendLag, results.Transit, results.Ack, results.ReceiveWait, results.Apply, results.MergePatch, results.EndToEnd, results.Staleness,
}

func stageFigure(stages results.Stages) figure {
	tail := chart.Series{Name: "to the maximum", Colour: chart.Faint}
	bulk := chart.Series{Name: "to p99", Colour: chart.Palette(0), Style: chart.Band}
	median := chart.Series{Name: "median", Colour: chart.Ink, Style: chart.Dots}
	var rows []chart.Tick
	for _, stage := range slices.Backward(journey) {
		p50, ok := stages[stage].Percentile(50)
		if !ok {
			continue
		}
		row := float64(len(rows))
		rows = append(rows, chart.Tick{At: row, Label: string(stage)})
		median.Add(float64(p50), row)
		tail.AddSegment(float64(p50), float64(stages[stage].Max), row)
		if p99, ok := stages[stage].Percentile(99); ok {
			bulk.AddSegment(float64(p50), float64(p99), row)
		}
	}
	return figure{"Where the time went", "The stages in the order that a message meets them, then the total.",
		chart.Chart{X: latencyAxis, Y: chart.Axis{Scale: chart.Rows, Ticks: rows}, Series: []chart.Series{tail, bulk, median}}}
}

func sizeFigure(sizes results.Histogram) figure {
	const binsPerDecade = 24
	bars := chart.Series{Colour: chart.Palette(0), Style: chart.Bars, BarWidth: 1.0 / binsPerDecade}
	total := float64(sizes.Count())
	for _, bucket := range sizes.Buckets {
		bin := math.Floor(math.Log10(float64(max(bucket.Upper, 1))) * binsPerDecade)
		middle, share := math.Pow(10, (bin+0.5)/binsPerDecade), 100*float64(bucket.Count)/total
		if last := len(bars.Points) - 1; last >= 0 && bars.Points[last].X == middle {
			bars.Points[last].Y += share
		} else {
			bars.Add(middle, share)
		}
	}
	size := func(name string, p float64) string {
		bytes, ok := sizes.Percentile(p)
		return when(ok, name+" "+Bytes(float64(bytes)))
	}
	return figure{"Share of messages by payload size", sentence(join(", ", size("median", 50), size("p99", 99), size("largest", 100))), chart.Chart{
		X: chart.Axis{Scale: chart.Log, Label: Bytes}, Y: chart.Axis{Label: func(share float64) string { return Number(share) + "%" }},
		Wide: true, Series: []chart.Series{bars},
	}}
}
