package web_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"

	"github.com/coder/websocket"

	"github.com/tickstorm/tickstorm/bench/transport"
)

var login = transport.Login{User: "feed", Password: "gateway-password"}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// gateway repeats what is posted to it as server-sent events and as WebSocket frames.
type gateway struct {
	address string

	mu         sync.Mutex
	grown      sync.Cond
	log        [][]byte
	lastHeader http.Header
}

func startGateway(t testing.TB) *gateway {
	g := &gateway{}
	g.grown.L = &g.mu
	mux := http.NewServeMux()
	mux.HandleFunc("POST /feed", g.post)
	mux.HandleFunc("GET /feed", g.events)
	mux.HandleFunc("GET /socket", g.socket)
	g.address = serve(t, func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); (transport.Login{User: user, Password: password}) != login {
			http.Error(w, "wrong password "+password, http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	})
	return g
}

func serve(t testing.TB, handler http.HandlerFunc) (address string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func (g *gateway) post(_ http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	g.mu.Lock()
	g.lastHeader = r.Header
	g.mu.Unlock()
	if r.Header.Get("Content-Type") != "application/x-ndjson" {
		g.add(body)
		return
	}
	for line := range bytes.Lines(body) {
		g.add(bytes.TrimSuffix(line, []byte("\n")))
	}
}

func (g *gateway) add(payload []byte) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.log = append(g.log, payload)
	g.grown.Broadcast()
}

func (g *gateway) length() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.log)
}

// follow sends the log from an index on, until the context ends or sending fails.
func (g *gateway) follow(ctx context.Context, next int, send func(index int, payload []byte) error) {
	defer context.AfterFunc(ctx, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.grown.Broadcast()
	})()
	for ; ; next++ {
		g.mu.Lock()
		for next >= len(g.log) && ctx.Err() == nil {
			g.grown.Wait()
		}
		log := g.log
		g.mu.Unlock()
		if ctx.Err() != nil || send(next, log[next]) != nil {
			return
		}
	}
}

func (g *gateway) events(w http.ResponseWriter, r *http.Request) {
	next := g.length()
	if seen, err := strconv.Atoi(r.Header.Get("Last-Event-ID")); err == nil {
		next = seen + 1
	}
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	fmt.Fprint(w, ": welcome\n\n")
	_ = http.NewResponseController(w).Flush()
	g.follow(r.Context(), next, func(index int, payload []byte) error {
		fmt.Fprintf(w, "id: %d\ndata: %s\n\n", index, payload)
		return http.NewResponseController(w).Flush()
	})
}

func (g *gateway) socket(w http.ResponseWriter, r *http.Request) {
	next := g.length()
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // the client may have gone
	ctx := conn.CloseRead(context.Background())
	g.follow(ctx, next, func(_ int, payload []byte) error { return conn.Write(ctx, websocket.MessageText, payload) })
}
