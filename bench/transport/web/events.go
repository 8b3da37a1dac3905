package web

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/internal/requests"
)

const (
	eventStream    = "text/event-stream"
	eventReadBytes = 32 << 10
)

func (g *httpGateway) Subscriber(ctx context.Context, client transport.Client, subscription transport.Subscription) (transport.Subscriber, error) {
	if err := refuseShare(subscription); err != nil {
		return nil, err
	}
	parser := &eventParser{}
	if id, ok := g.lastEventIDs.Load(client.ID); ok {
		parser.lastID, parser.id = []byte(id.(string)), []byte(id.(string))
	}
	open, hangUp := context.WithCancel(context.Background())
	stop := context.AfterFunc(ctx, hangUp)
	body, err := g.openEvents(open, client.Login, string(parser.lastID))
	if stop(); err != nil {
		hangUp()
		return nil, err
	}
	read := func(_ context.Context, handOver func([]transport.Delivery) bool) error {
		for chunk := make([]byte, eventReadBytes); ; {
			n, readErr := body.Read(chunk)
			batch, err := parser.parse(chunk[:n])
			if len(batch) > 0 && handOver(batch) && subscription.Persistent {
				g.lastEventIDs.Store(client.ID, string(parser.lastID))
			}
			if err = cmp.Or(err, readErr); err != nil {
				return fmt.Errorf("the event stream from %s ended: %w", g.dialer.Address, err)
			}
		}
	}
	return requests.NewSubscriber(1, read, hangUp), nil
}

// openEvents returns a body that is closed by ending the context.
func (g *httpGateway) openEvents(ctx context.Context, login transport.Login, lastID string) (io.Reader, error) {
	request := (&http.Request{Method: http.MethodGet, URL: &g.target, Header: header(login)}).WithContext(ctx)
	request.Header.Set("Accept", eventStream)
	if lastID != "" {
		request.Header.Set("Last-Event-ID", lastID)
	}
	client := requests.NewHTTPClient(g.dialer, 1)
	client.Transport.(*http.Transport).ReadBufferSize = eventReadBytes // a chunked body is read through it
	response, err := client.Do(request)
	if err != nil {
		return nil, requests.ExplainNoAnswer(g.dialer, err)
	}
	context.AfterFunc(ctx, func() {
		response.Body.Close()
		client.CloseIdleConnections()
	})
	if response.StatusCode != http.StatusOK {
		return nil, g.explainStatus(response.StatusCode, "subscribe")
	}
	if mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); mediaType != eventStream {
		return nil, transport.Refusedf("%s%s sends %q, and a subscriber needs %s", g.dialer.Address, g.shownPath(), mediaType, eventStream)
	}
	return response.Body, nil
}
