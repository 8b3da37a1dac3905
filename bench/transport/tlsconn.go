package transport

import (
	"crypto/tls"
	"net"
	"os"
)

// tlsConn is a TLS client whose Read returns every record that one read of the socket brought.
// Alone, crypto/tls returns one record a call and reads little more than that from the socket,
// and many brokers write a record for each message.
type tlsConn struct {
	*tls.Conn
	socket *aheadSocket
}

func newTLSConn(socket net.Conn, config *tls.Config) tlsConn {
	ahead := &aheadSocket{Conn: socket}
	return tlsConn{tls.Client(ahead, config), ahead}
}

func (c tlsConn) Read(p []byte) (int, error) {
	// Records are longer than their contents, and a caller may grow p only when it is filled.
	c.socket.limitBytes = min(2*len(p), 2*MaxReadBytes)
	n, err := c.Conn.Read(p)
	c.socket.noWaiting = true
	for more := 0; err == nil && n < len(p); n += more {
		more, err = c.Conn.Read(p[n:])
	}
	if c.socket.noWaiting = false; err == errWouldWait { //nolint:errorlint // crypto/tls passes it on as it is
		err = nil
	}
	return n, err
}

// errWouldWait is a timeout, because that is the one kind of error after which crypto/tls can read on.
var errWouldWait error = &net.OpError{Op: "read", Err: os.ErrDeadlineExceeded}

type aheadSocket struct {
	net.Conn
	buffer     ReadBuffer
	limitBytes int
	noWaiting  bool
}

func (s *aheadSocket) Read(p []byte) (int, error) {
	if len(s.buffer.Unread) == 0 {
		if s.noWaiting {
			return 0, errWouldWait
		}
		if err := s.buffer.Fill(s.Conn, s.limitBytes); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.buffer.Unread)
	s.buffer.Unread = s.buffer.Unread[n:]
	return n, nil
}
