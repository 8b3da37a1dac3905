package report_test

import (
	"bytes"
	"encoding/csv"
	"encoding/xml"
	"html"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/HdrHistogram/hdrhistogram-go"
	"golang.org/x/perf/benchfmt"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/results/report"
)

const known = 25 * time.Millisecond

var forPeople = []string{"text", "markdown", "html", "junit"}

var markup = regexp.MustCompile(`<[^>]*>|\*\*|\|`)

// words is what a reader sees, with single spaces.
func words(format, output string) string {
	if format != "text" {
		output = html.UnescapeString(markup.ReplaceAllString(output, " "))
	}
	return strings.Join(strings.Fields(output), " ")
}

func requireAll(t *testing.T, what, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%s lacks %q:\n%.3000s", what, want, text)
		}
	}
}

func TestKnownLatencyReadsTheSameForPeople(t *testing.T) {
	for _, format := range forPeople {
		requireAll(t, format, words(format, render(t, format, steady(known))),
			"endToEnd 30,000 25 ms 25 ms 25 ms 25 ms 25 ms 25 ms", "sendLag 0 -", "message arrived unaltered, the book is right and every threshold was met",
			"endToEnd.p99<50ms 25 ms met",
			"achieved (target 1,000)", "10,000 published, 30,000 expected by 3 subscribers", "400 ms of match time (40 ms of wall time)", "at most once")
	}
}

func TestFailureLeadsWithItsReasons(t *testing.T) {
	r := eventful(10)
	for _, format := range forPeople {
		text := words(format, render(t, format, r))
		requireAll(t, format, text, "mobile (scripted) 2 500 40", "recovery in mobile 2 2 s", "1 disconnect", "mobile 4 s 1.5 s 2 connection reset", "MISSED")
		for _, reason := range r.Reasons {
			if at := strings.Index(text, reason); at < 0 || at > strings.Index(text, "Workload") {
				t.Errorf("%s has %q at %d", format, reason, at)
			}
		}
	}
}

func readCSV(t *testing.T, output string) (rows []map[string]string) {
	t.Helper()
	records, err := csv.NewReader(strings.NewReader(output)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, column := range records[0] {
			row[column] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestCSV(t *testing.T) {
	var scopes []string
	for _, row := range readCSV(t, render(t, "csv", steady(known))) {
		scopes = append(scopes, row["scope"]+":"+row["published"]+":"+row["delivered"])
		if row["p50Ns"] != "25000000" || row["maxNs"] != "25000000" || row["verdict"] != "pass" {
			t.Errorf("%v", row)
		}
	}
	if want := append([]string{"run:10000:30000", "group::30000"}, slices.Repeat([]string{"second:1000:3000"}, 10)...); !slices.Equal(scopes, want) {
		t.Errorf("%v", scopes)
	}
}

func readBenchmarks(t *testing.T, output string) (lines []*benchfmt.Result) {
	t.Helper()
	for reader := benchfmt.NewReader(strings.NewReader(output), "report"); reader.Scan(); {
		switch record := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			t.Fatal(record)
		case *benchfmt.Result:
			lines = append(lines, record.Clone())
		}
	}
	return lines
}

func TestBenchstatsReaderReadsTheBenchmarks(t *testing.T) {
	invalid := steady(known)
	invalid.Verdict = results.Invalid
	lines := readBenchmarks(t, render(t, "benchfmt", invalid)+render(t, "benchfmt", steady(known)))
	if len(lines) != 2 || lines[0].GetConfig("valid") != "false" || lines[1].GetConfig("valid") != "true" || lines[1].Name.String() != "Run/scenario=matchday-2" {
		t.Fatalf("%+v", lines)
	}
	for unit, want := range map[string]float64{"endToEnd-p50-sec": 0.025, "endToEnd-p99-sec": 0.025, "msg/s": 999.5, "lost": 0} {
		if got, ok := lines[1].Value(unit); !ok || math.Abs(got-want) > 1e-12 {
			t.Errorf("%v %s, want %v", got, unit, want)
		}
	}
}

func readIntervals(t *testing.T, output string) (intervals []*hdrhistogram.Histogram) {
	t.Helper()
	for reader := hdrhistogram.NewHistogramLogReader(strings.NewReader(output)); ; {
		interval, err := reader.NextIntervalHistogram()
		if err != nil {
			t.Fatal(err)
		}
		if interval == nil {
			return intervals
		}
		intervals = append(intervals, interval)
	}
}

func TestHdrHistogramReadsTheIntervalLog(t *testing.T) {
	r := steady(known)
	r.Series[9].EndToEnd.Merge(constant(2*time.Hour, 1))
	intervals := readIntervals(t, render(t, "hlog", r))
	if len(intervals) != 10 || !intervals[9].ValuesAreEquivalent(intervals[9].Max(), int64(2*time.Hour)) {
		t.Fatalf("%d intervals, or the longest sample is gone", len(intervals))
	}
	for i, interval := range intervals {
		startMs := r.StartedAt.UnixMilli() + int64(i)*1000
		if interval.TotalCount() != r.Series[i].EndToEnd.Count() || !interval.ValuesAreEquivalent(interval.ValueAtPercentile(99), int64(known)) ||
			interval.StartTimeMs() != startMs || interval.EndTimeMs() != startMs+1000 {
			t.Errorf("second %d: %d samples, p99 %d, from %d to %d", i, interval.TotalCount(), interval.ValueAtPercentile(99), interval.StartTimeMs(), interval.EndTimeMs())
		}
	}
}

type junitSuite struct {
	Name     string   `xml:"name,attr"`
	Tests    int      `xml:"tests,attr"`
	Failures int      `xml:"failures,attr"`
	Errors   int      `xml:"errors,attr"`
	Failed   []string `xml:"testcase>failure"`
	Erred    []string `xml:"testcase>error"`
}

func readJUnit(t *testing.T, output string) []junitSuite {
	t.Helper()
	var all struct {
		Suites []junitSuite `xml:"testsuite"`
	}
	if err := xml.Unmarshal([]byte(output), &all); err != nil {
		t.Fatal(err)
	}
	return all.Suites
}

func TestJUnitFollowsTheVerdict(t *testing.T) {
	interrupted := steady(known)
	interrupted.Faults = []results.Fault{{By: results.ByGenerator, Reason: "Interrupted."}}
	interrupted.Judge()
	for r, want := range map[*results.Result][2]int{steady(known): {0, 0}, steady(time.Second): {2, 0}, interrupted: {0, 1}} {
		s := readJUnit(t, render(t, "junit", r))[0]
		if s.Tests != 2 || [2]int{s.Failures, s.Errors} != want || [2]int{len(s.Failed), len(s.Erred)} != want {
			t.Errorf("%s: %+v", r.Verdict, s)
		}
	}
}

// named puts one text everywhere that a user's or a broker's can appear.
func named(text string) *results.Result {
	r := eventful(5)
	r.Name, r.Command, r.RunID, r.Groups[1].Name, r.Incidents[0].Kind, r.Outages[0].Who, r.Outages[0].Cause = text, text, text, text, text, text, text
	r.Target = results.Transport{Name: text, URL: text, Guarantee: text, Settings: map[string]string{text: text}}
	r.Machine.CPU, r.Workload.Sports, r.Groups[1].Thresholds = text, []string{text}, []string{text}
	r.Faults = []results.Fault{{By: results.ByBroker, Reason: text}}
	r.Capacity = searched().Capacity
	r.Capacity.Vary, r.Capacity.GaveWay = "group:"+text, text
	r.Judge()
	return r
}

func sideBySide(t *testing.T, format string, labels []string, runs ...*results.Result) string {
	t.Helper()
	var out bytes.Buffer
	if err := report.SideBySide(&out, format, labels, runs); err != nil {
		t.Fatalf("%s: %v", format, err)
	}
	return out.String()
}

func overlay(t *testing.T, text string, base, next []*results.Result) string {
	t.Helper()
	var out bytes.Buffer
	if err := report.Overlay(&out, results.Fail, []string{text}, [][]string{{text, "change"}, {text, "+20%"}}, base, next); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestMarkupStaysText(t *testing.T) {
	const name = "</script><b>"
	r := named(name)
	indentedCode := regexp.MustCompile(`(?m)^    .*$`)
	for what, output := range map[string]string{
		"html": render(t, "html", r), "junit": render(t, "junit", r), "markdown": indentedCode.ReplaceAllString(render(t, "markdown", r), ""),
		"side by side": sideBySide(t, "html", []string{name}, r), "overlay": overlay(t, name, []*results.Result{r}, nil),
	} {
		if strings.Contains(output, "<b>") || strings.Contains(output, "</script") || !strings.Contains(html.UnescapeString(output), name) {
			t.Errorf("%s:\n%.2000s", what, output)
		}
	}
	if got := readJUnit(t, render(t, "junit", r))[0].Name; got != name {
		t.Errorf("JUnit's suite is %q", got)
	}
	requireAll(t, "markdown", render(t, "markdown", named("a|b [c](d) *e*")), `| a\|b \[c\](d) \*e\* (scripted) |`)
}

func TestFormulasStayText(t *testing.T) {
	for _, name := range []string{"=1+1", "+1", "-1", "@SUM(A1)", "\t=1+1"} {
		rows := readCSV(t, sideBySide(t, "csv", []string{name}, named(name)))
		for _, row := range rows {
			for column, cell := range row {
				if strings.IndexAny(cell, "=+-@\t") == 0 {
					t.Fatalf("%s holds %q", column, cell)
				}
			}
		}
		if want := "'" + strings.TrimSpace(name); rows[0]["scenario"] != want {
			t.Errorf("%q, want %q", rows[0]["scenario"], want)
		}
	}
}

func TestControlCharactersAreNeutralised(t *testing.T) {
	r := named("a\x1b[2J\r\nBenchmarkForged 1 1 ns/op\u202e\x9b")
	for _, format := range report.Formats {
		output := render(t, format, r)
		if strings.ContainsFunc(output, func(c rune) bool { return c != '\n' && c != '\t' && !unicode.IsGraphic(c) }) || strings.Contains(output, "\nBenchmarkForged") {
			t.Errorf("%s: %.500q", format, output)
		}
	}
	if len(readBenchmarks(t, render(t, "benchfmt", r))) != 1 || len(readIntervals(t, render(t, "hlog", r))) != 5 {
		t.Error("a name changed what a reader finds")
	}
}

func TestOnlyThePageLeavesASCII(t *testing.T) {
	r := eventful(5)
	r.Reasons = append(r.Reasons, (250 * time.Microsecond).String())
	for _, format := range report.Formats {
		if output := render(t, format, r); format != "html" && strings.ContainsFunc(output, func(c rune) bool { return c > unicode.MaxASCII }) {
			t.Errorf("%s:\n%s", format, output)
		}
	}
}

func TestSparseResultsRenderWithoutNaN(t *testing.T) {
	single := &results.Result{WindowNs: 1, Series: []results.Second{{Published: 1, EndToEnd: constant(0, 1)}}, PayloadSizes: constant(1, 1)}
	single.Latency.Add(results.EndToEnd, constant(0, 2))
	silent := steady(known)
	silent.Latency, silent.Series, silent.Rate, silent.Capacity = nil, make([]results.Second, 3), results.Rate{}, &results.Capacity{}
	saved, err := results.Load("../testdata/format1.json")
	if err != nil {
		t.Fatal(err)
	}
	runs := []*results.Result{{}, single, silent, steady(-known), steady(math.MaxInt64), saved}
	undefined := regexp.MustCompile(`\b(NaN|Inf)\b|%!|<nil>`)
	outputs := []string{overlay(t, "title", runs, runs), overlay(t, "title", nil, nil)}
	for _, format := range report.Formats {
		for _, r := range runs {
			outputs = append(outputs, render(t, format, r))
		}
		if format != "hlog" {
			outputs = append(outputs, sideBySide(t, format, make([]string, len(runs)), runs...))
		}
	}
	for _, output := range outputs {
		if found := undefined.FindString(output); found != "" || output == "" {
			t.Errorf("%q in:\n%.2000s", found, output)
		}
	}
}

func TestCapacity(t *testing.T) {
	r := searched()
	r.Workload.Pace, r.Workload.Speed = "matches", 30
	for _, format := range forPeople {
		requireAll(t, format, words(format, render(t, format, r)), "capacity is 1,200 fixtures at 30x speed", "41,000 msg/s, 24.6 MB/s, 1,200 live fixtures, 3 subscribers",
			"6.5x the scenario's worst second", "At 1,400 fixtures: Latency gave way first.", "4 1,600 10 s 1,000 2,999 76.8 ms 76.8 ms 0 fail")
	}
	requireAll(t, "html", render(t, "html", r), "Latency against load", "did not pass")
	if rows := readCSV(t, render(t, "csv", r)); rows[len(rows)-1]["load"] != "1400" || rows[len(rows)-1]["verdict"] != "fail" {
		t.Errorf("%v", rows[len(rows)-1])
	}
	r.Capacity.AtLeast, r.Capacity.LimitedBy, r.Capacity.Vary = true, results.ByGenerator, "group:mobile"
	requireAll(t, "text", render(t, "text", r), "at least 1,200 subscribers in mobile", "tickstorm, so the broker may carry more")
	r.Capacity.Value = 1600
	requireAll(t, "text", render(t, "text", r), "--max, so the broker may carry more")
}

func TestSideBySideWeighsStalenessAgainstSavings(t *testing.T) {
	wide, off := steady(known), steady(time.Second)
	wide.Latency.Add(results.Staleness, constant(65*time.Millisecond, 100))
	off.Latency.Add(results.Staleness, constant(time.Second, 100))
	off.Workload.ConflateNs, off.Rate.Achieved, off.Rate.BytesPerSec, off.Target.Guarantee = 0, 4*wide.Rate.Achieved, 2*wide.Rate.BytesPerSec, "at least once"
	labels := []string{"wide", "off"}
	for _, format := range []string{"text", "markdown", "html"} {
		text := words(format, sideBySide(t, format, labels, wide, off))
		requireAll(t, format, text, "1 of 2 runs passed", "off: "+off.Reasons[0], "messages saved 75.0% 0.0% bytes saved 50.0% 0.0% staleness p50 65 ms 1 s")
		if at := strings.Index(text, "off: at least once"); at < 0 || at > strings.Index(text, "achieved msg/s") {
			t.Errorf("%s has the guarantee at %d", format, at)
		}
	}
	wide.Rate.Achieved /= 2
	requireAll(t, "after falling behind", words("text", sideBySide(t, "text", labels, wide, off)), "messages saved - 0.0%")
	off.Workload.Pace = "rate"
	if text := sideBySide(t, "text", labels, wide, off); strings.Contains(text, "saved") || !strings.Contains(text, "--speed") {
		t.Errorf("at a set rate:\n%s", text)
	}
	if len(readJUnit(t, sideBySide(t, "junit", labels, wide, off))) != 2 || len(readBenchmarks(t, sideBySide(t, "benchfmt", labels, wide, off))) != 2 {
		t.Error("a run is missing")
	}
}

func TestSideBySideNamesEachTargetOnce(t *testing.T) {
	one, other := steady(known), steady(known)
	other.Target.URL = "nats://127.0.0.1:4222"
	for _, labels := range [][]string{{one.Target.URL, other.Target.URL}, {"before", "after"}} {
		if text := sideBySide(t, "text", labels, one, other); strings.Count(text, other.Target.URL) != 1 {
			t.Errorf("labelled %q:\n%s", labels, text)
		}
	}
}

func TestOverlayDrawsEveryRun(t *testing.T) {
	page := overlay(t, "title", []*results.Result{steady(known), steady(known)}, []*results.Result{steady(2 * known)})
	// Each run is a line in two charts.
	if base, next := strings.Count(page, "stroke:var(--c0)"), strings.Count(page, "stroke:var(--c1)"); base != 4 || next != 2 {
		t.Errorf("%d and %d lines", base, next)
	}
	requireAll(t, "overlay", words("html", page), "title +20%", "base new")
}

func TestBadRequestsAreRefused(t *testing.T) {
	runs := []*results.Result{steady(known), steady(known)}
	for want, err := range map[string]error{
		`did you mean "markdown"`: report.Render(io.Discard, "markdwon", runs[0]),
		"a label each":            report.SideBySide(io.Discard, "text", nil, runs),
		"holds one run":           report.SideBySide(io.Discard, "hlog", []string{"a", "b"}, runs),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %s", err, want)
		}
	}
}

func TestHourLongPageIsSmallAndKeepsItsSpike(t *testing.T) {
	r := eventful(3600)
	r.Series[1234].EndToEnd.Merge(constant(50*time.Second, 1))
	page := render(t, "html", r)
	if len(page) > 500_000 {
		t.Errorf("%d bytes", len(page))
	}
	requireAll(t, "the page", page, ">100 s</text>", ">1:00:00</text>", "Each point covers 12 seconds.")
}

func BenchmarkHTML(b *testing.B) {
	for name, seconds := range map[string]int{"10s": 10, "1h": 3600} {
		b.Run(name, func(b *testing.B) {
			r, size := eventful(seconds), 0
			b.ReportAllocs()
			for b.Loop() {
				size = len(render(b, "html", r))
			}
			b.ReportMetric(float64(size), "page-B")
		})
	}
}
