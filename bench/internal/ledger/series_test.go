package ledger

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/tickstorm/tickstorm/results"
)

func TestStreamAgreesWithASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var stream series
		var newest uint64
		seen := map[uint64]bool{}
		for _, counter := range rapid.SliceOf(rapid.Uint64Range(1, 40)).Draw(t, "counters") {
			want := InOrder
			if seen[counter] {
				want = Duplicate
			} else if counter < newest {
				want = Reordered
			}
			if got := stream.classify(counter); got != want {
				t.Fatalf("counter %d is %v, want %v", counter, got, want)
			}
			stream.record(counter)
			seen[counter], newest = true, max(newest, counter)
		}
	})
}

func TestMemoryIsFlatWithPermanentGaps(t *testing.T) {
	samples := uint64(50_000_000) // AllocsPerRun runs once to warm up, and once to count
	if testing.Short() {
		samples /= 5
	}
	var stream series
	var counter uint64
	latency := results.NewRecorder(3)
	allocations := testing.AllocsPerRun(1, func() {
		for i := range samples {
			if counter++; i%100 == 0 {
				counter++
			}
			stream.record(counter)
			latency.Record(int64(i%1_000_000) * 1000)
		}
	})
	if allocations != 0 || len(stream.gaps) > 2*maxGaps || latency.Count() != int64(2*samples) {
		t.Errorf("%v allocations, %d gaps and %d samples", allocations, len(stream.gaps), latency.Count())
	}
}
