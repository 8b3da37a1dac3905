// Package clock is a run's one clock, and a wait precise enough to pace by.
package clock

import "time"

// Clock tells Unix nanoseconds that never jump: the wall time is read once, and the monotonic
// clock carries it on.
type Clock struct {
	base       time.Time
	baseUnixNs int64
}

// New starts a clock that reads the machine's time plus an offset.
func New(offset time.Duration) Clock {
	now := time.Now()
	return Clock{base: now, baseUnixNs: now.UnixNano() + int64(offset)}
}

// Now is the time in Unix nanoseconds.
func (c *Clock) Now() int64 { return c.baseUnixNs + int64(time.Since(c.base)) }

// Until is the time left before an instant.
func (c *Clock) Until(unixNs int64) time.Duration { return time.Duration(unixNs - c.Now()) }
