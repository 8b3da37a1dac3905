//go:build !linux

package clock

func newSystemTimer() (Timer, error) { return newRuntimeTimer() }
