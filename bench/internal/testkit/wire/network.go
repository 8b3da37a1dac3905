package wire

import (
	"context"
	"net"
	"sync"
	"time"
)

// Network is a pull.Network with one listener.
type Network struct {
	// Delay is how long each connection takes to make.
	Delay    time.Duration
	accepted chan net.Conn
	closed   chan struct{}
	closing  sync.Once
}

// Listen opens the one listener.
func (n *Network) Listen(context.Context, string) (net.Listener, error) {
	n.accepted, n.closed = make(chan net.Conn), make(chan struct{})
	return listener{n}, nil
}

// Dial connects to the listener, whatever the address.
func (n *Network) Dial(context.Context, string) (net.Conn, error) {
	time.Sleep(n.Delay)
	near, far := net.Pipe()
	select {
	case n.accepted <- far:
		return near, nil
	case <-n.closed:
		return nil, net.ErrClosed
	}
}

type listener struct{ *Network }

func (l listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l listener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

func (listener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1} }
