// Package web reaches a feed's own gateways: it publishes by HTTP POST, and subscribes by
// server-sent events or over a WebSocket. Every message goes through the one URL.
package web

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
)

const (
	passedOn = "query." // starts the URL options that are the gateway's own query parameters

	maxMessageBytes = 16 << 20
)

func init() {
	transport.Register(NewHTTP, "http", "https")
	transport.Register(NewWebSocket, "json+ws", "json+wss")
}

// endpoint is what both transports know about their gateway.
type endpoint struct {
	config   transport.Config
	dialer   *transport.Dialer
	target   url.URL // what is requested
	ordered  bool
	settings map[string]string
}

// newEndpoint reads the shared options, and lets ask read the others.
func newEndpoint(config transport.Config, secure bool, ask func(*transport.Options)) (*endpoint, error) {
	e := &endpoint{config: config, target: *config.URL}
	port := "80"
	if e.target.Scheme = "http"; secure {
		e.target.Scheme, port = "https", "443"
	}
	e.dialer = transport.NewDialer(config, port, secure)
	options, passed, given := transport.ReadOptions(config.URL), url.Values{}, config.URL.Query()
	e.ordered = options.Bool("ordered", true)
	ask(options)
	for name := range given {
		if parameter, ok := strings.CutPrefix(name, passedOn); ok {
			passed.Set(parameter, options.String(name, ""))
		}
	}
	var err error
	if e.settings, err = options.Settings(); err != nil {
		return nil, fmt.Errorf("%w (write the gateway's own parameters as %sNAME=VALUE)", err, passedOn)
	}
	for name := range given {
		if transport.IsSecretOption(name) {
			e.settings[name] = transport.Mask
		}
	}
	e.target.RawQuery = passed.Encode()
	return e, nil
}

func (e *endpoint) describe(name, protocol, guarantee string) transport.Description {
	return transport.Description{
		Transport:       results.Transport{Name: name, URL: transport.MaskURL(e.config.URL.String()), Guarantee: guarantee, Ordered: e.ordered, Settings: e.settings},
		FiltersInClient: true,
		Protocol:        protocol,
		Address:         func(string) string { return e.shownPath() },
	}
}

func (e *endpoint) shownPath() string {
	return transport.MaskPath(e.config.URL.Scheme, cmp.Or(e.target.EscapedPath(), "/"))
}

// header sends a user and password as Basic, and a password alone as a bearer token.
func header(login transport.Login) http.Header {
	h := http.Header{"User-Agent": {"tickstorm"}}
	if login.User != "" {
		h.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(login.User+":"+login.Password)))
	} else if login.Password != "" {
		h.Set("Authorization", "Bearer "+login.Password)
	}
	return h
}

// explainStatus quotes nothing from the response, which could repeat a token.
func (e *endpoint) explainStatus(code int, step string) error {
	answer := fmt.Sprintf("%s%s answered %d %s when asked to %s", e.dialer.Address, e.shownPath(), code, http.StatusText(code), step)
	switch {
	case code >= http.StatusInternalServerError, code == http.StatusRequestTimeout, code == http.StatusTooManyRequests:
		return errors.New(answer)
	case code == http.StatusBadRequest && e.target.Scheme == "http":
		answer += " (check whether it needs the TLS scheme)"
	case code >= http.StatusMultipleChoices && code < http.StatusBadRequest:
		answer += " (redirects are not followed: give the final URL)"
	}
	return transport.Refusedf("%s", answer)
}

func refuseShare(subscription transport.Subscription) error {
	if subscription.Share != "" {
		return transport.Refusedf("a gateway sends every subscriber the whole feed, so a group cannot be shared")
	}
	return nil
}

// Close has nothing to remove.
func (*endpoint) Close(context.Context) error { return nil }
