// Package report renders saved results for people and for other tools. Every format is drawn from
// the result alone, so a report can be made again at any time.
package report

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/results/internal/units"
	"github.com/tickstorm/tickstorm/results/spelling"
)

// Formats lists what Render writes. SideBySide writes all but "hlog".
var Formats = []string{"text", "html", "markdown", "junit", "csv", "benchfmt", "hlog"}

// labelled is a run and what tells it from those beside it. A run on its own has no label.
type labelled struct {
	label string
	*results.Result
}

// CheckFormat returns the error that Render would for an unknown format.
func CheckFormat(format string) error {
	if slices.Contains(Formats, format) {
		return nil
	}
	return fmt.Errorf("unknown report format %q; did you mean %q? The formats are %s", format, spelling.Nearest(format, Formats), strings.Join(Formats, ", "))
}

// Render writes one result in one of Formats.
func Render(w io.Writer, format string, r *results.Result) error {
	return render(w, format, []labelled{{Result: r}}, func(detailed bool) document { return runDocument(r, detailed) })
}

// SideBySide writes several runs for comparison, such as a sweep or one scenario on several
// targets. Each run has a label.
func SideBySide(w io.Writer, format string, labels []string, runs []*results.Result) error {
	if len(runs) == 0 || len(labels) != len(runs) {
		return fmt.Errorf("side by side takes one or more runs with a label each, not %d with %d", len(runs), len(labels))
	}
	all := make([]labelled, len(runs))
	for i, run := range runs {
		all[i] = labelled{labels[i], run}
	}
	return render(w, format, all, func(detailed bool) document { return sideBySideDocument(all, detailed) })
}

// render writes all or nothing. Only a page has room for the detailed document.
func render(w io.Writer, format string, runs []labelled, describe func(detailed bool) document) error {
	var out bytes.Buffer
	err := CheckFormat(format)
	switch format {
	case "text":
		writeText(&out, describe(false))
	case "markdown":
		writeMarkdown(&out, describe(false))
	case "html":
		err = writeHTML(&out, describe(true))
	case "junit":
		err = writeJUnit(&out, runs)
	case "csv":
		err = writeCSV(&out, runs)
	case "benchfmt":
		err = writeBenchmarks(&out, runs)
	case "hlog":
		if len(runs) > 1 {
			return errors.New("an interval log holds one run; render each result by itself")
		}
		err = writeIntervalLog(&out, runs[0].Result)
	}
	if err == nil {
		_, err = out.WriteTo(w)
	}
	return err
}

// Duration writes nanoseconds to three significant digits, in ASCII: "51.2 us", "25 ms".
func Duration(ns int64) string { return units.Duration(ns) }

// Count writes a whole number with its thousands marked: "1,234,567".
func Count(n int64) string { return units.Count(n) }

// Number writes a rate or other measure: whole from 100 up, and to three significant digits below.
func Number(value float64) string { return units.Number(value) }

// Bytes writes a size to three significant digits, in powers of 1,000: "612 B", "1.5 MB".
func Bytes(bytes float64) string { return units.Bytes(bytes) }
