//go:build unix

package monitor

import (
	"runtime"
	"syscall"
	"time"
)

func rusage() (usage syscall.Rusage) {
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail for the caller itself
	return usage
}

// cpuTime is the user and system time so far.
func cpuTime() time.Duration {
	usage := rusage()
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// peakRSSBytes is the most memory that has been resident.
func peakRSSBytes() int64 {
	if runtime.GOOS == "darwin" {
		return rusage().Maxrss
	}
	return rusage().Maxrss << 10
}
