package book_test

import (
	"bytes"
	"flag"
	"testing"

	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
)

var slowdownPercent = flag.Int("slowdown", 0, "make BenchmarkHotPath/apply do this many percent more work, to see whether the gate notices")

// BenchmarkHotPath is what the regression gate watches: a message's cost to its publisher and to a
// subscriber. It starts quickly, since the gate runs it many times.
func BenchmarkHotPath(b *testing.B) {
	s, err := scenarios.Parse("hot path", []byte("{fixtures: 10, sports: [soccer, tennis], rate: max}"))
	if err != nil {
		b.Fatal(err)
	}
	feed, err := synth.NewFeed(s, 0, synth.Options{RunID: "0123abcd"})
	if err != nil {
		b.Fatal(err)
	}
	var payload []byte
	var ticks [][]byte
	applied := book.New()
	apply := func(b *testing.B, payload []byte) {
		if err := applied.Apply(payload); err != nil {
			b.Fatal(err)
		}
	}
	for len(ticks) < 500 {
		message := feed.Next()
		payload = feed.Append(payload[:0], 1.8e18)
		if apply(b, payload); message.Ticks > 0 {
			ticks = append(ticks, bytes.Clone(payload))
		}
	}
	b.Run("publish", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			feed.Next()
			payload = feed.Append(payload[:0], 1.8e18)
		}
	})
	b.Run("apply", func(b *testing.B) {
		b.ReportAllocs()
		next, owedPercent := 0, 0
		for b.Loop() {
			for owedPercent += 100 + *slowdownPercent; owedPercent >= 100; owedPercent -= 100 {
				apply(b, ticks[next%len(ticks)])
				next++
			}
		}
	})
}
