//go:build unix

package web_test

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"testing"

	"github.com/coder/websocket"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/wholerun"
	"github.com/tickstorm/tickstorm/bench/transport/web"
)

func gatewayFor(scheme, path string) func(*testing.B) wholerun.Server {
	return func(b *testing.B) wholerun.Server {
		address := startGateway(b).address
		return wholerun.Server{URL: "http://" + address + "/feed?batch=100&requests=1", SubscribeTo: scheme + "://" + address + path, Login: login}
	}
}

func loggedIn(scheme string, seat wholerun.Seat) string {
	return (&url.URL{Scheme: scheme, User: url.UserPassword(login.User, login.Password), Host: seat.URL.Host, Path: seat.URL.Path}).String()
}

func BenchmarkReceivingEvents(b *testing.B) {
	wholerun.CompareReceiving(b, wholerun.Contest{New: web.NewHTTP, Deliveries: 100_000, Start: gatewayFor("http", "/feed"), Usual: func(b *testing.B, seat wholerun.Seat) {
		response, err := http.Get(loggedIn("http", seat)) //nolint:bodyclose // it is read until the process ends
		must(b, err)
		lines := bufio.NewScanner(response.Body)
		lines.Buffer(nil, 16<<20)
		wholerun.Keep(func() error {
			for lines.Scan() {
				if bytes.HasPrefix(lines.Bytes(), []byte("data:")) {
					seat.Received(1)
				}
			}
			return cmp.Or(lines.Err(), io.EOF)
		})
	}})
}

func BenchmarkReceivingWebSocket(b *testing.B) {
	wholerun.CompareReceiving(b, wholerun.Contest{
		New: web.NewHTTP, SubscribeNew: web.NewWebSocket, Deliveries: 100_000, Start: gatewayFor("json+ws", "/socket"),
		Usual: func(b *testing.B, seat wholerun.Seat) {
			conn, _, err := websocket.Dial(b.Context(), loggedIn("ws", seat), nil) //nolint:bodyclose // the library owns the body
			must(b, err)
			conn.SetReadLimit(-1)
			wholerun.Keep(func() error {
				_, _, err := conn.Read(context.Background())
				seat.Received(1)
				return err
			})
		},
	})
}
