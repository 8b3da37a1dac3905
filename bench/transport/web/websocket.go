package web

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/internal/requests"
	"github.com/tickstorm/tickstorm/bench/transport/internal/websocket"
)

// greetingOption holds the frame that some gateways want first. It may hold a token.
const greetingOption = "send"

type socketGateway struct {
	*endpoint
	subprotocol, greeting string
}

// NewWebSocket builds the transport for json+ws:// and json+wss://, which only subscribes.
func NewWebSocket(config transport.Config) (transport.Transport, error) {
	if config.QoS > 0 {
		return nil, errors.New("json+ws:// has only QoS 0, because nothing acknowledges a frame")
	}
	g := &socketGateway{}
	var err error
	g.endpoint, err = newEndpoint(config, config.URL.Scheme == "json+wss", func(options *transport.Options) {
		g.subprotocol, g.greeting = options.String("subprotocol", ""), options.String(greetingOption, "")
	})
	if err != nil {
		return nil, err
	}
	return g, nil
}

func (g *socketGateway) Describe() transport.Description {
	return g.describe("json+ws", strings.TrimPrefix(g.config.URL.Scheme, "json+"), "at most once (one envelope a frame)")
}

func (g *socketGateway) Publisher(context.Context, transport.Client, transport.Meter) (transport.Publisher, error) {
	return nil, transport.Refusedf("%s:// only subscribes: give it as --subscribe-to, with the gateway's source as the target", g.config.URL.Scheme)
}

func (g *socketGateway) Subscriber(ctx context.Context, client transport.Client, subscription transport.Subscription) (transport.Subscriber, error) {
	if err := refuseShare(subscription); err != nil {
		return nil, err
	}
	conn, socket, err := g.open(ctx, client.Login)
	if err != nil {
		return nil, err
	}
	read := func(_ context.Context, handOver func([]transport.Delivery) bool) error {
		for {
			batch, err := conn.ReadMessages(maxMessageBytes)
			if err != nil {
				return g.explainEnd(err)
			}
			handOver(batch)
		}
	}
	return requests.NewSubscriber(1, read, func() { socket.Close() }), nil
}

// open also returns the bare socket, because closing TLS can wait for a gateway that is not reading.
func (g *socketGateway) open(ctx context.Context, login transport.Login) (conn *websocket.Conn, socket net.Conn, err error) {
	if socket, err = g.dialer.DialTCP(ctx, g.dialer.Address, nil); err != nil {
		return nil, nil, err
	}
	stream, err := g.dialer.Secure(ctx, socket, g.dialer.Address)
	if err != nil {
		return nil, nil, err
	}
	conn, err = websocket.Open(ctx, stream, &g.target, header(login), g.subprotocol)
	if status, answered := errors.AsType[websocket.StatusError](err); answered {
		return nil, nil, g.explainStatus(int(status), "open a WebSocket")
	} else if err != nil {
		return nil, nil, g.dialer.ExplainGreeting(err, "HTTP")
	}
	if g.greeting != "" {
		defer context.AfterFunc(ctx, func() { socket.Close() })()
		if err := conn.WriteText(g.greeting); err != nil {
			socket.Close()
			return nil, nil, g.explainEnd(err)
		}
	}
	return conn, socket, nil
}

func (g *socketGateway) explainEnd(err error) error {
	if errors.Is(err, websocket.ErrTooLarge) {
		return transport.Refusedf("a message from %s is larger than the limit of %d MiB", g.dialer.Address, maxMessageBytes>>20)
	}
	if code, closed := errors.AsType[websocket.CloseError](err); closed {
		return fmt.Errorf("%s closed the WebSocket with code %d", g.dialer.Address, int(code))
	}
	return fmt.Errorf("lost the WebSocket to %s: %w", g.dialer.Address, err)
}
