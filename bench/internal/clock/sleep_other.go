//go:build !linux

package clock

import "time"

// Sharpen has nothing to adjust outside Linux.
func Sharpen() {}

// Sleep waits without spinning.
func Sleep(wait time.Duration) { time.Sleep(wait) }
