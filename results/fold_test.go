package results

import (
	"bytes"
	"encoding/json"
	"testing"
)

func TestALongResultKeepsEverySampleAndCount(t *testing.T) {
	const seconds, span = 24 * 60 * 60, 4
	r := &Result{}
	for i := range int64(seconds) {
		r.Series = append(r.Series, Second{Published: i, EndToEnd: Histogram{Buckets: []Bucket{{i, 1}}, Min: i, Max: i}})
		r.Incidents = append(r.Incidents, Marker{Second: int(i), Kind: "goal", Count: 1})
	}
	var file bytes.Buffer
	if err := r.WriteJSON(&file); err != nil {
		t.Fatal(err)
	}
	saved, err := Read(&file)
	if err != nil || len(saved.Series) != seconds || len(saved.Incidents) != seconds/span {
		t.Fatalf("the series or the incidents changed length: %v", err)
	}
	for i, second := range saved.Series {
		var want int64
		if i%span == 0 {
			want = span
		}
		if second.Published != int64(i) || second.EndToEnd.Count() != want || r.Series[i].EndToEnd.Count() != 1 {
			t.Fatalf("second %d was saved as %+v, and is now %+v", i, second, r.Series[i])
		}
		if incident := saved.Incidents[i/span]; incident != (Marker{i - i%span, "goal", span}) {
			t.Fatalf("second %d has %+v", i, incident)
		}
	}
}

// fullHistogram has a count in every bucket from a nanosecond to over a minute.
func fullHistogram(digits int, count int64) Histogram {
	recorder := NewRecorder(digits)
	for ns := int64(1); ns <= usualRangeNs; ns += ns/4096 + 1 {
		recorder.Record(ns)
	}
	full := recorder.Histogram()
	for i := range full.Buckets {
		full.Buckets[i].Count = count
	}
	return full
}

// The parts are measured and multiplied, since the whole would take gigabytes of memory.
func TestTheLargestResultFitsTheLimit(t *testing.T) {
	const seconds, groups, incidentKinds, perSec = 720 * 60 * 60, 100, 20, 999_999_999
	size := func(part any) int {
		text, err := json.Marshal(part)
		if err != nil {
			t.Fatal(err)
		}
		return len(text) + len(",")
	}
	counts := seconds * size(Second{Offered: perSec, Published: perSec, PayloadBytes: 1000 * perSec, Delivered: perSec, Arrived: perSec})
	span := size(fullHistogram(2, perSec*int64(SecondsPerHistogram(seconds))/3000)) + incidentKinds*size(Marker{seconds, "goal-under-review", perSec})
	stages := (groups + 1) * len(StageOrder) * size(Latency{fullHistogram(3, 100_000_000)})
	total := counts + maxSeriesHistograms*span + stages
	t.Logf("%d MiB", total>>20)
	if total > maxFileBytes {
		t.Errorf("counts take %d MiB, spans %d MiB and stages %d MiB", counts>>20, maxSeriesHistograms*span>>20, stages>>20)
	}
}
