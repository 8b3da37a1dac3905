package web

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"sync"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/internal/requests"
)

const (
	maxBatchBytes    = 1 << 20
	maxResponseBytes = 64 << 10 // read and dropped, so that the connection can be used again
)

type httpGateway struct {
	*endpoint
	limits       requests.Limits
	lastEventIDs sync.Map // of persistent subscribers, by client id
}

// NewHTTP builds the transport for http:// and https://.
func NewHTTP(config transport.Config) (transport.Transport, error) {
	if config.QoS == 2 {
		return nil, errors.New("http:// has no QoS 2: use QoS 0 or 1")
	}
	g := &httpGateway{}
	var err error
	g.endpoint, err = newEndpoint(config, config.URL.Scheme == "https", func(options *transport.Options) {
		g.limits = requests.Limits{
			Requests: options.Int("requests", 16, 1, 1024), Window: options.Int("window", 1000, 1, 1_000_000),
			Messages: options.Int("batch", 1, 1, 10_000), Bytes: maxBatchBytes,
		}
	})
	if err != nil {
		return nil, err
	}
	if config.Headers && g.limits.Messages > 1 {
		return nil, errors.New("HTTP headers can describe only one message a request: leave out batch, or the headers")
	}
	g.limits.Ordered = g.ordered
	return g, nil
}

func (g *httpGateway) Describe() transport.Description {
	description := g.describe("http", g.config.URL.Scheme, "each POST acknowledged; events as the gateway delivers them")
	description.HeaderNames = g.config.HeaderNames()
	return description
}

// Publisher only checks that the port is open, because any request could be taken for a message.
func (g *httpGateway) Publisher(ctx context.Context, client transport.Client, meter transport.Meter) (transport.Publisher, error) {
	socket, err := g.dialer.Dial(ctx, nil)
	if err != nil {
		return nil, err
	}
	socket.Close()
	p := &poster{g, requests.NewHTTPClient(g.dialer, g.limits.Requests), header(client.Login), g.target.String()}
	if p.header.Set("Content-Type", transport.ContentType); g.limits.Messages > 1 {
		p.header.Set("Content-Type", "application/x-ndjson")
	}
	return requests.NewPublisher(g.limits, meter, p.post, p.client.CloseIdleConnections), nil
}

type poster struct {
	*httpGateway
	client *http.Client
	header http.Header
	url    string
}

func (p *poster) post(ctx context.Context, batch []transport.Message) error {
	body := batch[0].Payload
	if p.limits.Messages > 1 {
		var lines bytes.Buffer
		for _, message := range batch {
			lines.Write(message.Payload)
			lines.WriteByte('\n')
		}
		body = lines.Bytes()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url, bytes.NewReader(body))
	if err != nil {
		return requests.ExplainNoAnswer(p.dialer, err)
	}
	if request.Header = p.header; p.config.Headers {
		request.Header = p.header.Clone()
		for _, identity := range batch[0].AppendHeaders(nil) {
			if identity.Name != transport.HeaderContentType {
				request.Header.Set(identity.Name, url.PathEscape(identity.Value))
			}
		}
	}
	response, err := p.client.Do(request)
	if err != nil {
		return requests.ExplainNoAnswer(p.dialer, err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxResponseBytes)
	if response.StatusCode >= http.StatusMultipleChoices {
		return p.explainStatus(response.StatusCode, "publish")
	}
	return nil
}
