package report_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/results/report"
)

func constant(value time.Duration, count int64) results.Histogram {
	recorder := results.NewRecorder(3)
	recorder.RecordN(int64(value), count)
	return recorder.Histogram()
}

// steady is a passing run in which every delivery took exactly the given time.
func steady(latency time.Duration) *results.Result {
	ledger := results.Ledger{Expected: 30_000, Delivered: 30_000}
	book := results.Book{Keepers: 3, Matched: 60}
	r := &results.Result{
		Name: "matchday", RunID: "r1", StartedAt: time.Date(2026, 5, 9, 15, 0, 0, 250e6, time.UTC), WindowNs: 10e9,
		Command:  "tickstorm run matchday --rate 1000 --subscribers 3",
		Messages: results.Messages{Ticks: 14_000, Published: 10_000, Conflated: 2_500, PayloadBytes: 6e6, Ledger: ledger},
		Rate:     results.Rate{Target: new(1000.0), Achieved: 999.5, Delivered: 2998.5, Ticks: 1400, BytesPerSec: 6e5},
		Book:     book, PayloadSizes: constant(600, 10_000),
		Workload: results.Workload{
			Seed: 1, Pace: "matches", Speed: 10, Fixtures: 20, Sports: []string{"soccer"}, Sources: 2, ConflateNs: 400e6, ConflateWallNs: 40e6,
			Publishers: 1, Subscribers: 3, Codec: "sonic", Thresholds: []string{"endToEnd.p99<50ms"},
		},
		Target:    results.Transport{Name: "mqtt", URL: "mqtt://127.0.0.1:1883", Guarantee: "at most once", Ordered: true, Settings: map[string]string{"qos": "0"}},
		Generator: results.Generator{Version: "v1.0.0", CPUCores: 0.31, PeakRSSBytes: 48e6},
		Machine:   results.Machine{OS: "linux", Arch: "amd64", CPU: "Test CPU", Cores: 2, Go: "go1.26"},
	}
	r.Latency.Add(results.EndToEnd, constant(latency, 30_000))
	r.Groups = []results.Group{{Name: "all", Subscribers: 3, Messages: ledger, Book: book, Latency: r.Latency, BusiestShare: 0.04}}
	for range 10 {
		r.Series = append(r.Series, results.Second{Offered: 1000, Published: 1000, PayloadBytes: 6e5, Delivered: 3000, Arrived: 3000, EndToEnd: constant(latency, 3000)})
	}
	r.Judge()
	return r
}

func spread(random *rand.Rand, digits int, median time.Duration, count int) results.Histogram {
	recorder := results.NewRecorder(digits)
	for range count {
		recorder.Record(int64(float64(median) * math.Exp(0.7*random.NormFloat64())))
	}
	return recorder.Histogram()
}

// eventful is a failing run with something for every part of a report.
func eventful(seconds int) *results.Result {
	random := rand.New(rand.NewPCG(1, 2))
	r := steady(time.Millisecond)
	r.WindowNs, r.Series, r.Latency = int64(seconds)*1e9, nil, nil
	for second := range seconds {
		load := 1000 + random.Int64N(200)
		if second%7 == 3 {
			load *= 3
			r.Incidents = append(r.Incidents, results.Marker{Second: second, Kind: "goal", Count: 1 + random.IntN(9)}, results.Marker{Second: second + 1, Kind: "red-card", Count: 1})
		}
		latency := spread(random, 2, time.Duration(load*load), 1000)
		r.Series = append(r.Series, results.Second{Offered: load, Published: load, Delivered: 3 * load, Arrived: 3 * load, EndToEnd: latency})
		r.Latency.Add(results.EndToEnd, latency)
	}
	for i, stage := range results.StageOrder[1:] {
		r.Latency.Add(stage, spread(random, 3, 20*time.Millisecond>>(2*i), 20_000))
	}
	r.Latency[results.Own] = results.Latency{Histogram: constant(50*time.Microsecond, 20_000)}
	r.PayloadSizes = spread(random, 3, 600, 10_000)
	slow := results.Group{Name: "mobile", Subscribers: 2, Scripted: true, Disconnects: 1, Messages: results.Ledger{Expected: 500, Delivered: 460, Lost: 40}}
	slow.Latency.Add(results.EndToEnd, spread(random, 3, 300*time.Millisecond, 460))
	slow.Latency.Add(results.Recovery, constant(2*time.Second, 2))
	r.Groups[0].Latency = r.Latency
	r.Groups = append(r.Groups, slow)
	r.Messages.Ledger.Add(slow.Messages)
	r.Outages = []results.Outage{{Who: "mobile", FromNs: 4e9, UntilNs: 55e8, Connections: 2, Cause: "connection reset"}}
	r.Workload.Thresholds = []string{"endToEnd.p99<20ms"}
	r.Judge()
	return r
}

func searched() *results.Result {
	r := steady(25 * time.Millisecond)
	r.Capacity = &results.Capacity{
		Vary: "fixtures", Value: 1200, LimitedBy: results.ByBroker, GaveWay: "Latency gave way first.",
		MessagesPerSec: 41_000, MegabytesPerSec: 24.6, Fixtures: 1200, Subscribers: 3, WorstSecond: 9000, Headroom: 6.5,
	}
	for _, load := range []float64{200, 400, 800, 1600, 1200, 1400} {
		r.Capacity.Trials = append(r.Capacity.Trials, results.NewTrial(load, steady(time.Duration(load*load*30))))
	}
	return r
}

func render(t testing.TB, format string, r *results.Result) string {
	t.Helper()
	var out bytes.Buffer
	if err := report.Render(&out, format, r); err != nil {
		t.Fatalf("%s: %v", format, err)
	}
	return out.String()
}
