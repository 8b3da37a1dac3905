package transport

import (
	"net"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

const (
	errnoProcessFiles       = windows.WSAEMFILE
	errnoAddressUnavailable = windows.WSAEADDRNOTAVAIL
	errnoAddressInUse       = windows.WSAEADDRINUSE
	errnoConnectionRefused  = windows.WSAECONNREFUSED
)

// longestCopy is more than copying a batch into a socket takes. Windows does not say when a write
// waits for room, so a longer write is taken to have waited.
const longestCopy = time.Millisecond

func openFileLimit() string { return "" }

type meteredConn struct {
	net.Conn
	meter Meter
}

func newMeteredConn(conn *net.TCPConn, meter Meter) net.Conn {
	return &meteredConn{conn, meter}
}

func (c *meteredConn) Write(p []byte) (int, error) {
	start := time.Now()
	n, err := c.Conn.Write(p)
	if took := time.Since(start); took > longestCopy {
		c.meter.Blocked(took)
	}
	return n, err
}

// AwaitRoom returns at once, since Windows does not say whether a socket has room.
func AwaitRoom(syscall.RawConn, Meter) error { return nil }
