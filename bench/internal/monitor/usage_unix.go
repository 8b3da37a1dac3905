//go:build unix

package monitor

import (
	"fmt"
	"os"
	"runtime"
	"strings"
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
	switch runtime.GOOS {
	case "darwin":
		return rusage().Maxrss
	case "linux": // its rusage starts at the peak of the process that started this one
		status, _ := os.ReadFile("/proc/self/status")
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		var kibibytes int64
		_, _ = fmt.Sscan(peak, &kibibytes) // without /proc the figure is left out
		return kibibytes << 10
	}
	return rusage().Maxrss << 10
}
