package transport

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

// gatheringConn holds what is written, while gathering is set.
type gatheringConn struct {
	net.Conn
	gathering bool
	held      []byte
}

func (c *gatheringConn) Write(p []byte) (int, error) {
	if !c.gathering {
		return c.Conn.Write(p)
	}
	c.held = append(c.held, p...)
	return len(p), nil
}

func TestTLSReadTakesEveryWholeRecordAndDoesNotWaitForTheRest(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // of its certificate for loopback
	lender.Close()
	trusting := lender.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	trusting.ServerName = "127.0.0.1"
	near, far := net.Pipe()
	defer near.Close()
	const records, record = 20, "odds"
	go func() {
		defer far.Close()
		socket := &gatheringConn{Conn: far}
		server := tls.Server(socket, lender.TLS)
		socket.gathering = server.Handshake() == nil
		for range records {
			_, _ = io.WriteString(server, record)
		}
		cut := len(socket.held) - 3
		_, _ = far.Write(socket.held[:cut])
		_, _ = far.Write(socket.held[cut:])
	}()
	conn, p := newTLSConn(near, trusting), make([]byte, 1000)
	for _, want := range []int{records - 1, 1} {
		if n, err := conn.Read(p); err != nil || !bytes.Equal(p[:n], bytes.Repeat([]byte(record), want)) {
			t.Fatalf("read %q, %v; want %d records", p[:n], err, want)
		}
	}
	if _, err := conn.Read(p); err != io.EOF { //nolint:errorlint // callers compare it
		t.Errorf("ended with %v", err)
	}
}
