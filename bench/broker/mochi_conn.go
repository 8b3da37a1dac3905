package broker

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

const (
	longestWrite = time.Millisecond
	maxHeldBytes = 64 << 10
)

// mochiConn keeps a full socket from blocking Write. Mochi writes under a lock that publishers
// need at QoS 1 and 2, so one slow subscriber would stall them all. What does not fit is held and
// written by a goroutine, and awaitRoom does the waiting instead.
type mochiConn struct {
	net.Conn
	started   func() // called at the first read, by when mochi has built its client
	finished  chan struct{}
	requestID uint16 // of the SUBSCRIBE or UNSUBSCRIBE being handled

	mu       sync.Mutex
	drained  sync.Cond
	held     []byte
	draining bool
	holding  sync.Locker // what this client's goroutine has locked in a hook
}

func newMochiConn(socket net.Conn, started func()) *mochiConn {
	c := &mochiConn{Conn: socket, started: sync.OnceFunc(started), finished: make(chan struct{})}
	c.drained.L = &c.mu
	return c
}

func (c *mochiConn) Read(p []byte) (int, error) {
	c.started()
	return c.Conn.Read(p)
}

// SetDeadline is mochi's keep-alive. On writes it would cut a subscriber that is slow but alive.
func (c *mochiConn) SetDeadline(deadline time.Time) error {
	return c.SetReadDeadline(deadline)
}

func (c *mochiConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	written := 0
	if !c.draining {
		_ = c.SetWriteDeadline(time.Now().Add(longestWrite))
		var err error
		if written, err = c.Conn.Write(p); !errors.Is(err, os.ErrDeadlineExceeded) {
			return written, err
		}
		_ = c.SetWriteDeadline(time.Time{})
		c.draining = true
		go c.drain()
	}
	c.held = append(c.held, p[written:]...)
	return len(p), nil
}

func (c *mochiConn) drain() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.held) > 0 {
		chunk := c.held
		c.held = nil
		c.drained.Broadcast()
		c.mu.Unlock()
		_, _ = c.Conn.Write(chunk) // mochi's next read reports a broken connection
		c.mu.Lock()
	}
	c.draining = false
}

// awaitRoom does not wait while the client holds a lock that others need.
func (c *mochiConn) awaitRoom() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.held) > maxHeldBytes && c.holding == nil {
		c.drained.Wait()
	}
}

// hold notes a lock for release to unlock, since mochi skips the later hook when a client fails.
func (c *mochiConn) hold(locked sync.Locker) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.holding = locked
}

func (c *mochiConn) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holding != nil {
		c.holding.Unlock()
		c.holding = nil
	}
}

func (c *mochiConn) finish() {
	c.release()
	c.started()
	close(c.finished)
}
