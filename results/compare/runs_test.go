package compare

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/results"
)

type edit = func(i int, run *results.Result)

func wantVerdict(t *testing.T, base, next string, want results.Verdict, sentence string) *Comparison {
	t.Helper()
	c, err := compareTexts(base, next, defaults)
	if err != nil {
		t.Fatal(err)
	}
	if c.Verdict != want || !strings.Contains(strings.Join(c.sentences(), "\n"), sentence) {
		t.Errorf("got %s %q, want %s with %q", c.Verdict, c.sentences(), want, sentence)
	}
	return c
}

func TestFailedRuns(t *testing.T) {
	failing := func(count int, how func(*results.Result)) edit {
		return func(i int, r *results.Result) {
			if i < count {
				r.Verdict, r.Reasons = results.Fail, []string{"It broke."}
				how(r)
			}
		}
	}
	somehow := func(*results.Result) {}
	wrongBook := func(r *results.Result) { r.Book.Diverged = 3 }
	slow := func(r *results.Result) { r.Checks = []results.Check{{Expression: "endToEnd.p99<1us"}} }
	for _, test := range []struct {
		name       string
		base, next edit
		want       results.Verdict
		sentence   string
	}{
		{"a wrong book", nil, failing(8, wrongBook), results.Fail, "8 of 8 new runs, against 0 of 8 in the base. Only the new runs had a wrong book."},
		{"once, for any reason", nil, failing(1, somehow), results.Fail, "1 of 8 new runs, against 0 of 8 in the base. It broke."},
		{"before any delivery", nil, failing(8, func(r *results.Result) { r.Latency, r.Messages = nil, results.Messages{} }), results.Fail, "8 of 8"},
		{"with other settings", nil, failing(1, func(r *results.Result) { r.Target.Settings = map[string]string{"limit": "1"} }), results.Fail, "1 of 1"},
		{"in another way", failing(8, slow), failing(8, wrongBook), results.Fail, "a wrong book"},
		{"in the same way", failing(8, slow), failing(8, slow), results.Pass, "failed their own checks"},
		{"always, not once", failing(1, slow), failing(8, slow), results.Fail, "against 1 of 8"},
		{"perhaps more often", failing(1, slow), failing(3, slow), results.Invalid, "3 of 8"},
		{"no longer", failing(8, wrongBook), nil, results.Pass, ""},
		{"a wrong book in an invalid run", nil, failing(1, func(r *results.Result) { r.Verdict, r.Book.Diverged = results.Invalid, 1 }), results.Invalid, "had a wrong book"},
	} {
		t.Run(test.name, func(t *testing.T) {
			wantVerdict(t, runs(8, time.Millisecond, test.base), runs(8, time.Millisecond, test.next), test.want, test.sentence)
		})
	}
}

func target(url string) edit {
	return func(_ int, r *results.Result) {
		r.Target.URL = url
		r.Target.Name, _, _ = strings.Cut(url, ":")
	}
}

func TestUnlikeRunsOnOneSideAreJudgedApart(t *testing.T) {
	const ms = time.Millisecond
	embedded := func(name string) edit {
		return func(_ int, r *results.Result) {
			r.Target = results.Transport{Name: name, URL: fmt.Sprintf("%s://127.0.0.1:%s", name, r.RunID), Embedded: "child process"}
		}
	}
	for label, pair := range map[string][2]edit{
		"smoke mqtt://a:1883":      {target("mqtt://a:1883"), target("nats://a:4222")},
		"smoke mqtt://b:1883":      {target("mqtt://b:1883"), target("mqtt://a:1883")},
		"smoke mqtt://a:1884":      {target("mqtt://a:1884"), target("mqtt://a:1883")},
		"smoke embedded:nats":      {embedded("nats"), embedded("mqtt")},
		"smoke query=acks=1":       {target("kafka://a?acks=1"), target("kafka://a")},
		"smoke qos=1":              {func(_ int, r *results.Result) { r.Workload.QoS = 1 }, nil},
		"smoke codec=sonic":        {func(_ int, r *results.Result) { r.Workload.Codec = "sonic" }, nil},
		"smoke client=paho":        {func(_ int, r *results.Result) { r.Target.Settings = map[string]string{"client": "paho"} }, nil},
		"smoke workers=4":          {func(_ int, r *results.Result) { r.Fleet = &results.Fleet{Workers: 4} }, nil},
		"smoke subscribeTo=ws://g": {func(_ int, r *results.Result) { r.SubscribeTo = &results.Transport{Name: "ws", URL: "ws://g"} }, nil},
		"other":                    {func(_ int, r *results.Result) { r.Name = "other" }, nil},
	} {
		t.Run(label, func(t *testing.T) {
			side := func(latency time.Duration) string { return runs(6, latency, pair[0]) + runs(14, 20*ms, pair[1]) }
			wantVerdict(t, side(ms), side(9*ms), results.Fail, label+" endToEnd.p50 is worse: from 1 ms to 9.04 ms")
			wantVerdict(t, side(ms), side(ms), results.Pass, "")
		})
	}
}

func TestTargetsMayDifferBetweenTheSides(t *testing.T) {
	const ms = time.Millisecond
	wantVerdict(t, runs(6, ms, target("mqtt://a:1")), runs(6, 2*ms, target("nats://b:2")), results.Fail, "smoke endToEnd.p50")
	wantVerdict(t, runs(6, ms, target("mqtt://a:1"))+runs(6, ms, target("nats://a:2")),
		runs(6, ms, target("mqtt://b:3"))+runs(6, 2*ms, target("nats://b:4")), results.Fail, "smoke nats endToEnd.p50")
	newPort := func(_ int, r *results.Result) { r.Target.URL = "mqtt://a:" + r.RunID }
	wantVerdict(t, runs(6, ms, newPort), runs(6, ms, newPort), results.Pass, "used another port")

	_, err := compareTexts(runs(6, ms, target("mqtt://a:1"))+runs(6, ms, target("mqtt://a:2")), runs(6, ms, target("mqtt://a:1")), defaults)
	if err == nil || !strings.Contains(err.Error(), "smoke mqtt://a:2 is in the base but not") {
		t.Errorf("a target that vanished: got %v", err)
	}
}

func TestARunIsOneSample(t *testing.T) {
	const ms = time.Millisecond
	base, one := runs(5, ms, nil), runs(1, 9*ms, nil)
	for _, copies := range []string{strings.Repeat(one, 5), "[" + strings.Repeat(strings.ReplaceAll(one, "\n", "")+",", 4) + one + "]"} {
		if c := wantVerdict(t, base, copies, results.Invalid, "Copies of a new run or file left out: 4."); c.Rows[0].New.Samples != 1 {
			t.Errorf("five copies gave %d samples", c.Rows[0].New.Samples)
		}
	}
	wantVerdict(t, asBenchmarks(t, base), strings.Repeat(asBenchmarks(t, one), 5), results.Invalid, "left out: 4.")
	many := runs(20, ms, nil)
	wantVerdict(t, many, many+runs(5, 9*ms, nil), results.Fail, "both sides hold: 20")
	wantVerdict(t, many, many, results.Pass, "both sides hold: 20")
}

// inFormats is a side with a run in each of the formats, and the same latency in every stage.
func inFormats(t *testing.T, latency time.Duration, rate float64, formats ...int) *Samples {
	samples := &Samples{}
	samples.prepare()
	for _, format := range formats {
		run, err := results.Read(strings.NewReader(runs(1, latency, nil)))
		if err != nil {
			t.Fatal(err)
		}
		run.Format, run.Rate.Achieved = format, rate
		for _, stage := range []results.Stage{results.Staleness, results.Transit, results.Apply} {
			run.Latency[stage] = run.Latency[results.EndToEnd]
		}
		if format == 2 {
			run.Scenario = json.RawMessage(`{"fixtures":20,"addedLater":{"on":false}}`)
		}
		if err := samples.addRun(run, "result.json"); err != nil {
			t.Fatal(err)
		}
	}
	return samples
}

func TestStagesThatChangedMeaningAreNotComparedAcrossFormats(t *testing.T) {
	const ms = time.Millisecond
	first, second := slices.Repeat([]int{1}, 6), slices.Repeat([]int{2}, 6)
	for _, test := range []struct {
		name       string
		base, next []int
		rate       float64
		want       results.Verdict
		note       string
	}{
		{"an upgrade", first, second, 1000, results.Invalid, "format 1 in the base, format 2 in the new results"},
		{"a downgrade", second, first, 1000, results.Invalid, "format 2 in the base, format 1 in the new results"},
		{"within a side", slices.Concat(first, second), second, 1000, results.Invalid, "format 1 and 2 in the base"},
		{"the rate is still judged", first, second, 500, results.Fail, "format 2 in the new results"},
		{"one format", second, second, 1000, results.Fail, ""},
	} {
		c, err := Compare(inFormats(t, ms, 1000, test.base...), inFormats(t, 9*ms, test.rate, test.next...), defaults)
		if err != nil {
			t.Fatalf("%s: %v", test.name, err)
		}
		if c.Verdict != test.want || !strings.Contains(strings.Join(c.Notes, "\n"), test.note) {
			t.Errorf("%s: got %s %q", test.name, c.Verdict, c.sentences())
		}
		oneFormat := test.note == ""
		for metric, want := range map[string]bool{"endToEnd.p50": oneFormat, "staleness.p99": oneFormat, "transport.p50": oneFormat, "apply.p50": true} {
			if got := slices.ContainsFunc(c.Rows, func(row *Row) bool { return row.Metric == metric }); got != want {
				t.Errorf("%s: a row for %s: %v, want %v", test.name, metric, got, want)
			}
		}
		if charted := len(c.overlaid[baseSide]) > 0; charted != oneFormat {
			t.Errorf("%s: curves drawn: %v", test.name, charted)
		}
	}
	for _, options := range []Options{{Tolerance: 0.1, AllowMissing: true}, {Tolerance: 0.1, Metrics: []string{"rate"}}} {
		c, err := Compare(inFormats(t, ms, 1000, first...), inFormats(t, 9*ms, 1000, second...), options)
		if err != nil || c.Verdict != results.Pass {
			t.Errorf("%+v: got %v, %v", options, c, err)
		}
	}
	_, err := Compare(inFormats(t, ms, 1000, first...), inFormats(t, ms, 1000, second...), Options{Metrics: []string{"endToEnd"}})
	if err == nil || !strings.Contains(err.Error(), "heartbeats are timed apart") {
		t.Errorf("asking only for endToEnd: got %v", err)
	}
	wantVerdict(t, "BenchmarkRun/scenario=a-2 1 0 lost 5 endToEnd-p50-ns\n", "format: 2\nBenchmarkRun/scenario=a-2 1 0 lost 50 endToEnd-p50-ns\n", results.Invalid, "format 2 in the new")
}
