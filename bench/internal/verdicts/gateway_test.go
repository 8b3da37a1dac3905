//go:build brokers && linux

package verdicts

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

// lossyGateway passes what is posted to it on to its event streams, all but one price.
type lossyGateway struct {
	mu      sync.Mutex
	prices  int
	streams map[http.ResponseWriter]struct{}
}

func startLossyGateway(t *testing.T) (url string) {
	server := httptest.NewServer(&lossyGateway{streams: map[http.ResponseWriter]struct{}{}})
	t.Cleanup(server.Close)
	return server.URL + "/feed"
}

func (g *lossyGateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		g.stream(w, r)
	} else if payload, err := io.ReadAll(r.Body); err == nil && len(payload) > 0 {
		g.publish(payload)
	}
}

func (g *lossyGateway) stream(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	g.streams[w] = struct{}{}
	w.Header().Set("Content-Type", "text/event-stream")
	_ = http.NewResponseController(w).Flush()
	g.mu.Unlock()
	<-r.Context().Done()
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.streams, w)
}

func (g *lossyGateway) publish(payload []byte) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if isPrice(payload) {
		if g.prices++; g.prices == underWay {
			return
		}
	}
	for w := range g.streams {
		fmt.Fprintf(w, "data: %s\n\n", payload)
		_ = http.NewResponseController(w).Flush()
	}
}
