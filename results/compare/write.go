package compare

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/results/report"
)

// Formats lists what Write can produce.
var Formats = []string{"text", "markdown", "json", "html"}

// CheckFormat returns the error that Write would for an unknown format.
func CheckFormat(format string) error {
	if slices.Contains(Formats, format) {
		return nil
	}
	return fmt.Errorf("unknown format %q; use one of %s", format, strings.Join(Formats, ", "))
}

// Write renders the comparison in one of the Formats.
func (c *Comparison) Write(w io.Writer, format string) error {
	var page strings.Builder
	switch format {
	case "text":
		c.writeText(&page)
	case "markdown":
		c.writeMarkdown(&page)
	case "json":
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(c)
	case "html":
		rows := [][]string{columns}
		for _, row := range c.Rows {
			rows = append(rows, row.cells(func(metric string) string { return row.Subject + " " + metric }))
		}
		return report.Overlay(w, c.Verdict, c.sentences(), rows, c.overlaid[baseSide], c.overlaid[newSide])
	default:
		return CheckFormat(format)
	}
	_, err := io.WriteString(w, page.String())
	return err
}

const maxInHeadline = 10

var columns = []string{"metric", "base", "new", "change", "p", "samples", "outcome"}

func (c *Comparison) writeText(page *strings.Builder) {
	table := tabwriter.NewWriter(page, 0, 0, 2, ' ', 0)
	for i, row := range c.Rows {
		if i == 0 || row.Subject != c.Rows[i-1].Subject {
			if i > 0 {
				fmt.Fprintln(table)
			}
			fmt.Fprintf(table, "%s\n  %s\n", report.Printable(row.Subject), strings.Join(columns, "\t"))
		}
		fmt.Fprintf(table, "  %s\n", strings.Join(row.cells(report.Printable), "\t"))
	}
	table.Flush()
	fmt.Fprintf(page, "\n%s\n", c.headline(report.Printable))
	for _, sentence := range c.sentences() {
		fmt.Fprintf(page, "  %s\n", report.Printable(sentence))
	}
}

func (c *Comparison) writeMarkdown(page *strings.Builder) {
	fmt.Fprintf(page, "## tickstorm compare: %s\n\n", c.headline(report.Markdown))
	for _, sentence := range c.sentences() {
		fmt.Fprintf(page, "- %s\n", report.Markdown(sentence))
	}
	var judged, others strings.Builder
	for _, row := range c.Rows {
		cells, table := row.cells(report.Markdown), &judged
		switch row.Outcome {
		case Shown:
			table = &others
		case Worse:
			cells[len(cells)-1] = "**worse**"
		}
		fmt.Fprintf(table, "| %s | %s |\n", report.Markdown(row.Subject), strings.Join(cells, " | "))
	}
	header := "| subject | " + strings.Join(columns, " | ") + " |\n| --- | --- | ---: | ---: | ---: | ---: | ---: | --- |\n"
	if judged.Len() > 0 {
		fmt.Fprintf(page, "\n%s%s", header, &judged)
	}
	if others.Len() > 0 {
		fmt.Fprintf(page, "\n<details><summary>Shown, not judged</summary>\n\n%s%s\n</details>\n", header, &others)
	}
}

// headline is the verdict, and the judged rows that it could not settle.
func (c *Comparison) headline(escape func(string) string) string {
	verdict := strings.ToUpper(string(c.Verdict))
	if c.Verdict == results.Invalid {
		verdict = "UNDECIDED"
	}
	var unsettled []string
	for _, row := range c.Rows {
		if row.Outcome == Noisy || row.Outcome == Undecided {
			unsettled = append(unsettled, row.Subject+" "+row.Metric)
		}
	}
	if more := len(unsettled) - maxInHeadline; more > 0 {
		unsettled = append(unsettled[:maxInHeadline], fmt.Sprintf("and %d more", more))
	}
	if len(unsettled) == 0 {
		return verdict
	}
	return verdict + "  unsettled: " + escape(strings.Join(unsettled, ", "))
}

func (c *Comparison) sentences() []string {
	return slices.Concat(c.Reasons, c.Notes)
}

// cells gives a row's columns, with the user's own words passed through escape.
func (r *Row) cells(escape func(string) string) []string {
	p := ""
	switch {
	case r.P != nil && *r.P < 0.001:
		p = "<0.001"
	case r.P != nil:
		p = fmt.Sprintf("%.3f", *r.P)
	case r.Outcome == Worse || r.Outcome == Better || r.Outcome == Same:
		p = "exact"
	}
	samples := fmt.Sprintf("%d+%d", r.Base.Samples, r.New.Samples)
	outcome := string(r.Outcome)
	if r.Outcome == Shown {
		outcome = "not judged"
	}
	return []string{escape(r.Metric), r.side(r.Base, r.failures[baseSide]), r.side(r.New, r.failures[newSide]), r.changeText(), p, samples, outcome}
}

func (r *Row) side(s Summary, failures int) string {
	switch {
	case s.Samples == 0:
		return "-"
	case r.key() == failedRuns:
		return fmt.Sprintf("%d of %d", failures, s.Samples)
	case r.Unit == "msg" && s.Min != s.Max: // a median of zero would hide a rare loss
		return quantity(r.Unit, s.Min) + " to " + quantity(r.Unit, s.Max)
	}
	return quantity(r.Unit, s.Median)
}

func (r *Row) changeText() string {
	switch {
	case r.key() == failedRuns:
		return "-"
	case r.Change != nil:
		return fmt.Sprintf("%+.1f%%", *r.Change*100)
	case r.Base.Samples == 0 || r.New.Samples == 0:
		return "-"
	}
	return "from 0"
}
