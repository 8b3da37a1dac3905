//go:build unix

package transport

import (
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	errnoProcessFiles       = syscall.EMFILE
	errnoAddressUnavailable = syscall.EADDRNOTAVAIL
	errnoAddressInUse       = syscall.EADDRINUSE
	errnoConnectionRefused  = syscall.ECONNREFUSED
)

func openFileLimit() string {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return ""
	}
	return fmt.Sprintf(" (%d)", limit.Cur)
}

// meteredConn makes the write calls itself, to tell waiting for room from copying bytes.
type meteredConn struct {
	net.Conn
	raw     syscall.RawConn
	meter   Meter
	attempt func(fd uintptr) bool // bound once, so that Write does not allocate

	mu       sync.Mutex
	rest     []byte
	err      error
	parkedAt time.Time
}

func newMeteredConn(conn *net.TCPConn, meter Meter) net.Conn {
	raw, _ := conn.SyscallConn() // fails only for a nil connection
	c := &meteredConn{Conn: conn, raw: raw, meter: meter}
	c.attempt = c.writeUntilFull
	return c
}

func (c *meteredConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rest, c.err = p, nil
	if err := c.raw.Write(c.attempt); err != nil {
		c.err = err
	}
	c.endWait()
	written := len(p) - len(c.rest)
	c.rest = nil
	return written, c.err
}

func (c *meteredConn) writeUntilFull(fd uintptr) (done bool) {
	c.endWait()
	for len(c.rest) > 0 {
		switch n, err := syscall.Write(int(fd), c.rest); err {
		case nil:
			c.rest = c.rest[n:]
		case syscall.EINTR:
		case syscall.EAGAIN:
			c.parkedAt = time.Now()
			return false
		default:
			c.err = &net.OpError{Op: "write", Net: "tcp", Addr: c.RemoteAddr(), Err: os.NewSyscallError("write", err)}
			return true
		}
	}
	return true
}

func (c *meteredConn) endWait() {
	if !c.parkedAt.IsZero() {
		c.meter.Blocked(time.Since(c.parkedAt))
		c.parkedAt = time.Time{}
	}
}

// AwaitRoom waits until a socket has room, and reports the wait. It stands in for a metered
// connection where a client library must be given the bare one.
func AwaitRoom(socket syscall.RawConn, meter Meter) error {
	var parkedAt time.Time
	err := socket.Write(func(fd uintptr) bool {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, 0)
		if ready == 0 && err == nil && parkedAt.IsZero() {
			parkedAt = time.Now()
		}
		return ready != 0 || err != nil
	})
	if !parkedAt.IsZero() {
		meter.Blocked(time.Since(parkedAt))
	}
	return err
}
