package clock

import (
	"math"
	"sync/atomic"
	"time"
)

// Never is an instant after every other.
const Never = math.MaxInt64

// Window places a run on the clock, in Unix nanoseconds. Until it opens, every instant lies before
// it. Any goroutine may use it.
type Window struct {
	zero, start atomic.Int64
	end         atomic.Int64 // moves earlier when the run is cut short
}

// NewWindow makes a window that has not opened.
func NewWindow() *Window {
	w := &Window{}
	w.zero.Store(Never)
	w.start.Store(Never)
	w.end.Store(Never)
	return w
}

// Open sets the instant at which the warm-up begins.
func (w *Window) Open(zeroNs int64, warmup, duration time.Duration) {
	w.zero.Store(zeroNs)
	w.start.Store(zeroNs + int64(warmup))
	w.Cut(zeroNs + int64(warmup+duration))
}

// Cut ends the window at an instant, unless it ends sooner.
func (w *Window) Cut(atNs int64) {
	for end := w.end.Load(); atNs < end && !w.end.CompareAndSwap(end, atNs); {
		end = w.end.Load()
	}
}

// ZeroNs is the start of the warm-up.
func (w *Window) ZeroNs() int64 { return w.zero.Load() }

// Opened reports whether the run's clock has started.
func (w *Window) Opened() bool { return w.ZeroNs() != Never }

// Span is the measured window as it stands.
func (w *Window) Span() Span { return Span{w.start.Load(), w.end.Load()} }

// Span is a stretch of time that includes its start and not its end.
type Span struct{ StartNs, EndNs int64 }

// Holds reports whether an instant lies in the span.
func (s Span) Holds(atNs int64) bool { return atNs >= s.StartNs && atNs < s.EndNs }

// Second numbers the span's second that an instant lies in.
func (s Span) Second(atNs int64) int { return int((atNs - s.StartNs) / int64(time.Second)) }

// LengthNs is 0 for a span that ends before it starts.
func (s Span) LengthNs() int64 { return max(s.EndNs-s.StartNs, 0) }

// OverlapNs is how much of an interval lies in the span.
func (s Span) OverlapNs(fromNs, untilNs int64) int64 {
	return max(min(untilNs, s.EndNs)-max(fromNs, s.StartNs), 0)
}

// OnTime is how far past the window its last message may finish before the overrun lowers a
// rate. Without it, one hiccup at the very end would decide a short run.
const OnTime = 50 * time.Millisecond

// PerSecond turns a count of the span's messages into a rate, given when the last was done.
func (s Span) PerSecond(count, lastNs int64) float64 {
	if s.LengthNs() == 0 {
		return 0
	}
	if lastNs-s.EndNs > int64(OnTime) {
		s.EndNs = lastNs
	}
	return float64(count) / time.Duration(s.LengthNs()).Seconds()
}

// At extends a per-second series to hold a second, and points to it.
func At[T any](series *[]T, second int) *T {
	if missing := second + 1 - len(*series); missing > 0 {
		*series = append(*series, make([]T, missing)...)
	}
	return &(*series)[second]
}
