package report

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/tickstorm/tickstorm/results"
	"golang.org/x/perf/benchfmt"
)

// writeBenchmarks writes each run as one line of Go's benchmark format. Only what makes runs
// unlike is configuration, since benchstat starts a new table whenever that changes.
func writeBenchmarks(w io.Writer, runs []labelled) error {
	writer := benchfmt.NewWriter(w)
	if _, err := io.WriteString(w, "Unit msg/s better=higher\nUnit delivered/s better=higher\nUnit lost better=lower assume=exact\nUnit failed better=lower assume=exact\n"); err != nil {
		return err
	}
	for _, run := range runs {
		// The cores come last, as in go test, so that a name ending in "-2" is not taken for them.
		name := fmt.Sprintf("Run/scenario=%s%s-%d", namePart(run.Name), when(run.label != "", "/run="+namePart(run.label)), max(run.Machine.Cores, 1))
		line := &benchfmt.Result{Name: benchfmt.Name(name), Iters: 1, Values: benchmarkValues(run.Result)}
		for _, setting := range stated([]fact{
			{"goos", run.Machine.OS}, {"goarch", run.Machine.Arch}, {"cpu", run.Machine.CPU},
			{"format", strconv.Itoa(cmp.Or(run.Format, results.Format))},
			{"valid", strconv.FormatBool(run.Verdict != results.Invalid)},
		}) {
			line.Config = append(line.Config, benchfmt.Config{Key: setting.Label, Value: []byte(Printable(setting.Text)), File: true})
		}
		if err := writer.Write(line); err != nil {
			return err
		}
	}
	return nil
}

func benchmarkValues(r *results.Result) []benchfmt.Value {
	values := []benchfmt.Value{{Value: r.Rate.Achieved, Unit: "msg/s"}, {Value: r.Rate.BytesPerSec, Unit: "B/s"}}
	if r.Messages.Expected > 0 {
		values = append(values, benchfmt.Value{Value: r.Rate.Delivered, Unit: "delivered/s"}, benchfmt.Value{Value: float64(r.Messages.Lost), Unit: "lost"})
	}
	failed := benchfmt.Value{Unit: "failed"}
	if r.Verdict == results.Fail {
		failed.Value = 1
	}
	values = append(values, failed)
	for _, stage := range results.StageOrder {
		for _, statistic := range statistics {
			wanted := stage == results.EndToEnd || statistic.p == 50 || statistic.p == 99
			if ns, ok := r.Latency[stage].Percentile(statistic.p); ok && wanted {
				values = append(values, benchfmt.Value{Value: float64(ns), Unit: fmt.Sprintf("%s-%s-ns", stage, statistic.key)})
			}
		}
	}
	return values
}

// namePart replaces what has a meaning in a benchmark's name.
func namePart(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-.+:", r) {
			return r
		}
		return '_'
	}, text)
}
