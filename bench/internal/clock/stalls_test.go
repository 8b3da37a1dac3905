package clock

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

func TestSpansAgreeWithCountingEachInstant(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var spans Spans
		var covered [200]bool
		var endNs int64
		for range rapid.IntRange(0, 10).Draw(t, "spans") {
			startNs := max(endNs+rapid.Int64Range(-3, 9).Draw(t, "gap"), 0)
			span := Span{startNs, startNs + rapid.Int64Range(0, 9).Draw(t, "length")}
			for at := max(startNs, endNs); at < span.EndNs; at++ {
				covered[at], endNs = true, at+1
			}
			spans.Add(span)
		}
		fromNs, untilNs := rapid.Int64Range(0, 199).Draw(t, "from"), rapid.Int64Range(0, 199).Draw(t, "until")
		var want int64
		for at := fromNs; at < untilNs; at++ {
			if covered[at] {
				want++
			}
		}
		if got := spans.OverlapNs(fromNs, untilNs); got != want {
			t.Errorf("%v covers %d of %d to %d, want %d", spans, got, fromNs, untilNs, want)
		}
	})
}

// oversleeper wakes a second late, once.
type oversleeper struct{ sleeps int }

func (*oversleeper) Close() {}

func (o *oversleeper) Sleep(wait time.Duration) {
	if o.sleeps++; o.sleeps == 5 {
		wait += time.Second
	}
	time.Sleep(wait)
}

func TestAStallCountsBeforeAndAfterItIsRecorded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := Portable()
		stalls, beganNs := NewStalls(c), c.Now()
		ctx, stop := context.WithCancel(t.Context())
		go stalls.Watch(ctx, &oversleeper{})
		for _, want := range []time.Duration{590 * time.Millisecond, time.Second} {
			time.Sleep(600 * time.Millisecond)
			if got := time.Duration(stalls.AsOf(c.Now()).OverlapNs(beganNs, c.Now())); got != want {
				t.Errorf("stalled for %v, want %v", got, want)
			}
		}
		stop()
		time.Sleep(time.Second)
		if longest := stalls.Longest(); len(longest) != 1 || longest[0].LengthNs() != 1e9 {
			t.Errorf("longest stalls %v", longest)
		}
	})
}
