package results_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/results"
)

func TestMergeKeepsTheTail(t *testing.T) {
	quick, slow := &results.Result{}, &results.Result{}
	quick.Latency.Add(results.EndToEnd, constant(ms, 99_500))
	slow.Latency.Add(results.EndToEnd, constant(time.Second, 500))
	merged := results.Merge([]*results.Result{reloaded(t, quick), reloaded(t, slow)}).Latency[results.EndToEnd]
	for p, want := range map[float64]time.Duration{99: ms, 99.9: time.Second} {
		if got, _ := merged.Percentile(p); got < int64(want) || got > int64(want+want/1000) {
			t.Errorf("p%v is %v, want %v", p, time.Duration(got), want)
		}
	}
}

// fill sets every int64 in a struct, so that a count added later cannot be left out of a sum.
func fill(structure any, n int64) {
	for _, field := range reflect.ValueOf(structure).Elem().Fields() {
		switch field.Interface().(type) {
		case int64, int:
			field.SetInt(n)
		case float64:
			field.SetFloat(float64(n))
		case results.Ledger:
			fill(field.Addr().Interface(), n)
		}
	}
}

// worker is the sum of n workers that each measured one of everything.
func worker(n int64) *results.Result {
	samples := constant(ms, n)
	r := &results.Result{
		Format: results.Format, Name: "run", WindowNs: 1e9, Target: results.Transport{Name: "mqtt"}, Fleet: &results.Fleet{Workers: 3, ClockUncertaintyNs: 5},
		Latency: results.Stages{results.Ack: {Histogram: samples}}, PayloadSizes: samples, Series: []results.Second{{EndToEnd: samples}},
		Groups:    []results.Group{{Name: "a", Scripted: true, Recovers: true, Thresholds: []string{"lost<1"}, Latency: results.Stages{results.Apply: {Histogram: samples}}}},
		Incidents: []results.Marker{{Second: 0, Kind: "goal", Count: int(n)}, {Second: 0, Kind: "wicket", Count: int(n)}},
		Outages:   []results.Outage{{Who: "a", FromNs: 1, UntilNs: 2, Connections: int(n)}},
		Faults:    []results.Fault{{By: results.ByBroker, Reason: "It stopped."}},
	}
	for _, counts := range []any{&r.Messages, &r.Rate, &r.Book, &r.Generator, &r.Series[0], &r.Groups[0], &r.Groups[0].Messages, &r.Groups[0].Book} {
		fill(counts, n)
	}
	r.Rate.Target, r.Generator.OwnLag = new(float64(n)), samples
	r.Generator.SubscriberShare, r.Groups[0].BusiestShare, r.Groups[0].SilentNs = 0.5, 0.5, 1
	return r
}

func TestMergeSumsEverythingAndChangesNoPart(t *testing.T) {
	first, second := worker(1), worker(2)
	got := results.Merge([]*results.Result{results.Merge([]*results.Result{first, second}), first})
	if !reflect.DeepEqual(got, worker(4)) {
		t.Errorf("got  %+v\nwant %+v", got, worker(4))
	}
	if !reflect.DeepEqual(first, worker(1)) || !reflect.DeepEqual(second, worker(2)) {
		t.Error("a part changed")
	}
}

func TestMergeOfUnlikeParts(t *testing.T) {
	subscriber := &results.Result{
		Verdict: results.Pass, WindowNs: 2e9, Series: make([]results.Second, 2), Groups: []results.Group{{Name: "b"}},
		Outages: []results.Outage{{Who: "a", FromNs: 7, UntilNs: 8, Connections: 1}, {Who: "a", FromNs: 2, UntilNs: 4, Connections: 1}},
	}
	got := results.Merge([]*results.Result{subscriber, worker(1)})
	outages := []results.Outage{{Who: "a", FromNs: 1, UntilNs: 4, Connections: 2}, {Who: "a", FromNs: 7, UntilNs: 8, Connections: 1}}
	if got.Verdict != "" || got.WindowNs != 2e9 || len(got.Series) != 2 || len(got.Groups) != 2 || *got.Rate.Target != 1 || got.Target.Name != "mqtt" || !reflect.DeepEqual(got.Outages, outages) {
		t.Errorf("%+v", got)
	}
	if results.Merge([]*results.Result{subscriber, subscriber}).Rate.Target != nil {
		t.Error("unpaced parts gained a target")
	}
}

// BenchmarkMergeFleet loads and merges 200 workers' ten minutes at 50,000 deliveries a second each.
func BenchmarkMergeFleet(b *testing.B) {
	random, part := rand.New(rand.NewPCG(1, 2)), healthy()
	sample := func(digits, count int) results.Histogram {
		recorder := results.NewRecorder(digits)
		for range count {
			recorder.Record(int64(1e6 * math.Exp(0.7*random.NormFloat64())))
		}
		return recorder.Histogram()
	}
	part.Series = nil
	for range 600 {
		part.Series = append(part.Series, results.Second{Offered: 50_000, Published: 50_000, Delivered: 50_000, Arrived: 50_000, EndToEnd: sample(2, 50_000)})
	}
	for _, stage := range results.StageOrder {
		part.Latency.Add(stage, sample(3, 1e6))
	}
	part.Groups[0].Latency = part.Latency
	path, err := part.Save(b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		total := &results.Result{}
		for range 200 {
			loaded, err := results.Load(path)
			if err != nil {
				b.Fatal(err)
			}
			total = results.Merge([]*results.Result{total, loaded})
		}
		if got := total.Series[599].EndToEnd.Count(); got != 200*50_000 {
			b.Fatalf("%d samples", got)
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/1e6, "peak-MB")
}
