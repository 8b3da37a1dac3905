//go:build !linux

package clock

import "time"

// Timer is the runtime's own, outside Linux.
type Timer struct{}

// NewTimer makes a timer.
func NewTimer() (*Timer, error) { return &Timer{}, nil }

// Sleep waits without spinning.
func (*Timer) Sleep(wait time.Duration) { time.Sleep(wait) }

// Close has nothing to free.
func (*Timer) Close() {}
