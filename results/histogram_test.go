package results_test

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"github.com/tickstorm/tickstorm/results"
	"pgregory.net/rapid"
)

func record(digits int, samples ...int64) results.Histogram {
	recorder := results.NewRecorder(digits)
	for _, sample := range samples {
		recorder.Record(sample)
	}
	return recorder.Histogram()
}

func constant(value time.Duration, count int64) results.Histogram {
	recorder := results.NewRecorder(3)
	recorder.RecordN(int64(value), count)
	return recorder.Histogram()
}

var anySamples = rapid.SliceOfN(rapid.Int64Range(0, math.MaxInt64), 0, 250)

func TestMergedPercentilesAgreeWithSortedSamples(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var merged results.Histogram
		var all []int64
		coarsest := 3
		for range rapid.IntRange(1, 3).Draw(t, "parts") {
			digits, samples := rapid.IntRange(1, 3).Draw(t, "digits"), anySamples.Draw(t, "samples")
			merged.Merge(record(digits, samples...))
			all, coarsest = append(all, samples...), min(coarsest, digits)
		}
		slices.Sort(all)
		if merged.Count() != int64(len(all)) || len(all) > 0 && (merged.Min != all[0] || merged.Max != all[len(all)-1]) {
			t.Fatalf("%d samples from %d to %d, of %v", merged.Count(), merged.Min, merged.Max, all)
		}
		for p := 1; p <= 100; p++ {
			got, ok := merged.Percentile(float64(p))
			if !ok {
				continue
			}
			exact := all[(len(all)*p+99)/100-1]
			if got < exact || got > merged.Max || float64(got-exact) > float64(exact)*math.Pow10(-coarsest) {
				t.Fatalf("p%d is %d, and exactly %d", p, got, exact)
			}
		}
	})
}

func TestBucketsAreTheLibrarys(t *testing.T) {
	for digits := 1; digits <= 5; digits++ {
		for sample := int64(1); sample < 1e10; sample = sample*29 + 1 {
			oracle := hdrhistogram.New(1, sample+1, digits)
			if err := oracle.RecordValue(sample); err != nil {
				t.Fatal(err)
			}
			if got, want := record(digits, sample).Buckets[0].Upper, oracle.ValueAtPercentile(100); got != want {
				t.Errorf("%d at %d digits ends at %d, want %d", sample, digits, got, want)
			}
		}
	}
}

func TestPercentileNeedsEnoughSamples(t *testing.T) {
	for p, needed := range map[float64]int64{0: 1, 50: 2, 90: 10, 99: 100, 99.9: 1000, 99.99: 10_000, 100: 1} {
		if _, ok := constant(7, needed-1).Percentile(p); ok {
			t.Errorf("p%v of %d samples", p, needed-1)
		}
		if got, ok := constant(7, needed).Percentile(p); !ok || got != 7 {
			t.Errorf("p%v of %d samples is %d, %v", p, needed, got, ok)
		}
	}
	for _, p := range []float64{-1, 101, math.NaN()} {
		if _, ok := constant(7, 100).Percentile(p); ok {
			t.Errorf("p%v exists", p)
		}
	}
}

func TestRankIsExactWhereFloatsAreNot(t *testing.T) {
	h := constant(1, 999)
	h.Merge(constant(time.Second, 1))
	if got, _ := h.Percentile(99.9); got != 1 {
		t.Errorf("p99.9 is %d, want the 999th sample", got)
	}
}

func TestNoSampleIsDroppedOrClamped(t *testing.T) {
	h := record(3, -5, 0, int64(68*time.Second), int64(10*time.Minute), int64(2*time.Hour))
	if h.Count() != 5 || h.Min != -5 || h.Max != int64(2*time.Hour) || h.OutOfRange != 3 {
		t.Errorf("%+v", h)
	}
	for p, want := range map[float64]time.Duration{40: 0, 60: 68 * time.Second, 80: 10 * time.Minute, 100: 2 * time.Hour} {
		if got, _ := h.Percentile(p); got < int64(want) || got > int64(want+want/1000) {
			t.Errorf("p%v is %v, want %v", p, time.Duration(got), want)
		}
	}
}

func TestResetForgetsEverything(t *testing.T) {
	recorder := results.NewRecorder(2)
	recorder.Record(-1)
	recorder.Record(math.MaxInt64)
	recorder.Reset()
	recorder.RecordN(9, 0)
	recorder.Record(5)
	if got := recorder.Histogram(); recorder.Count() != 1 || !reflect.DeepEqual(got, record(2, 5)) {
		t.Errorf("%+v", got)
	}
}

func TestRecordingDoesNotAllocate(t *testing.T) {
	recorder, sample := results.NewRecorder(3), int64(-1000)
	if allocs := testing.AllocsPerRun(1000, func() { recorder.Record(sample); recorder.Record(-1); sample += 60e6 }); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestMergeLeavesCopiesAlone(t *testing.T) {
	original := record(3, 1, 2, 3)
	var total results.Histogram
	total.Merge(original)
	total.Merge(record(3, 2))
	if !reflect.DeepEqual(original, record(3, 1, 2, 3)) {
		t.Errorf("the original became %+v", original)
	}
}

func TestEncodingsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := record(rapid.IntRange(1, 3).Draw(t, "digits"), rapid.SliceOf(rapid.Int64()).Draw(t, "samples")...)
		var fromBinary results.Histogram
		data, _ := want.AppendBinary([]byte("x"))
		if err := fromBinary.UnmarshalBinary(data[1:]); err != nil || !reflect.DeepEqual(fromBinary, want) {
			t.Fatalf("binary: %+v, %v", fromBinary, err)
		}
		var fromJSON results.Latency
		data, _ = json.Marshal(results.Latency{Histogram: want})
		if err := json.Unmarshal(data, &fromJSON); err != nil || !reflect.DeepEqual(fromJSON.Histogram, want) {
			t.Fatalf("JSON: %+v, %v", fromJSON, err)
		}
	})
}

func TestTruncatedHistogramIsRefused(t *testing.T) {
	data, _ := record(3, 1, 5000, 5001, 1e9).MarshalBinary()
	for size := 1; size < len(data); size++ {
		if new(results.Histogram).UnmarshalBinary(data[:size]) == nil {
			t.Errorf("read %d of %d bytes", size, len(data))
		}
	}
}

func TestLatencyJSONLeavesOutPercentilesThatLackSamples(t *testing.T) {
	data, _ := json.Marshal(results.Latency{Histogram: constant(25*time.Millisecond, 100)})
	var got map[string]any
	if err := json.Unmarshal(data, &got); err != nil {
		t.Fatal(err)
	}
	delete(got, "histogram")
	if want := (map[string]any{"count": 100.0, "p50Ns": 25e6, "p90Ns": 25e6, "p99Ns": 25e6, "maxNs": 25e6}); !reflect.DeepEqual(got, want) {
		t.Errorf("%s", data)
	}
}

func FuzzHistogram(f *testing.F) {
	seed, _ := record(2, -1, 1, 2, 3, 1e6, 1e13).MarshalBinary()
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		var read, again results.Histogram
		if read.UnmarshalBinary(data) != nil {
			return
		}
		if value, ok := read.Percentile(99); ok && value > read.Max {
			t.Errorf("p99 %d is above the maximum of %+v", value, read)
		}
		data, _ = read.MarshalBinary()
		if err := again.UnmarshalBinary(data); err != nil || !reflect.DeepEqual(read, again) {
			t.Errorf("%+v became %+v, %v", read, again, err)
		}
	})
}

func BenchmarkRecord(b *testing.B) {
	recorder := results.NewRecorder(3)
	for sample := int64(0); b.Loop(); sample += 7919 {
		recorder.Record(50_000 + sample&0xFFFFF)
	}
}
