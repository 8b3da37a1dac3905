package clock

import (
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// kernelTimer waits to within microseconds, without spinning. time.Sleep would round up to the millisecond
// of the scheduler's epoll, and nanosleep would keep a core from the subscribers while it slept.
type kernelTimer struct {
	file    *os.File
	raw     syscall.RawConn
	setting unix.ItimerSpec
	armed   bool
	lead    time.Duration
	step    func(fd uintptr) (done bool) // bound once, so that Sleep does not allocate
}

func newSystemTimer() (Timer, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	t := &kernelTimer{file: os.NewFile(uintptr(fd), "timer")}
	t.step = t.armOnce
	t.raw, err = t.file.SyscallConn()
	return t, err
}

// Sleep may return a little early. Waking takes microseconds, more in a virtual machine, so the
// timer is set ahead by a lead that settles where one wake in ten comes early.
func (t *kernelTimer) Sleep(wait time.Duration) {
	const step, longestLead = 100 * time.Nanosecond, 50 * time.Microsecond
	if wait <= t.lead {
		t.block(wait)
		return
	}
	began := time.Now()
	if t.block(wait - t.lead); time.Since(began) < wait {
		t.lead = max(t.lead-9*step, 0)
	} else {
		t.lead = min(t.lead+step, longestLead)
	}
}

// sleepOnBusyCore adds a deadline, since the scheduler looks at its own timers between any two
// goroutines, and at the poller only when none is left to run.
func (t *kernelTimer) sleepOnBusyCore(wait time.Duration) {
	const grace = 100 * time.Microsecond
	_ = t.file.SetReadDeadline(time.Now().Add(wait + grace)) // fails only after Close
	t.Sleep(wait)
	_ = t.file.SetReadDeadline(time.Time{})
}

func (t *kernelTimer) block(wait time.Duration) {
	t.setting.Value, t.armed = unix.NsecToTimespec(max(int64(wait), 1)), false
	_ = t.raw.Read(t.step) // fails only after Close or the deadline
}

// armOnce never reads the timer: arming it again clears it.
func (t *kernelTimer) armOnce(fd uintptr) (done bool) {
	if t.armed {
		return true
	}
	t.armed = true
	_, _, errno := unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, fd, 0, uintptr(unsafe.Pointer(&t.setting)), 0, 0, 0)
	return errno != 0
}

// Close frees the descriptor.
func (t *kernelTimer) Close() { t.file.Close() }
