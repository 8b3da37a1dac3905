// Package clock is a run's one clock, its measured window, and the ways to wait on them.
package clock

import (
	"context"
	"time"
)

// Clock tells Unix nanoseconds that never jump: the wall time is read once, and the monotonic
// clock carries it on.
type Clock struct {
	base       time.Time
	baseUnixNs int64
	newTimer   func() (Timer, error)
}

// Timer waits precisely enough to pace by. It is for one goroutine at a time.
type Timer interface {
	// Sleep may return a little early.
	Sleep(wait time.Duration)
	Close()
}

// New starts a clock at the machine's time, with the most precise timers that the system has.
func New() *Clock { return WithTimers(newSystemTimer) }

// Portable starts a clock that uses only the Go runtime's time and timers.
func Portable() *Clock { return WithTimers(newRuntimeTimer) }

// WithTimers starts a clock at the machine's time, with any kind of timer.
func WithTimers(newTimer func() (Timer, error)) *Clock {
	now := time.Now()
	return &Clock{base: now, baseUnixNs: now.UnixNano(), newTimer: newTimer}
}

// Shifted is a clock that runs ahead of this one by an offset.
func (c *Clock) Shifted(offset time.Duration) *Clock {
	return &Clock{c.base, c.baseUnixNs + int64(offset), c.newTimer}
}

// Now is the time in Unix nanoseconds.
func (c *Clock) Now() int64 { return c.baseUnixNs + int64(time.Since(c.base)) }

// Until is the time left before an instant.
func (c *Clock) Until(unixNs int64) time.Duration { return time.Duration(unixNs - c.Now()) }

// NewTimer makes a timer, which may take a file descriptor.
func (c *Clock) NewTimer() (Timer, error) { return c.newTimer() }

type runtimeTimer struct{}

func newRuntimeTimer() (Timer, error)         { return runtimeTimer{}, nil }
func (runtimeTimer) Sleep(wait time.Duration) { time.Sleep(wait) }
func (runtimeTimer) Close()                   {}

// SleepOnBusyCore sleeps on a timer, and wakes ahead of goroutines that are waiting to run.
func SleepOnBusyCore(timer Timer, wait time.Duration) {
	if prompt, can := timer.(interface{ sleepOnBusyCore(time.Duration) }); can {
		prompt.sleepOnBusyCore(wait)
	} else {
		timer.Sleep(wait)
	}
}

// Sleep reports whether it waited the whole time.
func Sleep(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return ctx.Err() == nil
	}
}

// AwaitZero polls a count until it is zero, and gives up once it has not fallen for the quiet time.
// Only the pauses between polls count toward that time, so a freeze of this process does not use it up.
func AwaitZero(ctx context.Context, quiet time.Duration, count func() int64) bool {
	lowest, waited := count(), time.Duration(0)
	for pause := 100 * time.Microsecond; lowest > 0; pause = min(2*pause, 10*time.Millisecond) {
		if !Sleep(ctx, pause) {
			return false
		}
		if now := count(); now < lowest {
			lowest, waited = now, 0
		} else if waited += pause; waited > quiet {
			return false
		}
	}
	return true
}
