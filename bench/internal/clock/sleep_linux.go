package clock

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// Sharpen ties the calling goroutine to a thread whose Sleep wakes within microseconds. The
// thread ends with the goroutine, so nothing else inherits the setting.
func Sharpen() {
	runtime.LockOSThread()
	// The default slack of 50 µs only makes waits later, which sendLag then shows.
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0)
}

// Sleep waits without spinning, and may return early. time.Sleep would round up to the
// millisecond of the scheduler's epoll.
func Sleep(wait time.Duration) {
	span := unix.NsecToTimespec(int64(wait))
	_ = unix.Nanosleep(&span, nil)
}
