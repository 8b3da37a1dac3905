package requests

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// NewHTTPClient makes an HTTP/1.1 client that keeps as many connections as it has requests in
// flight. It uses no proxy, asks for no compression and follows no redirect, since each would
// change what is measured, and the last could take a login to another host.
func NewHTTPClient(dialer *transport.Dialer, connections int) *http.Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := dialer.Dial(ctx, nil)
		if err != nil {
			return nil, dialError{err}
		}
		return conn, nil
	}
	return &http.Client{
		Transport: &http.Transport{
			DialContext: dial, DialTLSContext: dial, MaxIdleConnsPerHost: connections, DisableCompression: true,
			WriteBufferSize: 16 << 10,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type dialError struct{ error }

func (e dialError) Unwrap() error { return e.error }

// ExplainNoAnswer explains a request that got no response. It leaves out the URL, which may hold a token.
func ExplainNoAnswer(dialer *transport.Dialer, err error) error {
	if failed, ok := errors.AsType[dialError](err); ok {
		return failed.error
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return dialer.ExplainGreeting(err, "HTTP")
}
