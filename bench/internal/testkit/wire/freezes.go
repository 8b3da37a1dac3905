package wire

import (
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/clock"
)

// Freezes stands in for a process that is stopped now and then. A nil value never freezes.
type Freezes struct {
	Since time.Time
	Spans []Freeze // in order
}

// Freeze is one stop, placed from Freezes.Since.
type Freeze struct{ At, For time.Duration }

// await waits out any freeze that is under way, and returns how long that took.
func (f *Freezes) await() (waited time.Duration) {
	if f == nil {
		return 0
	}
	for _, freeze := range f.Spans {
		if into := time.Since(f.Since) - freeze.At; into >= 0 && into < freeze.For {
			time.Sleep(freeze.For - into)
			waited += freeze.For - into
		}
	}
	return waited
}

// Clock has timers that do not fire during a freeze.
func (f *Freezes) Clock() *clock.Clock {
	return clock.WithTimers(func() (clock.Timer, error) { return frozenTimer{f}, nil })
}

type frozenTimer struct{ *Freezes }

func (frozenTimer) Close() {}

func (t frozenTimer) Sleep(wait time.Duration) {
	time.Sleep(wait)
	t.await()
}
