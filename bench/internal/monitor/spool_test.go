package monitor

import (
	"testing"

	"github.com/tickstorm/tickstorm/results"
)

func TestALongRunComesBackFolded(t *testing.T) {
	const seconds = 24 * 60 * 60
	var s spool
	for second := range seconds {
		s.add(second, results.Histogram{Buckets: []results.Bucket{{Upper: 1, Count: 1}}})
	}
	counts := map[int]int64{}
	err := s.drain(func(second int, samples results.Histogram) { counts[second] += samples.Count() })
	if err != nil || len(counts) != seconds/4 || counts[0] != 4 || counts[seconds-4] != 4 {
		t.Errorf("%d histograms, the first of %d samples: %v", len(counts), counts[0], err)
	}
}
