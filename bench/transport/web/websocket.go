package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/coder/websocket"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/internal/requests"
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
	conn, err := g.open(ctx, client.Login)
	if err != nil {
		return nil, err
	}
	read := func(_ context.Context, handOver func([]transport.Delivery) bool) error {
		var message bytes.Buffer
		for batch := make([]transport.Delivery, 1); ; message.Reset() {
			_, frames, err := conn.Reader(context.Background()) // Close ends it; watching a context would slow every read
			if err == nil {
				_, err = message.ReadFrom(frames)
			}
			if err != nil {
				return g.explainEnd(err)
			}
			batch[0].Payload = message.Bytes()
			handOver(batch)
		}
	}
	return requests.NewSubscriber(1, read, func() { _ = conn.CloseNow() }), nil
}

func (g *socketGateway) open(ctx context.Context, login transport.Login) (*websocket.Conn, error) {
	options := &websocket.DialOptions{HTTPClient: requests.NewHTTPClient(g.dialer, 1), HTTPHeader: header(login)}
	defer options.HTTPClient.CloseIdleConnections()
	if g.subprotocol != "" {
		options.Subprotocols = []string{g.subprotocol}
	}
	conn, response, err := websocket.Dial(ctx, g.target.String(), options) //nolint:bodyclose // Dial closes it
	switch {
	case err != nil && response != nil && response.StatusCode != http.StatusSwitchingProtocols:
		return nil, g.explainStatus(response.StatusCode, "open a WebSocket")
	case err != nil:
		return nil, requests.ExplainNoAnswer(g.dialer, err)
	}
	conn.SetReadLimit(maxMessageBytes)
	if g.greeting != "" {
		if err := conn.Write(ctx, websocket.MessageText, []byte(g.greeting)); err != nil {
			_ = conn.CloseNow()
			return nil, g.explainEnd(err)
		}
	}
	return conn, nil
}

// explainEnd leaves out a close frame's reason, which could repeat a token.
func (g *socketGateway) explainEnd(err error) error {
	switch code := websocket.CloseStatus(err); {
	case errors.Is(err, websocket.ErrMessageTooBig):
		return transport.Refusedf("a message from %s is larger than the limit of %d MiB", g.dialer.Address, maxMessageBytes>>20)
	case code >= 0:
		return fmt.Errorf("%s closed the WebSocket with code %d", g.dialer.Address, code)
	}
	return fmt.Errorf("lost the WebSocket to %s: %w", g.dialer.Address, err)
}
