package mqtt

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/tickstorm/tickstorm/bench/internal/transport"
)

// goodbyeTimeout is how long a DISCONNECT may wait for room in the socket.
const goodbyeTimeout = 100 * time.Millisecond

// link is the stream that carries MQTT, and why it ended.
type link struct {
	stream    net.Conn // the socket, or TLS or WebSocket over it
	socket    net.Conn
	webSocket *websocket.Conn

	causeMu sync.Mutex
	cause   error
}

func (b *broker) dial(ctx context.Context, meter transport.Meter) (*link, error) {
	socket, err := b.dialer.DialTCP(ctx, b.dialer.Address, meter)
	if err != nil {
		return nil, err
	}
	l := &link{socket: socket}
	if l.stream, err = b.dialer.Secure(ctx, socket, b.dialer.Address); err != nil {
		return nil, err
	}
	if schemes[b.config.URL.Scheme].webSocket {
		if err := l.upgrade(ctx, b.config.URL); err != nil {
			socket.Close()
			return nil, b.dialer.ExplainGreeting(err, "MQTT over WebSocket")
		}
	}
	return l, nil
}

func (l *link) upgrade(ctx context.Context, target *url.URL) error {
	// The stream is already secured, so HTTP treats it as plain.
	plain := url.URL{Scheme: "ws", Host: target.Host, Path: cmp.Or(target.Path, "/mqtt")}
	stream := l.stream
	client := &http.Client{
		Transport:     &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return stream, nil }},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	//nolint:bodyclose // the library owns the body
	conn, _, err := websocket.Dial(ctx, plain.String(), &websocket.DialOptions{HTTPClient: client, Subprotocols: []string{"mqtt"}})
	if err != nil {
		return err
	}
	l.webSocket, l.stream = conn, websocket.NetConn(context.Background(), conn, websocket.MessageBinary)
	return nil
}

// blame notes why the link is ending, unless that is known already, and returns the first cause.
func (l *link) blame(cause error) error {
	l.causeMu.Lock()
	defer l.causeMu.Unlock()
	if l.cause == nil {
		l.cause = cause
	}
	return l.cause
}

// end is blame, and closes the link without waiting for the broker.
func (l *link) end(cause error) error {
	cause = l.blame(cause)
	l.socket.Close()
	if l.webSocket != nil {
		_ = l.webSocket.CloseNow()
	}
	return cause
}

// leave ends the link on purpose, after giving a goodbye a moment to be written.
func (l *link) leave(goodbye func()) {
	_ = l.blame(transport.ErrClosed)
	_ = l.socket.SetWriteDeadline(time.Now().Add(goodbyeTimeout))
	goodbye()
	_ = l.end(transport.ErrClosed)
}

// unlessLeft turns the cause that leave gives into nil.
func unlessLeft(cause error) error {
	if cause == transport.ErrClosed { //nolint:errorlint // a socket error that wraps it is a lost connection
		return nil
	}
	return cause
}

func (b *broker) lost(err error) error {
	return fmt.Errorf("lost the connection to %s: %w", b.dialer.Address, err)
}
