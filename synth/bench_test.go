package synth_test

import (
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/bytedance/sonic/encoder"

	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

const benchUnixNs = 1.8e18

// runningFeed is a built-in scenario, unpaced, past its opening.
func runningFeed(t failer, name string, codec synth.Codec, adjust func(*scenarios.Scenario)) *synth.Feed {
	s, err := scenarios.Builtin(name)
	if err != nil {
		t.Fatal(err)
	}
	s.Rate = scenarios.RateMax
	adjust(s)
	feed := feedOf(t, s, 0, synth.Options{RunID: "0123abcd", Codec: codec})
	for feed.Next().Phase == synth.Opening {
		continue
	}
	return feed
}

func asItIs(*scenarios.Scenario) {}

func benchmarkFeed(b *testing.B, feed *synth.Feed) {
	var payload []byte
	var size, ticks int
	b.ReportAllocs()
	for unixNs := int64(benchUnixNs); b.Loop(); unixNs += 500 {
		ticks += feed.Next().Ticks
		payload = feed.Append(payload[:0], unixNs)
		size += len(payload)
	}
	b.ReportMetric(float64(size)/float64(b.N), "B/msg")
	b.ReportMetric(float64(ticks)/b.Elapsed().Seconds(), "ticks/s")
	b.ReportMetric(float64(liveHeapBytes())/1e6, "heap-MB")
	runtime.KeepAlive(feed)
}

func liveHeapBytes() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// BenchmarkFeed simulates and encodes every kind of message.
func BenchmarkFeed(b *testing.B) {
	for _, fixtures := range []int{500, 10000} {
		b.Run("firehose/fixtures="+strconv.Itoa(fixtures), func(b *testing.B) {
			benchmarkFeed(b, runningFeed(b, "firehose", synth.Fragments, func(s *scenarios.Scenario) { s.Fixtures = fixtures }))
		})
	}
	for _, codec := range []synth.Codec{synth.Sonic, synth.Stdlib} {
		b.Run("firehose/codec="+string(codec), func(b *testing.B) { benchmarkFeed(b, runningFeed(b, "firehose", codec, asItIs)) })
	}
	b.Run("matchday", func(b *testing.B) { benchmarkFeed(b, runningFeed(b, "matchday", synth.Fragments, asItIs)) })
}

// BenchmarkSimulate makes messages without encoding them.
func BenchmarkSimulate(b *testing.B) {
	for _, name := range allSports {
		b.Run(name, func(b *testing.B) {
			feed := runningFeed(b, "firehose", synth.Fragments, func(s *scenarios.Scenario) { s.Sports = []string{name} })
			b.ReportAllocs()
			for b.Loop() {
				feed.Next()
			}
		})
	}
}

// BenchmarkConflate simulates and folds. An operation is a tick.
func BenchmarkConflate(b *testing.B) {
	for _, window := range []time.Duration{0, 250 * time.Millisecond, 5 * time.Second} {
		b.Run("window="+window.String(), func(b *testing.B) {
			feed := runningFeed(b, "firehose", synth.Fragments, func(s *scenarios.Scenario) { s.Conflate = window })
			b.ReportAllocs()
			b.ResetTimer()
			for ticks := 0; ticks < b.N; {
				ticks += feed.Next().Ticks
			}
		})
	}
}

// BenchmarkOpening makes the opening of 10,000 fixtures.
func BenchmarkOpening(b *testing.B) {
	for b.Loop() {
		runningFeed(b, "firehose", synth.Fragments, func(s *scenarios.Scenario) { s.Fixtures = 10000 })
	}
}

// BenchmarkEncode encodes one odds change of two or three markets. Sonic is handed a struct that
// is already filled in.
func BenchmarkEncode(b *testing.B) {
	feed := runningFeed(b, "matchday", synth.Fragments, asItIs)
	var payload []byte
	for len(payload) < 600 || len(payload) > 700 {
		if feed.Next().Object == openbook.ObjectOdds {
			payload = feed.Append(payload[:0], benchUnixNs)
		}
	}
	envelope, err := decode[openbook.Envelope[openbook.OddsChange]](payload)
	if err != nil {
		b.Fatal(err)
	}
	b.Run("fragments", func(b *testing.B) {
		b.SetBytes(int64(len(payload)))
		b.ReportAllocs()
		for unixNs := int64(benchUnixNs); b.Loop(); unixNs += 500 {
			payload = feed.Append(payload[:0], unixNs)
		}
	})
	b.Run("sonic-EncodeInto", func(b *testing.B) {
		b.SetBytes(int64(len(payload)))
		b.ReportAllocs()
		for b.Loop() {
			payload = payload[:0]
			if err := encoder.EncodeInto(&payload, &envelope, 0); err != nil {
				b.Fatal(err)
			}
		}
	})
}
