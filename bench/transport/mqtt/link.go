package mqtt

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/coder/websocket"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// goodbyeTimeout is how long a DISCONNECT may wait for room in the socket.
const goodbyeTimeout = 100 * time.Millisecond

// link is the stream that carries MQTT, and why it ended.
type link struct {
	stream    net.Conn // the socket, or TLS or WebSocket over it
	socket    net.Conn
	webSocket *websocket.Conn
	life      *transport.Lifetime
}

func (b *broker) dial(ctx context.Context, meter transport.Meter) (*link, error) {
	socket, err := b.dialer.DialTCP(ctx, b.dialer.Address, meter)
	if err != nil {
		return nil, err
	}
	l := &link{socket: socket, life: transport.NewLifetime()}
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

// end closes the link without waiting for the broker, and returns the first cause.
func (l *link) end(cause error) error {
	cause = l.life.End(cause)
	l.socket.Close()
	if l.webSocket != nil {
		_ = l.webSocket.CloseNow()
	}
	return cause
}

// leave ends the link on purpose, after giving a goodbye a moment to be written.
func (l *link) leave(goodbye func()) {
	l.life.Close()
	_ = l.socket.SetWriteDeadline(time.Now().Add(goodbyeTimeout))
	goodbye()
	_ = l.end(transport.ErrClosed)
}

func (b *broker) lost(err error) error {
	return fmt.Errorf("lost the connection to %s: %w", b.dialer.Address, err)
}
