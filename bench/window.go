package bench

import (
	"math"
	"sync/atomic"
	"time"
)

// window places the run on the clock, in Unix nanoseconds. Until the clock starts, every instant
// lies before it.
type window struct {
	zero  atomic.Int64 // the start of the warm-up
	start atomic.Int64
	end   atomic.Int64 // moves earlier when the run is cut short
}

const never = math.MaxInt64

func newWindow() *window {
	w := &window{}
	w.zero.Store(never)
	w.start.Store(never)
	w.end.Store(never)
	return w
}

func (w *window) open(zeroNs int64, warmup, duration time.Duration) {
	w.zero.Store(zeroNs)
	w.start.Store(zeroNs + int64(warmup))
	w.cut(zeroNs + int64(warmup+duration))
}

// cut ends the window at an instant, unless it ends sooner.
func (w *window) cut(atNs int64) {
	for end := w.end.Load(); atNs < end && !w.end.CompareAndSwap(end, atNs); {
		end = w.end.Load()
	}
}

// span is the measured window as it stands.
type span struct{ startNs, endNs int64 }

func (w *window) span() span { return span{w.start.Load(), w.end.Load()} }

func (s span) holds(atNs int64) bool { return atNs >= s.startNs && atNs < s.endNs }

func (s span) second(atNs int64) int { return int((atNs - s.startNs) / int64(time.Second)) }

func (s span) lengthNs() int64 { return max(s.endNs-s.startNs, 0) }

// overlapNs is how much of an interval lies in the window.
func (s span) overlapNs(fromNs, untilNs int64) int64 {
	return max(min(untilNs, s.endNs)-max(fromNs, s.startNs), 0)
}

// onTime is how far past the window its last message may finish before the overrun lowers a
// rate. Without it, one hiccup at the very end would decide a short run.
const onTime = 50 * time.Millisecond

// perSecond turns a count of the window's messages into a rate, given when the last was done.
func (s span) perSecond(count, lastNs int64) float64 {
	if s.lengthNs() == 0 {
		return 0
	}
	if lastNs-s.endNs > int64(onTime) {
		s.endNs = lastNs
	}
	return float64(count) / time.Duration(s.lengthNs()).Seconds()
}

// at extends a per-second series to hold a second, and points to it.
func at[T any](series *[]T, second int) *T {
	if missing := second + 1 - len(*series); missing > 0 {
		*series = append(*series, make([]T, missing)...)
	}
	return &(*series)[second]
}
