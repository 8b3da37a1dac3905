package report

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"
)

func writeText(out *bytes.Buffer, d document) {
	fmt.Fprintln(out, Printable(join("  ", strings.ToUpper(string(d.Verdict)), join(": ", d.Title, d.Headline))))
	for _, reason := range d.Reasons {
		fmt.Fprintln(out, "  -", Printable(reason))
	}
	for _, s := range d.Sections {
		if len(s.Facts) > 0 {
			facts := &table{Words: 2}
			for _, f := range s.Facts {
				facts.add(f.Label, f.Text)
			}
			writeColumns(out, facts, facts.Rows)
		}
		if s.Table != nil {
			writeColumns(out, s.Table, append([][]string{s.Table.Header}, s.Table.Rows...))
		}
		if s.Note != "" {
			fmt.Fprintln(out, Printable(s.Note))
		}
	}
}

// writeColumns does what text/tabwriter cannot: align some columns left and others right.
func writeColumns(out *bytes.Buffer, t *table, rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for column, cell := range row {
			widths[column] = max(widths[column], utf8.RuneCountInString(Printable(cell)))
		}
	}
	out.WriteByte('\n')
	for _, row := range rows {
		var line strings.Builder
		for column, cell := range row {
			width := widths[column]
			if !t.AlignsRight(column) {
				width = -width
			}
			fmt.Fprintf(&line, "%*s  ", width, Printable(cell))
		}
		fmt.Fprintln(out, strings.TrimRight(line.String(), " "))
	}
}
