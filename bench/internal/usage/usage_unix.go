//go:build unix

// Package usage reads what this process has used of the machine.
package usage

import (
	"runtime"
	"syscall"
	"time"
)

func rusage() (usage syscall.Rusage) {
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail for the caller itself
	return usage
}

// CPU is the user and system time so far.
func CPU() time.Duration {
	usage := rusage()
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// PeakRSSBytes is the most memory that has been resident.
func PeakRSSBytes() int64 {
	if runtime.GOOS == "darwin" {
		return rusage().Maxrss
	}
	return rusage().Maxrss << 10
}
