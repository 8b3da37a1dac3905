package pull

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
)

// Network carries the pull side.
type Network interface {
	Listen(ctx context.Context, address string) (net.Listener, error)
	Dial(ctx context.Context, address string) (net.Conn, error)
}

// TCP is the machine's own network.
type TCP struct{}

// Listen opens a host and port.
func (TCP) Listen(ctx context.Context, address string) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", address)
}

// Dial connects to a host and port.
func (TCP) Dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// Server is a worker's HTTP server.
type Server struct {
	// Address is where it listens.
	Address *net.TCPAddr
	http    *http.Server
	logs    []*Log
	served  chan struct{}
}

// Serve serves a worker's logs and tally beside the other pages of a mux. It closes the logs when
// it is closed, or fails.
func Serve(ctx context.Context, network Network, address string, mux *http.ServeMux, logs []*Log, tally func(slots []int) *audience.Tally) (*Server, error) {
	s := &Server{logs: logs, served: make(chan struct{})}
	listener, err := network.Listen(ctx, address)
	if err != nil {
		s.closeLogs()
		return nil, fmt.Errorf("listening for HTTP: %w", err)
	}
	mux.Handle("/", Handler(logs))
	mux.HandleFunc("GET /tally", func(w http.ResponseWriter, request *http.Request) {
		var slots []int
		for _, text := range request.URL.Query()["slot"] {
			if slot, err := strconv.Atoi(text); err == nil {
				slots = append(slots, slot)
			}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(tally(slots)) // the client sees a broken response
	})
	s.Address = listener.Addr().(*net.TCPAddr)
	s.http = &http.Server{Handler: mux, ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 256 << 10}
	go func() {
		defer close(s.served)
		_ = s.http.Serve(listener) // it ends with Close
	}()
	return s, nil
}

// URL is where clients reach the server. The host stands in if it listens on every address.
func (s *Server) URL(host string) string {
	if s.Address.IP.IsUnspecified() {
		return "http://" + net.JoinHostPort(host, strconv.Itoa(s.Address.Port))
	}
	return "http://" + s.Address.String()
}

// Close stops the server.
func (s *Server) Close() {
	s.closeLogs()
	_ = s.http.Close()
	<-s.served
}

func (s *Server) closeLogs() {
	for _, log := range s.logs {
		log.Close()
	}
}
