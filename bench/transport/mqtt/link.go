package mqtt

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/internal/websocket"
)

// goodbyeTimeout is how long a DISCONNECT may wait for room in the socket.
const goodbyeTimeout = 100 * time.Millisecond

// link is the stream that carries MQTT, and why it ended.
type link struct {
	stream net.Conn // the socket, or TLS or WebSocket over it
	socket net.Conn
	life   *transport.Lifetime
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
		target := &url.URL{Host: b.config.URL.Host, Path: cmp.Or(b.config.URL.Path, "/mqtt")}
		if l.stream, err = websocket.Open(ctx, l.stream, target, http.Header{}, "mqtt"); err != nil {
			return nil, b.dialer.ExplainGreeting(err, "MQTT over WebSocket")
		}
	}
	return l, nil
}

// end closes the link without waiting for the broker, and returns the first cause.
func (l *link) end(cause error) error {
	cause = l.life.End(cause)
	l.socket.Close()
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
