package bench

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/wire"
	"github.com/tickstorm/tickstorm/bench/transport"
)

// BenchmarkPublishers runs unpaced into nothing. An operation is a message.
func BenchmarkPublishers(b *testing.B) {
	for _, publishers := range []int{1, 2} {
		b.Run(strconv.Itoa(publishers), func(b *testing.B) {
			var rates float64
			for b.Loop() {
				scenario := fmt.Sprintf("{fixtures: 500, sources: 3, conflate: 0, publishers: %d, subscribers: 0, rate: max, warmup: 500ms, duration: 2s}", publishers)
				sink := &wire.Broker{Bypass: func([]transport.Message) {}}
				result, err := runOn(b.Context(), sink, Config{Scenario: parse(b, scenario)})
				if err != nil {
					b.Fatal(err)
				}
				rates += result.Rate.Achieved
			}
			b.ReportMetric(float64(time.Second)*float64(b.N)/rates, "ns/op")
		})
	}
}
