package web_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
	"github.com/tickstorm/tickstorm/bench/transport/web"
)

const secret = "hunter2-s3cret"

func (g *gateway) target(query string, qos int) transporttest.Target {
	rest := "://" + g.address + "/feed" + query
	return transporttest.Target{
		New: web.NewHTTP, URL: "http" + rest, SecureURL: "https" + rest, QoS: []int{qos}, Login: login, ChecksLogin: true,
		Inventory: func(*testing.T) []string { return nil },
		Except: map[string]string{
			"Shared": "a gateway cannot share a subscription", "Prefix": "a gateway has no topics", "CleanUp": "nothing is created",
		},
	}
}

func TestPostsAndEventsConform(t *testing.T) {
	t.Parallel()
	g := startGateway(t)
	target := g.target("", 1)
	target.ReadHeaders = func(*testing.T, transport.Config, string) func() map[string]string {
		return func() map[string]string {
			g.mu.Lock()
			defer g.mu.Unlock()
			headers := map[string]string{}
			for name := range g.lastHeader {
				headers[strings.ToLower(name)] = g.lastHeader.Get(name)
			}
			return headers
		}
	}
	transporttest.Run(t, target)
	target.Except = map[string]string{"EarlierRun": "a gateway cannot share a subscription"}
	transporttest.RunStored(t, target)
}

func TestBatchedPostsAndWebSocketConform(t *testing.T) {
	t.Parallel()
	g := startGateway(t)
	target := g.target("?batch=50", 0)
	target.SubscribeNew, target.SubscribeTo = web.NewWebSocket, "json+ws://"+g.address+"/socket"
	transporttest.Run(t, target)
}

func build(t *testing.T, config transport.Config, rawURL string) transport.Transport {
	var err error
	config.URL, err = url.Parse(rawURL)
	must(t, err)
	choose := web.NewHTTP
	if strings.HasPrefix(rawURL, "json+") {
		choose = web.NewWebSocket
	}
	built, err := choose(config)
	must(t, err)
	return built
}

// firstMessage subscribes, and returns one message or why there was none.
func firstMessage(t *testing.T, gateway transport.Transport, login transport.Login) (message string, err error) {
	in, err := gateway.Subscriber(t.Context(), transport.Client{Login: login}, transport.Subscription{})
	if err != nil {
		return "", err
	}
	defer in.Close()
	err = in.Receive(func(batch []transport.Delivery) {
		message = string(batch[0].Payload)
		in.Close()
	})
	return message, err
}

func TestSecureWebSocketPassesOnSecretsAndShowsNone(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"odds"}})
		if err != nil {
			return
		}
		_, greeting, _ := conn.Read(r.Context())
		_ = conn.Write(r.Context(), websocket.MessageText, fmt.Append(nil, r.URL.RawQuery, " ", r.Header["Authorization"], " ", conn.Subprotocol(), " ", string(greeting)))
		_ = conn.CloseNow()
	}))
	defer server.Close()
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	rawURL := "json+wss://" + server.Listener.Addr().String() + "?subprotocol=odds&query.key=" + secret + "&send=hello-" + secret
	gateway := build(t, transport.Config{TLS: server.Client().Transport.(*http.Transport).TLSClientConfig}, rawURL)
	got, err := firstMessage(t, gateway, transport.Login{Password: "token"})
	if want := "key=" + secret + " [Bearer token] odds hello-" + secret; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	plainAddress := serve(t, func(http.ResponseWriter, *http.Request) {})
	for words, mistaken := range map[string]string{
		"unknown authority": rawURL,
		"TLS scheme":        strings.Replace(rawURL, "json+wss", "json+ws", 1),
		"plain scheme":      strings.Replace(rawURL, server.Listener.Addr().String(), plainAddress, 1),
	} {
		_, err = firstMessage(t, build(t, transport.Config{}, mistaken), transport.Login{Password: secret})
		if shown := fmt.Sprintf("%v %+v", err, gateway.Describe()); strings.Contains(shown, secret) || !strings.Contains(shown, words) {
			t.Errorf("want %q and no secret: %s", words, shown)
		}
	}
}

func TestNamesWhatTheGatewayGotWrong(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/page?"+r.URL.RawQuery, http.StatusFound)
		case "/page":
			fmt.Fprint(w, "<html>")
		case "/busy":
			http.Error(w, r.URL.String(), http.StatusServiceUnavailable)
		case "/rude":
			panic(http.ErrAbortHandler)
		case "/endless":
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = w.Write(bytes.Repeat([]byte("data: "+strings.Repeat("x", 1<<10)+"\n"), 17<<10))
		case "/huge":
			if conn, err := websocket.Accept(w, r, nil); err == nil {
				_ = conn.Write(r.Context(), websocket.MessageText, make([]byte, 17<<20))
				_ = conn.CloseNow()
			}
		}
	})
	for _, c := range []struct {
		scheme, path, words string
		refusal             bool
	}{
		{"http", "/moved", "redirects are not followed", true}, {"json+ws", "/moved", "redirects are not followed", true},
		{"http", "/page", `sends "text/html"`, true}, {"json+ws", "/page", "answered 200 OK when asked to open a WebSocket", true},
		{"http", "/busy", "503", false}, {"json+ws", "/busy", "503", false},
		{"http", "/rude", "did not answer", false}, {"json+ws", "/rude", "did not answer", false},
		{"http", "/endless", "limit of 16 MiB", true}, {"json+ws", "/huge", "limit of 16 MiB", true},
	} {
		_, err := firstMessage(t, build(t, transport.Config{}, c.scheme+"://"+address+c.path+"?query.key="+secret), transport.Login{})
		if text := fmt.Sprint(err); !strings.Contains(text, c.words) || strings.Contains(text, secret) || errors.Is(err, transport.ErrRefused) != c.refusal {
			t.Errorf("%s %s: got %v; want %q, refusal %v and no secret", c.scheme, c.path, err, c.words, c.refusal)
		}
	}
}

func TestRefusesWhatItCannotGive(t *testing.T) {
	transporttest.ExpectUnbuildable(t, web.NewHTTP, []transporttest.Unbuildable{
		{URL: "http://localhost", QoS: 2, Words: "no QoS 2"},
		{URL: "http://localhost?token=x", Words: "query.NAME=VALUE"},
	})
	transporttest.ExpectUnbuildable(t, web.NewWebSocket, []transporttest.Unbuildable{{URL: "json+ws://localhost", QoS: 1, Words: "only QoS 0"}})

	gateway := build(t, transport.Config{}, "json+ws://"+startGateway(t).address)
	_, publishing := gateway.Publisher(t.Context(), transport.Client{}, nil)
	_, sharing := gateway.Subscriber(t.Context(), transport.Client{}, transport.Subscription{Share: "desk"})
	for words, err := range map[string]error{"only subscribes": publishing, "cannot be shared": sharing} {
		if !errors.Is(err, transport.ErrRefused) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want a refusal with %q", err, words)
		}
	}
}
