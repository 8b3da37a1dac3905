package report

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/results/report/internal/chart"
)

// document is what a report for people says, before it is text, Markdown or a page. Its strings
// are plain text, which each writer escapes.
type document struct {
	Title    string
	Subtitle string
	Verdict  results.Verdict
	Headline string
	Reasons  []string
	Tiles    []tile
	Sections []section
}

// tile is a figure that a page shows large.
type tile struct {
	Label, Value, Note string
	Bad                bool
}

type section struct {
	Title   string
	Facts   []fact
	Figures []figure
	Table   *table
	Note    string
	Command string
}

type fact struct{ Label, Text string }

type figure struct {
	Title, Caption string
	Chart          chart.Chart
}

type table struct {
	Header []string
	Rows   [][]string
	// Words is how many of the first columns hold words. The rest hold figures, and align right,
	// except a last column of Remarks.
	Words   int
	Remarks bool
}

func (t *table) add(cells ...string) { t.Rows = append(t.Rows, cells) }

// AlignsRight reports whether a column holds figures.
func (t *table) AlignsRight(column int) bool {
	return column >= t.Words && (!t.Remarks || column < len(t.Header)-1)
}

// add leaves out a section with nothing in it.
func (d *document) add(sections ...section) {
	for _, s := range sections {
		drawn := s.Figures[:0]
		for _, f := range s.Figures {
			if !f.Chart.Empty() {
				drawn = append(drawn, f)
			}
		}
		s.Figures = drawn
		if s.Table != nil && len(s.Table.Rows) == 0 {
			s.Table = nil
		}
		if len(s.Facts) > 0 || len(s.Figures) > 0 || s.Table != nil || s.Command != "" {
			d.Sections = append(d.Sections, s)
		}
	}
}

// Printable makes text from a user or a broker safe to show on one line of a terminal. Control
// characters, and those that reorder text, become escapes such as \x1b.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == 'µ': // as in Go's durations; the rest of what tickstorm writes is ASCII
			out.WriteByte('u')
		case unicode.IsSpace(r):
			out.WriteByte(' ')
		case unicode.IsGraphic(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// join leaves out the empty parts.
func join(separator string, parts ...string) string { return strings.Join(filled(parts), separator) }

// list is join for a sentence: "a, b and c".
func list(parts ...string) string {
	parts = filled(parts)
	last := max(len(parts)-1, 0)
	return join(" and ", join(", ", parts[:last]...), join("", parts[last:]...))
}

func filled(parts []string) []string {
	return slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" })
}

// when is text if the condition holds, and otherwise nothing for join to leave out.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
