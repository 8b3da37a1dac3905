package compare

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/tickstorm/tickstorm/results"
)

// events is what go test -json prints for pieces of a package's output.
func events(pkg string, pieces ...string) string {
	var text strings.Builder
	for _, piece := range pieces {
		if err := json.NewEncoder(&text).Encode(map[string]string{"Action": "output", "Package": pkg, "Output": piece}); err != nil {
			panic(err)
		}
	}
	return text.String()
}

func TestEventsOfPackagesArePutTogetherApart(t *testing.T) {
	side := func(aNs, bNs string) string {
		text := events("a", "pkg: a\n") + events("b", "pkg: b\n")
		for range 6 {
			text += events("a", "BenchmarkX\n", "BenchmarkX-2 \t") + events("b", "BenchmarkX-2 \t", "100\t") + "go: a line from stderr\n" +
				events("a", "100\t"+aNs+" ns/op\n") + events("b", bNs+" ns/op\n")
		}
		return strings.ReplaceAll(text+`{"Action":"pass","Package":"a"}`+"\n", "\n", "\r\n")
	}
	c := wantVerdict(t, side("100", "5000"), side("900", "5000"), results.Fail, "a.X-2 sec/op is worse: from 100 ns to 900 ns")
	if len(c.Rows) != 2 || c.Rows[1].New.Samples != 6 || c.Rows[1].Outcome != Same || len(c.Notes) > 0 {
		t.Errorf("got %d rows, the last %+v, and the notes %q", len(c.Rows), c.Rows[len(c.Rows)-1], c.Notes)
	}
}

func TestABadLineCostsOnlyItself(t *testing.T) {
	good := "pkg: p\n" + lines("A", 5, 100, "ns/op")
	for _, test := range []struct{ text, warning string }{
		{good + "BenchmarkB-2 \tlistening on :80\n 100 5 ns/op\n", `f:7: parsing iteration count: invalid syntax, in "BenchmarkB-2 \tlistening on :80"`},
		{good + "Benchmarking starts\n", "f:7: parsing iteration count"},
		{good + "BenchmarkB-2 1 NaN ratio\n", `f:7: NaN "ratio" is not a measurement`},
		{`{"level":"info","msg":"cut` + "\n" + good, "f:1: the JSON is damaged"},
		{"BenchmarkB-2 " + strings.Repeat("x", 100_000) + "\n" + good, "f:1: the line is too long"},
		{events("p", good, "\n", "BenchmarkB-2 ", "oops\n"), "f:3: parsing iteration count"},
		{strings.Repeat("x", 100_000) + "\n" + good, ""},
		{strings.ReplaceAll("BenchmarkA\n"+good, "\n", " \t\r\n"), ""},
	} {
		var samples Samples
		if err := samples.Read(strings.NewReader(test.text), "f"); err != nil {
			t.Errorf("%.80q: %v", test.text, err)
			continue
		}
		got := strings.Join(samples.Warnings, "\n")
		if len(samples.measurements) != 5 || samples.measurements[0].pkg != "p" || !strings.HasPrefix(got, test.warning) || (got == "") != (test.warning == "") {
			t.Errorf("%.80q: %d samples and the warnings %q", test.text, len(samples.measurements), got)
		}
	}
}

func TestUnits(t *testing.T) {
	for _, test := range []struct {
		line, shown string
		better      int
	}{
		{"160 p50-ns", "160 ns", -1}, {"0.25 ns/op", "0.25 ns", -1}, {"2500000 ns-p99", "2.5 ms", -1}, {"40 gc-ns/op", "40 ns", -1},
		{"0 p50-ns", "0 ns", -1}, {"12 p99-ms", "12", -1}, {"3 peak-MB", "3 MB", -1}, {"1500 heap-bytes", "1.5 kB", -1}, {"2 MB/s", "2 MB", 1},
		{"7 msgs/s/core", "7", 1}, {"7 msgs_per_sec", "7", 1}, {"7 sections", "7", 0}, {"0.00000004 misses/op", "4e-08", -1},
	} {
		var samples Samples
		if err := samples.Read(strings.NewReader("BenchmarkA 1 "+test.line), "f"); err != nil {
			t.Fatal(err)
		}
		f := samples.measurements[0].figures[0]
		if shown, better := quantity(f.unit, f.value), betterWhen(f.unit); shown != test.shown || better != test.better {
			t.Errorf("%s: shown as %q and better at %d, want %q and %d", test.line, shown, better, test.shown, test.better)
		}
	}
}

func TestTheHeadlineNamesWhatIsUnsettled(t *testing.T) {
	steady, noisy := lines("A", 5, 900, "ns/op"), lines("A", 4, 100, "ns/op")+lines("A", 1, 1500, "ns/op")
	for headline, sides := range map[string][2]string{
		"PASS":                             {steady, steady},
		"UNDECIDED  unsettled: A-2 sec/op": {noisy, steady},
		"PASS  unsettled: A-2 sec/op":      {steady, noisy},
		"FAIL  unsettled: A-2 sec/op":      {noisy + lines("B", 5, 1, "ns/op"), steady + lines("B", 5, 2, "ns/op")},
	} {
		c, err := compareTexts(sides[0], sides[1], defaults)
		if err != nil {
			t.Fatal(err)
		}
		var page strings.Builder
		if err := c.Write(&page, "text"); err != nil || !slices.Contains(strings.Split(page.String(), "\n"), headline) {
			t.Errorf("want %q, got %v:\n%s", headline, err, &page)
		}
	}
}
