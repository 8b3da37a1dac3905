package results_test

import (
	"strings"
	"testing"

	"github.com/tickstorm/tickstorm/results"
)

func TestParseThreshold(t *testing.T) {
	for _, want := range []struct {
		expression        string
		stage             results.Stage
		percentile, limit float64
		waits             bool
	}{
		{"endToEnd.p99<5ms", results.EndToEnd, 99, 5e6, true},
		{" staleness.p99.9 <= 1.5 s ", results.Staleness, 99.9, 1.5e9, true},
		{"sendLag.p999<250µs", results.SendLag, 99.9, 250e3, true},
		{"transport.p9999<1s", results.Transit, 99.99, 1e9, true},
		{"apply.max<20us", results.Apply, 100, 20e3, false},
		{"encode.p50<1us", results.Encode, 50, 1e3, false},
		{"lost<=10", "", 0, 10, false},
		{"messages.unrecovered==0", "", 0, 0, false},
		{"rate.achieved>=1e3", "", 0, 1000, false},
	} {
		got, err := results.ParseThreshold(want.expression)
		if err != nil || got.Stage != want.stage || got.Percentile != want.percentile || got.Limit != want.limit || got.Waits() != want.waits {
			t.Errorf("%q: %#v, %v", want.expression, got, err)
		}
	}
}

func TestBadThresholdsSayWhatIsWrong(t *testing.T) {
	for expression, want := range map[string]string{
		"endToEnd.p99<5":     "needs its unit",
		"endToEnd.p99<0":     "needs its unit",
		"p99<5":              `"endToEnd.p99"`,
		"endtoend.p99<5ms":   `"endToEnd.p99"`,
		"endToEnd<5ms":       `"endToEnd.p99"`,
		"stalness.p50<5ms":   `"staleness.p50"`,
		"sendLag.mx<5ms":     `"sendLag.max"`,
		"lots<=1":            `"lost"`,
		"duplicates<1":       `"duplicated"`,
		"rate.acheived>1":    `"rate.achieved"`,
		"endToEnd.p99":       "quotes",
		"":                   "such as",
		"lost=<1":            "not a comparison",
		"lost<=5ms":          "plain number",
		"lost<=NaN":          "plain number",
		"lost<=-1":           "plain number",
		"endToEnd.p99<quick": "is a duration",
		"endToEnd.p99<-1ms":  "is a duration",
	} {
		if _, err := results.ParseThreshold(expression); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %s", expression, err, want)
		}
	}
}

func FuzzThreshold(f *testing.F) {
	f.Add("endToEnd.p99.9<=5ms")
	f.Add("lost>1e3")
	f.Fuzz(func(t *testing.T, expression string) {
		_, err := results.ParseThreshold(expression)
		r := healthy()
		r.Workload.Thresholds = []string{expression}
		if r.Judge(); (r.Verdict == results.Pass) != (err == nil && r.Checks[0].Met) {
			t.Errorf("%s, with %+v and %v", r.Verdict, r.Checks, err)
		}
	})
}
