package wholerun

import (
	"bytes"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

// Fixtures is how many keys the compared feed has.
const Fixtures = 100

// Topic is as long as those of the compared feed.
const Topic = "openbook/v1/tickstorm-1/soccer/fixture/soccer-1000001/odds/change"

// Baseline publishes one payload count times, waits as the QoS requires, and returns its messages a second.
type Baseline func(payload []byte, count int) float64

// Compare publishes a real feed unpaced and then lets a baseline send as many messages of the same
// mean size. It reports both rates, and tickstorm's as a ratio of the baseline's.
func Compare(b *testing.B, target transporttest.Target, qos int, baseline Baseline) {
	scenario := parse(b, fmt.Sprintf("fixtures: %d\nrate: max\nwarmup: 500ms\nduration: 2s\nsubscribers: 0", Fixtures), qos)
	var ours, theirs, rounds float64
	for b.Loop() {
		result, err := bench.Run(b.Context(), aim(bench.Config{Scenario: scenario}, target))
		must(b, err)
		rate := result.Rate.Achieved
		if rate == 0 || len(result.Faults) > 0 {
			b.Fatal(result.Reasons)
		}
		payload := bytes.Repeat([]byte("x"), int(result.Rate.BytesPerSec/rate))
		ours, theirs, rounds = ours+rate, theirs+baseline(payload, int(rate*scenario.Duration.Seconds())), rounds+1
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours/rounds, "msg/s")
	b.ReportMetric(theirs/rounds, "baseline-msg/s")
	b.ReportMetric(ours/theirs, "ratio")
}

// Loop shares calls of send between goroutines, and returns the calls made in a second.
func Loop(b *testing.B, goroutines, calls int, send func() error) float64 {
	var group errgroup.Group
	var made atomic.Int64
	start := time.Now()
	for range goroutines {
		group.Go(func() (err error) {
			for err == nil && made.Add(1) <= int64(calls) {
				err = send()
			}
			return err
		})
	}
	must(b, group.Wait())
	return float64(calls) / time.Since(start).Seconds()
}
