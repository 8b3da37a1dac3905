package pull

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/catchup"
	"github.com/tickstorm/tickstorm/synth/openbook/scan"
)

const (
	maxLineBytes = 64 << 20
	// maxConnections keeps a crowd that recovers at once from using up file descriptors.
	maxConnections = 16
	retryWait      = time.Second
)

// Client reads the pull side of a tickstorm publisher. Any number of goroutines may use it.
type Client struct {
	baseURL string
	http    http.Client
}

// NewClient makes a client for the server at a URL such as http://127.0.0.1:9100.
func NewClient(network Network, baseURL string) *Client {
	transport := &http.Transport{MaxConnsPerHost: maxConnections, MaxIdleConnsPerHost: maxConnections, IdleConnTimeout: 30 * time.Second}
	transport.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) { return network.Dial(ctx, address) }
	return &Client{baseURL: strings.TrimSuffix(baseURL, "/"), http: http.Client{Transport: transport}}
}

// Close closes the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Since hands over, in order, the messages after a sequence that pass the filters, at least up to
// the newest at the time of the call. A payload is valid until each returns. It gives the sequence
// that it has covered, even with an error. The context bounds all of it.
func (c *Client) Since(ctx context.Context, publisher string, after uint64, filters []string, each func(payload []byte)) (through uint64, err error) {
	for goal := uint64(math.MaxUint64); after < goal; {
		head, err := c.fetch(ctx, withQuery(feedURL(c.baseURL, publisher, "changes"), sinceValue(after), filters), each)
		if err != nil {
			return after, fmt.Errorf("fetching %s's changes since %d: %w", publisher, after, err)
		}
		after, goal = head.Through, min(goal, head.Newest)
	}
	return after, nil
}

// Snapshot hands over messages that rebuild the publisher's streams from empty, as of the sequence
// that it returns. A payload is valid until each returns. The context bounds all of it.
func (c *Client) Snapshot(ctx context.Context, publisher string, filters []string, each func(payload []byte)) (through uint64, err error) {
	head, err := c.fetch(ctx, withQuery(feedURL(c.baseURL, publisher, "snapshot"), url.Values{}, filters), each)
	if err != nil {
		return 0, fmt.Errorf("fetching %s's snapshot: %w", publisher, err)
	}
	return head.Through, nil
}

var errBusy = errors.New("the server is busy")

// fetch reads one batch, trying again for as long as the server is busy.
func (c *Client) fetch(ctx context.Context, address string, each func([]byte)) (batchHead, error) {
	for {
		head, err := c.fetchOnce(ctx, address, each)
		if !errors.Is(err, errBusy) {
			return head, err
		}
		select {
		case <-time.After(retryWait):
		case <-ctx.Done():
			return head, fmt.Errorf("%w: %w", err, ctx.Err())
		}
	}
}

func (c *Client) get(ctx context.Context, address string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	return c.http.Do(request)
}

func (c *Client) fetchOnce(ctx context.Context, address string, each func([]byte)) (batchHead, error) {
	response, err := c.get(ctx, address)
	if err != nil {
		return batchHead{}, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return readBatch(response.Body, each)
	case http.StatusGone:
		return batchHead{}, catchup.ErrGone
	case http.StatusServiceUnavailable:
		return batchHead{}, errBusy
	default:
		var body problem
		_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&body) // the status is enough without it
		return batchHead{}, fmt.Errorf("HTTP %d: %s", response.StatusCode, cmp.Or(body.Detail, http.StatusText(response.StatusCode)))
	}
}

func readBatch(body io.Reader, each func([]byte)) (head batchHead, err error) {
	lines := bufio.NewScanner(body)
	lines.Buffer(make([]byte, writeBufferBytes), maxLineBytes)
	lines.Scan()
	start, isBatch := bytes.CutSuffix(lines.Bytes(), []byte(recordsStart))
	if !isBatch || json.Unmarshal(append(start, '}'), &head) != nil {
		return head, cmp.Or(lines.Err(), errors.New("the response is not a batch of messages"))
	}
	for lines.Scan() {
		if string(lines.Bytes()) == batchEnd {
			lines.Scan() // reaching the end frees the connection for reuse
			return head, nil
		}
		var payload []byte
		c := scan.Start(bytes.TrimSuffix(lines.Bytes(), []byte(",")))
		for more := c.Enter('{'); more; more = c.Next('}') {
			if name, value := c.Name(), c.Skip(); string(name) == "envelope" {
				payload = value
			}
		}
		if err := c.End(); err != nil {
			return head, cmp.Or(lines.Err(), fmt.Errorf("in a record: %w", err))
		}
		each(payload)
	}
	return head, cmp.Or(lines.Err(), io.ErrUnexpectedEOF)
}
