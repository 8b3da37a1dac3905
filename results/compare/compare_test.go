package compare

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/results/report"
)

var defaults = Options{Tolerance: DefaultTolerance}

// lines is n samples of a benchmark, each a tenth of a percent above the last.
func lines(name string, n int, value float64, rest string) (text string) {
	for i := range n {
		text += fmt.Sprintf("Benchmark%s-2 \t100\t%v %s\n", name, value*(1+float64(i)/1000), rest)
	}
	return text
}

var lastRunID atomic.Int64

// runs is n saved results whose every delivery took about the same time.
func runs(n int, latency time.Duration, edit func(i int, run *results.Result)) (text string) {
	for i := range n {
		ns := int64(latency) + int64(i)*int64(latency)/500
		run := &results.Result{
			Format: results.Format, Verdict: results.Pass, Name: "smoke", RunID: fmt.Sprint(lastRunID.Add(1)),
			Scenario: json.RawMessage(fmt.Sprintf(`{"fixtures":20,"seed":%d}`, i)),
			Messages: results.Messages{Published: 5000, Ledger: results.Ledger{Expected: 5000, Delivered: 5000}},
			Rate:     results.Rate{Achieved: 1000, Delivered: 1000},
			Latency: results.Stages{results.EndToEnd: {Histogram: results.Histogram{
				Buckets: []results.Bucket{{Upper: ns, Count: 5000}}, Min: ns, Max: ns}}},
		}
		if edit != nil {
			edit(i, run)
		}
		saved, err := json.MarshalIndent(run, "", "  ")
		if err != nil {
			panic(err)
		}
		text += string(saved) + "\n"
	}
	return text
}

func asBenchmarks(t *testing.T, saved string) string {
	var text strings.Builder
	for decoder := json.NewDecoder(strings.NewReader(saved)); decoder.More(); {
		var run results.Result
		if err := errors.Join(decoder.Decode(&run), report.Render(&text, "benchfmt", &run)); err != nil {
			t.Fatal(err)
		}
	}
	return text.String()
}

func compareTexts(base, next string, options Options) (*Comparison, error) {
	var before, after Samples
	if err := before.Read(strings.NewReader(base), "base.txt"); err != nil {
		return nil, err
	}
	if err := after.Read(strings.NewReader(next), "new.txt"); err != nil {
		return nil, err
	}
	return Compare(&before, &after, options)
}

func TestVerdicts(t *testing.T) {
	const ms = time.Millisecond
	invalid := func(_ int, run *results.Result) { run.Verdict = results.Invalid }
	var many, manyWithOneSlower string
	for i := range 10 {
		many += lines(fmt.Sprint("B", i), 6, 100, "ns/op")
	}
	// Alone, these samples against 100 to 100.5 have p = 0.015.
	manyWithOneSlower = strings.Replace(many, lines("B0", 6, 100, "ns/op"), lines("B0", 5, 120, "ns/op")+lines("B0", 1, 100.15, "ns/op"), 1)
	for _, test := range []struct {
		name, base, next string
		metrics          []string
		want             results.Verdict
		reason           string
	}{
		{"identical", lines("A", 6, 100, "ns/op"), lines("A", 6, 100, "ns/op"), nil, results.Pass, ""},
		{"slower", lines("A", 6, 100, "ns/op"), lines("A", 6, 120, "ns/op"), nil, results.Fail, "+20.0%"},
		{"faster", lines("A", 6, 100, "ns/op"), lines("A", 6, 50, "ns/op"), nil, results.Pass, ""},
		{"certain but small", lines("A", 20, 100, "ns/op"), lines("A", 20, 110, "ns/op"), nil, results.Pass, ""},
		{"large but noise", lines("A", 4, 100, "ns/op") + lines("A", 3, 200, "ns/op"), lines("A", 3, 100, "ns/op") + lines("A", 4, 200, "ns/op"), nil, results.Invalid, "looks worse"},
		{"constant samples", strings.Repeat("BenchmarkA 1 100 ns/op\n", 5), strings.Repeat("BenchmarkA 1 120 ns/op\n", 8), nil, results.Fail, ""},
		{"from zero", strings.Repeat("BenchmarkA 1 0 ns/op\n", 5), strings.Repeat("BenchmarkA 1 9 ns/op\n", 5), nil, results.Fail, "from 0"},
		{"significant alone", lines("B0", 6, 100, "ns/op"), manyWithOneSlower, nil, results.Fail, ""},
		{"not among ten", many, manyWithOneSlower, nil, results.Invalid, "B0-2"},
		{"three samples", lines("A", 3, 100, "ns/op"), lines("A", 3, 900, "ns/op"), nil, results.Invalid, "at least 4"},
		{"four samples", lines("A", 4, 100, "ns/op"), lines("A", 4, 900, "ns/op"), nil, results.Fail, ""},
		{"one outlier in the base", lines("A", 4, 100, "ns/op") + lines("A", 1, 1500, "ns/op"), lines("A", 5, 900, "ns/op"), nil, results.Invalid, "A-2 sec/op looks worse"},
		{"one outlier in a gain", lines("A", 5, 900, "ns/op"), lines("A", 4, 100, "ns/op") + lines("A", 1, 1500, "ns/op"), nil, results.Pass, ""},
		{"a first allocation", lines("A", 1, 100, "ns/op 0 allocs/op"), lines("A", 1, 100, "ns/op 1 allocs/op"), nil, results.Fail, "from 0 to 1"},
		{"1% more allocations", lines("A", 1, 100, "allocs/op"), lines("A", 1, 101, "allocs/op"), nil, results.Pass, ""},
		{"over 1% more allocations", lines("A", 1, 1000, "allocs/op"), lines("A", 1, 1011, "allocs/op"), nil, results.Fail, "from 1000 to 1011"},
		{"a few more bytes", lines("A", 1, 70000, "B/op"), lines("A", 1, 70016, "B/op"), []string{"B/op"}, results.Pass, ""},
		{"over 1% more bytes", lines("A", 1, 700, "B/op"), lines("A", 1, 716, "B/op"), []string{"B/op"}, results.Fail, "from 700 B to 716 B"},
		{"an outlier among allocations", lines("A", 4, 2, "allocs/op") + lines("A", 1, 90, "allocs/op"), lines("A", 5, 20, "allocs/op"), nil, results.Invalid, "looks worse"},
		{"an outlier among many allocations", lines("A", 9, 2, "allocs/op") + lines("A", 1, 90, "allocs/op"), lines("A", 10, 20, "allocs/op"), nil, results.Fail, ""},
		{"fewer operations a second", lines("A", 6, 100, "ops/second"), lines("A", 6, 70, "ops/second"), []string{"ops/second"}, results.Fail, ""},
		{"a slower percentile", lines("A", 6, 160, "p50-ns"), lines("A", 6, 320, "p50-ns"), []string{"p50-ns"}, results.Fail, "from 160 ns to 321 ns"},
		{"a benchmark's own failed", lines("A", 6, 100, "ns/op 0 failed"), lines("A", 6, 100, "ns/op 3 failed"), nil, results.Pass, ""},
		{"two brokers in one file", "broker: a\n" + lines("A", 6, 100, "ns/op") + "broker: b\n" + lines("A", 20, 2000, "ns/op"),
			"broker: a\n" + lines("A", 6, 900, "ns/op") + "broker: b\n" + lines("A", 20, 2000, "ns/op"), nil, results.Fail, "A-2 broker=a"},
		{"dates do not separate", "date: 1\n" + lines("A", 3, 100, "ns/op") + "date: 2\n" + lines("A", 3, 100, "ns/op"),
			"date: 3\n" + lines("A", 3, 200, "ns/op") + "date: 4\n" + lines("A", 3, 200, "ns/op"), nil, results.Fail, "A-2 sec/op"},
		{"a package on one side", "pkg: a\n" + lines("A", 6, 100, "ns/op"), lines("A", 6, 200, "ns/op"), nil, results.Fail, "a.A-2"},
		{"bytes are only shown", lines("A", 6, 100, "ns/op 8 B/op"), lines("A", 6, 100, "ns/op 800 B/op"), nil, results.Pass, ""},
		{"less throughput", lines("A", 6, 100, "MB/s"), lines("A", 6, 70, "MB/s"), []string{"MB/s"}, results.Fail, ""},
		{"more throughput", lines("A", 6, 100, "MB/s"), lines("A", 6, 170, "MB/s"), []string{"MB/s"}, results.Pass, ""},
		{"stated direction", "Unit hits/op better=higher\n" + lines("A", 6, 100, "hits/op"), lines("A", 6, 70, "hits/op"), []string{"hits/op"}, results.Fail, ""},
		{"same name in two packages", "pkg: a\n" + lines("A", 6, 100, "ns/op") + "pkg: b\n" + lines("A", 6, 200, "ns/op"),
			"pkg: a\n" + lines("A", 6, 200, "ns/op") + "pkg: b\n" + lines("A", 6, 100, "ns/op"), nil, results.Fail, "a.A-2"},

		{"same runs", runs(5, ms, nil), runs(5, ms, nil), nil, results.Pass, ""},
		{"later runs", runs(5, ms, nil), runs(5, 2*ms, nil), nil, results.Fail, "endToEnd.p50"},
		{"lower rate", runs(5, ms, nil), runs(5, ms, func(_ int, r *results.Result) { r.Rate.Delivered = 800 }), nil, results.Fail, "rate.delivered"},
		{"higher rate", runs(5, ms, nil), runs(5, ms, func(_ int, r *results.Result) { r.Rate.Delivered = 2000 }), nil, results.Pass, ""},
		{"one run each", runs(1, ms, nil), runs(1, ms, nil), nil, results.Invalid, "at least 5"},
		{"one message lost once", runs(5, ms, nil), runs(5, ms, func(i int, r *results.Result) { r.Messages.Lost = int64(i / 4) }), nil, results.Fail, "lost up to 1"},
		{"an invalid run is no sample", runs(5, ms, nil), runs(5, ms, nil) + runs(9, 9*ms, invalid), nil, results.Pass, ""},
		{"new runs all invalid", runs(5, ms, nil), runs(5, ms, invalid), nil, results.Invalid, "at least 5"},
		{"new runs all invalid, judging counts", runs(5, ms, nil) + lines("A", 1, 3, "allocs/op"), runs(5, ms, invalid) + lines("A", 1, 3, "allocs/op"), []string{"allocs/op"}, results.Invalid, ""},
		{"all runs invalid", runs(5, ms, invalid) + lines("A", 9, 1, "ns/op"), runs(5, ms, invalid) + lines("A", 9, 1, "ns/op"), nil, results.Invalid, ""},
		{"runs written as benchmarks", asBenchmarks(t, runs(5, ms, nil)), asBenchmarks(t, runs(5, 2*ms, nil)+runs(9, ms, invalid)), nil, results.Fail, "endToEnd.p50 is worse: from 1 ms to 2.01 ms"},
		{"results among lines and logs", "{\"level\":\"info\"}\n" + runs(6, ms, nil) + lines("A", 6, 100, "ns/op"), lines("A", 6, 150, "ns/op") + "PASS\n" + runs(6, ms, nil), nil, results.Fail, "A-2"},
	} {
		t.Run(test.name, func(t *testing.T) {
			c, err := compareTexts(test.base, test.next, Options{Tolerance: DefaultTolerance, Metrics: test.metrics})
			if err != nil {
				t.Fatal(err)
			}
			if c.Verdict != test.want || !strings.Contains(c.Reasons[0], test.reason) {
				t.Errorf("got %s %q, want %s with %q", c.Verdict, c.Reasons, test.want, test.reason)
			}
			for _, format := range Formats {
				if err := c.Write(&strings.Builder{}, format); err != nil {
					t.Errorf("%s: %v", format, err)
				}
			}
		})
	}
}

func TestWhatCannotBeComparedIsAnError(t *testing.T) {
	a, smoke := lines("A", 6, 100, "ns/op 0 allocs/op"), runs(5, time.Millisecond, nil)
	wider := runs(5, time.Millisecond, func(_ int, r *results.Result) { r.Scenario = json.RawMessage(`{"fixtures":40}`) })
	renamed := runs(5, time.Millisecond, func(_ int, r *results.Result) { r.Name = "other" })
	allowMissing := Options{AllowMissing: true}
	for _, test := range []struct {
		name, base, next string
		options          Options
		want             string
	}{
		{"empty", a, "", defaults, "new.txt holds neither"},
		{"prose", "hello\n", a, defaults, "base.txt holds neither"},
		{"only bad lines", a, "\nBenchmarkA 1 fast ns/op\n", defaults, "new.txt:2: parsing measurement"},
		{"not a number", a, "BenchmarkA 1 NaN ns/op\n", defaults, "new.txt:1: NaN"},
		{"failed tests", a, a + "FAIL\texample.com/a\t1s\n", defaults, "new.txt:7: the benchmarks failed"},
		{"a failure after the name", a, a + "BenchmarkB-2 \t--- FAIL: BenchmarkB-2\n", defaults, "new.txt:7: the benchmarks failed"},
		{"a failure in events", a, events("p", a) + `{"Action":"fail","Package":"p"}`, defaults, `new.txt:2: the benchmarks failed: "FAIL p"`},
		{"other CPUs", a, strings.ReplaceAll(a, "A-2", "A-16"), defaults, "CPU suffix: GOMAXPROCS was 2 and then 16"},
		{"one CPU", a, strings.ReplaceAll(a, "A-2", "A"), allowMissing, "CPU suffix: GOMAXPROCS was 2 and then 1;"},
		{"one CPU and a number in the name", "BenchmarkA/n-64 1 1 ns/op", "BenchmarkA/n-64-4 1 1 ns/op", defaults, "was 1 and then 4;"},
		{"only other units", lines("A", 6, 1, "B/op"), lines("A", 6, 1, "B/op"), defaults, "--metric B/op"},
		{"cut result", smoke, smoke[:len(smoke)-40], defaults, "damaged"},
		{"later format", smoke, strings.ReplaceAll(smoke, fmt.Sprintf(`"format": %d`, results.Format), `"format": 99`), defaults, "99"},
		{"vanished benchmark", a + lines("B", 6, 1, "ns/op"), a, defaults, "B-2 is in the base but not"},
		{"vanished allocations", a, lines("A", 6, 100, "ns/op"), defaults, "has allocs/op in the base"},
		{"vanished latency", smoke, runs(5, 1, func(_ int, r *results.Result) { r.Latency = nil }), defaults, "has endToEnd.p50"},
		{"different workloads", smoke, wider, allowMissing, "fixtures is 20 in base.txt and 40 in new.txt"},
		{"mixed workloads", smoke + wider, smoke, defaults, "different workloads"},
		{"nothing in common", smoke, renamed, allowMissing, "no judged metric in common"},
		{"misspelt metric", a, a, Options{Metrics: []string{"ns/opp"}}, `no metric "ns/opp"`},
		{"unknown direction", lines("A", 6, 1, "score"), lines("A", 6, 1, "score"), Options{Metrics: []string{"score"}}, "better=higher"},
		{"bad tolerance", a, a, Options{Tolerance: math.NaN()}, "tolerance"},
	} {
		if _, err := compareTexts(test.base, test.next, test.options); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want an error with %q", test.name, err, test.want)
		}
	}
	if c, err := compareTexts(a+lines("B", 6, 1, "ns/op"), a, allowMissing); err != nil || c.Verdict != results.Pass {
		t.Errorf("with AllowMissing: got %v, %v", c, err)
	}
}

func TestLoadReadsFoldersAndFilesAsPeopleSaveThem(t *testing.T) {
	root, copied := t.TempDir(), runs(1, 2*time.Millisecond, nil)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(lines("A", 2, 100, "ns/op"))
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"1/result.json":        runs(1, time.Millisecond, nil),
		"1/result-2.json":      copied,
		"backup/kept.json":     strings.ReplaceAll(copied, "\n", ""),
		"backup/bench.txt":     lines("A", 2, 100, "ns/op"),
		"1/summary.txt":        "not a sample",
		"deep/er/result.json":  "\ufeff" + strings.ReplaceAll(runs(1, 3*time.Millisecond, nil), "\n", "\r\n"),
		"notes.md":             "not a sample",
		"powershell/BENCH.TXT": utf16,
	} {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	samples, err := Load(root)
	if err != nil {
		t.Fatal(err)
	}
	if benchmarks := len(samples.measurements) - len(samples.Runs); len(samples.Runs) != 3 || benchmarks != 2 || samples.copies != 2 {
		t.Errorf("read %d runs, %d benchmark lines and %d copies, want 3, 2 and 2", len(samples.Runs), benchmarks, samples.copies)
	}
	if _, err := Load(t.TempDir()); err == nil {
		t.Error("an empty folder loaded")
	}
}

func TestNamesStayText(t *testing.T) {
	named := runs(1, time.Millisecond, func(_ int, r *results.Result) { r.Name = "</script><b>|[x](y)\x1b[2J\n# z" })
	c, err := compareTexts(named, named, defaults)
	if err != nil {
		t.Fatal(err)
	}
	for format, forbidden := range map[string][]string{"html": {"\x1b", "</script><b>"}, "text": {"\x1b", "\n#"}, "markdown": {"\x1b", "\n# z", "<b>", "[x](y)", ">|"}} {
		var page strings.Builder
		if err := c.Write(&page, format); err != nil {
			t.Fatal(err)
		}
		for _, markup := range forbidden {
			if strings.Contains(page.String(), markup) {
				t.Errorf("%s holds %q:\n%s", format, markup, &page)
			}
		}
	}
}

// The oracle counts every way of dealing the pooled samples to the two sides.
func TestRankTestAgreesWithPermutations(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		pool, size := make([]float64, 11), 4+random.IntN(4)
		for i := range pool {
			pool[i] = float64(random.IntN(4) + min(i/size, 1)*random.IntN(4))
		}
		wins := func(mask int) (u float64) {
			for i, a := range pool {
				for j, b := range pool {
					if mask>>i&1 == 1 && mask>>j&1 == 0 && a >= b {
						u += 1 - 0.5*float64(1-min(int(a-b), 1))
					}
				}
			}
			return u
		}
		var below, above, deals float64
		observed := wins(1<<size - 1)
		for mask := range 1 << len(pool) {
			if strings.Count(fmt.Sprintf("%b", mask), "1") == size {
				u := wins(mask)
				deals++
				if u <= observed {
					below++
				}
				if u >= observed {
					above++
				}
			}
		}
		want := min(2*min(below, above)/deals, 1)
		if got := rankTest(pool[:size], pool[size:]); want < 0.2 && math.Abs(got-want) > 1e-9 || want >= 0.2 && got <= alpha {
			t.Fatalf("%v against %v: p = %v, want %v", pool[:size], pool[size:], got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(runs(1, time.Millisecond, nil) + lines("A", 5, 100, "ns/op 1 allocs/op"))
	f.Add(events("a", "pkg: a\nBenchmarkA-2 \t") + events("b", "BenchmarkA 1 x\n") + events("a", "1 2 p50-ns 3 B/op\n") + `[{"a":1},{"b`)
	f.Add("k: 1\nBenchmarkRun/scenario=a 1 2 lost 1 failed\nBenchmarkA 1 -1 allocs/op\nk: 2\nBenchmarkA 1 1 allocs/op\n")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := compareTexts(text, text, defaults)
		if err != nil {
			return
		}
		if c.Verdict == results.Fail {
			t.Errorf("worse than itself: %v", c.Reasons)
		}
		if err := c.Write(&strings.Builder{}, "text"); err != nil {
			t.Error(err)
		}
	})
}
