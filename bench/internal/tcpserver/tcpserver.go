// Package tcpserver serves each TCP connection on a goroutine, and can cut them all.
package tcpserver

import (
	"errors"
	"net"
	"sync"
	"time"
)

// acceptPause is the wait after a failed accept, as when descriptors have run out.
const acceptPause = 10 * time.Millisecond

// Server is a listener and its open connections.
type Server struct {
	listener  net.Listener
	accepting sync.WaitGroup
	serving   sync.WaitGroup

	mu   sync.Mutex
	open map[net.Conn]struct{}
}

// Listen starts serving. A connection is closed when serve returns, and serve must return once
// its connection is closed.
func Listen(address string, serve func(net.Conn)) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	s := &Server{listener: listener, open: map[net.Conn]struct{}{}}
	s.accepting.Go(func() { s.accept(serve) })
	return s, nil
}

func (s *Server) accept(serve func(net.Conn)) {
	for {
		conn, err := s.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		s.mu.Lock()
		s.open[conn] = struct{}{}
		s.mu.Unlock()
		s.serving.Go(func() {
			serve(conn)
			conn.Close()
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.open, conn)
		})
	}
}

// Address is the host and port being served.
func (s *Server) Address() string { return s.listener.Addr().String() }

// Cut closes the connections that are open, and goes on accepting.
func (s *Server) Cut() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for conn := range s.open {
		conn.Close()
	}
}

// Close stops listening, cuts the connections and waits for their goroutines.
func (s *Server) Close() {
	s.listener.Close()
	s.accepting.Wait()
	s.Cut()
	s.serving.Wait()
}
