package watch

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/tickstorm/tickstorm/results/report"
)

// listedPublishers is as many as the summary names.
const listedPublishers = 10

// WriteText writes the summary that people read.
func (r *Report) WriteText(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(label, format string, args ...any) {
		fmt.Fprintf(table, "  %s\t%s\n", label, report.Printable(fmt.Sprintf(format, args...)))
	}
	var violations int64
	for _, v := range r.Violations {
		violations += v.Count
	}
	fmt.Fprintf(table, "%s  violations: %s, in %s of %s\n\n", strings.ToUpper(string(r.Verdict)), report.Count(violations),
		report.Duration(r.WindowNs), report.Printable(strings.Join(r.Filters, " and ")))
	for _, v := range r.Violations {
		row(string(v.Rule), "%s", report.Count(v.Count))
		for _, example := range v.Examples {
			row("", "%s", example)
		}
		fmt.Fprintln(table, "\t")
	}
	row("messages", "%s, of which %s conflated; %s fixtures", report.Count(r.Messages), report.Count(r.Conflated), report.Count(r.Fixtures))
	row("rate", "%s/s and %s/s; %s in the busiest second", report.Number(r.Rate.Mean), report.Bytes(r.Rate.BytesPerSec), report.Count(r.Rate.Peak))
	if r.Latency.Count() > 0 {
		var sizes, latencies string
		for i, size := range []int64{r.Sizes.P50Bytes, r.Sizes.P99Bytes} {
			if size > 0 {
				sizes += fmt.Sprintf("%s %s, ", []string{"p50", "p99"}[i], report.Bytes(float64(size)))
			}
		}
		for _, percent := range []float64{50, 90, 99, 99.9} {
			if ns, ok := r.Latency.Percentile(percent); ok {
				latencies += fmt.Sprintf("p%v %s, ", percent, report.Duration(ns))
			}
		}
		row("size", "%smax %s", sizes, report.Bytes(float64(r.Sizes.MaxBytes)))
		row("latency", "%smax %s", latencies, report.Duration(r.Latency.Max))
	}
	for _, p := range r.Publishers[:min(len(r.Publishers), listedPublishers)] {
		row("publisher", "%s: %s messages, longest silence %s", p.ID, report.Count(p.Messages), report.Duration(p.LongestSilenceNs))
	}
	if more := len(r.Publishers) - listedPublishers; more > 0 {
		row("", "and %d more, which --json lists", more)
	}
	label := "kinds"
	for _, kind := range slices.Sorted(maps.Keys(r.Kinds)) {
		row(label, "%-26s %s", kind, report.Count(r.Kinds[kind]))
		label = ""
	}
	fmt.Fprintln(table)
	for _, note := range r.Notes {
		fmt.Fprintln(table, report.Printable(note))
	}
	return table.Flush()
}
