package report

import (
	"io"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/results/report/internal/chart"
)

// Overlay writes a page that compares two sets of runs: the verdict, some sentences, every run's
// latency curves on shared axes, and a table whose first row is its header. The sets may be empty.
func Overlay(w io.Writer, verdict results.Verdict, sentences []string, rows [][]string, base, next []*results.Result) error {
	d := document{Title: "New against base", Verdict: verdict, Reasons: sentences}
	curves, overTime := percentileChart(), chart.Chart{X: timeAxis, Y: latencyAxis}
	for side, runs := range [][]*results.Result{base, next} {
		name, colour := []string{"base", "new"}[side], chart.Palette(side)
		for _, run := range runs {
			curves.Series = append(curves.Series, percentileCurve(name, colour, run.Latency[results.EndToEnd].Histogram))
			if len(run.Series) > 1 {
				overTime.Series = append(overTime.Series, latencyOverTime(name, colour, spansOf(run), 99))
			}
		}
	}
	const caption = "Each line is one run. A real change moves all the lines of one colour."
	d.add(section{Title: "Latency", Figures: []figure{{"endToEnd by percentile", caption, curves}, {"endToEnd p99 over time", caption, overTime}}})
	d.add(section{Title: "Differences", Table: &table{Header: rows[0], Rows: rows[1:], Words: 1}})
	return writeHTML(w, d)
}
