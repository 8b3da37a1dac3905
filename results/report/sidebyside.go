package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/results/report/internal/chart"
)

func sideBySideDocument(runs []labelled, detailed bool) document {
	d := document{Title: runs[0].Name}
	var all []*results.Result
	passed := 0
	for _, run := range runs {
		if run.Verdict == results.Pass {
			passed++
		}
		all = append(all, run.Result)
		for _, reason := range run.Reasons {
			d.Reasons = append(d.Reasons, run.label+": "+reason)
		}
	}
	d.Verdict, d.Headline = results.WorstVerdict(all...), fmt.Sprintf("%d of %d runs passed", passed, len(runs))
	// Figures under different guarantees are not alike, so those come first.
	d.add(section{Title: "What was run", Facts: sharedFacts(runs)}, section{Title: "Side by side", Table: sideBySideTable(runs), Note: savingsNote(runs)})
	if detailed {
		d.add(section{Title: "Latency", Figures: []figure{curvesFigure(runs, results.EndToEnd), curvesFigure(runs, results.Staleness)}})
	}
	return d
}

// sharedFacts states once what the runs have in common, and for each run what they do not.
func sharedFacts(runs []labelled) []fact {
	var facts []fact
	state := func(label string, describe func(*results.Result) string) {
		if !slices.ContainsFunc(runs, func(run labelled) bool { return describe(run.Result) != describe(runs[0].Result) }) {
			facts = append(facts, fact{label, describe(runs[0].Result)})
			return
		}
		for _, run := range runs {
			facts = append(facts, fact{label, run.label + ": " + cmp.Or(describe(run.Result), noFigure)})
		}
	}
	state("Workload", workload)
	if slices.ContainsFunc(runs, func(run labelled) bool { return !isTarget(run.label) }) {
		state("Target", func(r *results.Result) string {
			if r.Target.Embedded != "" {
				return "embedded " + r.Target.Name + " broker" // on a new port each time
			}
			return r.Target.URL
		})
	}
	state("Read from", func(r *results.Result) string { return cmp.Or(r.SubscribeTo, &results.Transport{}).URL })
	state("Guarantee", guarantee)
	return stated(facts)
}

func isTarget(label string) bool {
	return strings.Contains(label, "://") || strings.HasPrefix(label, "embedded:")
}

func sideBySideTable(runs []labelled) *table {
	t := &table{Header: []string{""}, Words: 1}
	for _, run := range runs {
		t.Header = append(t.Header, run.label)
	}
	row := func(name string, cell func(labelled) string) {
		cells := []string{name}
		for _, run := range runs {
			cells = append(cells, cell(run))
		}
		if slices.ContainsFunc(cells[1:], func(cell string) bool { return cell != noFigure }) {
			t.add(cells...)
		}
	}
	latency := func(stage results.Stage, names ...string) {
		for _, statistic := range statistics {
			if slices.Contains(names, statistic.name) {
				row(string(stage)+" "+statistic.name, func(r labelled) string { return percentile(r.Latency[stage].Histogram, statistic.p) })
			}
		}
	}
	row("verdict", func(r labelled) string { return string(r.Verdict) })
	row("capacity", func(r labelled) string {
		if r.Capacity == nil || r.Capacity.Value == 0 {
			return noFigure
		}
		return when(r.Capacity.AtLeast, "at least ") + Number(r.Capacity.Value) + " " + loadUnit(r.Capacity)
	})
	row("target msg/s", func(r labelled) string {
		if r.Rate.Target == nil {
			return "unpaced"
		}
		return Number(*r.Rate.Target)
	})
	row("achieved msg/s", func(r labelled) string { return Number(r.Rate.Achieved) })
	row("delivered msg/s", func(r labelled) string { return Number(r.Rate.Delivered) })
	row("payload", func(r labelled) string { return Bytes(r.Rate.BytesPerSec) + "/s" })
	if base, varied := leastConflated(runs); varied && base.Workload.Pace == "matches" {
		row("conflation, wall time", func(r labelled) string {
			return cmp.Or(when(r.Workload.ConflateNs == 0, "off"), Duration(r.Workload.ConflateWallNs))
		})
		row("messages saved", func(r labelled) string { return saved(base, r, base.Rate.Achieved, r.Rate.Achieved) })
		row("bytes saved", func(r labelled) string { return saved(base, r, base.Rate.BytesPerSec, r.Rate.BytesPerSec) })
	}
	latency(results.Staleness, "p50", "p99")
	latency(results.EndToEnd, "p50", "p99", "p99.9", "max")
	latency(results.SendLag, "p50", "p99")
	latency(results.Ack, "p99")
	row("lost", func(r labelled) string { return Count(r.Messages.Lost) })
	row("duplicated", func(r labelled) string { return Count(r.Messages.Duplicated) })
	row("reordered", func(r labelled) string { return Count(r.Messages.Reordered) })
	row("book", func(r labelled) string { return bookState(r.Book) })
	return t
}

func leastConflated(runs []labelled) (least labelled, varied bool) {
	byWindow := func(a, b labelled) int { return cmp.Compare(a.Workload.ConflateNs, b.Workload.ConflateNs) }
	least = slices.MinFunc(runs, byWindow)
	return least, byWindow(least, slices.MaxFunc(runs, byWindow)) != 0
}

// saved has no figure for a run that fell behind, whose shortfall would pass for a saving.
func saved(base, run labelled, before, after float64) string {
	if before <= 0 || base.MissedRate() || run.MissedRate() {
		return noFigure
	}
	return fmt.Sprintf("%.1f%%", 100*(1-after/before))
}

func savingsNote(runs []labelled) string {
	base, varied := leastConflated(runs)
	if varied && base.Workload.Pace != "matches" {
		return "With the rate set, conflation shows no savings and no staleness. Pace the runs with --speed to see them."
	}
	return when(varied, "Savings are against "+base.label+". Weigh them against staleness: endToEnd leaves out the wait in the window.")
}

func curvesFigure(runs []labelled, stage results.Stage) figure {
	curves := percentileChart()
	for i, run := range runs {
		curves.Series = append(curves.Series, percentileCurve(run.label, chart.Palette(i), run.Latency[stage].Histogram))
	}
	return figure{string(stage) + " by percentile", sentence(stageMeanings[stage]), curves}
}
