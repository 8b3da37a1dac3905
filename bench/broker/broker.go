// Package broker runs the brokers that need nothing installed.
package broker

import (
	"cmp"
	"fmt"
	"net"
	"sync"
	"sync/atomic"

	"github.com/tickstorm/tickstorm/bench/internal/embedded"
)

func init() {
	embedded.Register(embedded.MQTT, startMochi)
	embedded.Register(embedded.Discard, startDiscard)
}

// Broker is a running broker. It admits anyone who can reach its address.
type Broker struct {
	scheme string
	server embedded.Server
	closed sync.Once
}

// Start runs a broker of a kind: "mqtt" is mochi, "nats" is nats-server with JetStream, and
// "discard" is an MQTT sink that acknowledges and counts but delivers nothing. "nats" needs package
// transport/nats to be imported. An address without a host, such as ":1883", means loopback; an
// empty one or port 0 takes a free port.
func Start(kind, listenAddr string) (*Broker, error) {
	found, err := embedded.Find(kind)
	if err != nil {
		return nil, err
	}
	host, port, err := net.SplitHostPort(cmp.Or(listenAddr, ":0"))
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: write :port or host:port, with an IPv6 address in brackets", listenAddr)
	}
	server, err := found.Start(net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, err
	}
	return &Broker{scheme: found.Scheme, server: server}, nil
}

// UsualAddress is loopback with the port that clients expect of a kind. It is empty for an unknown kind.
func UsualAddress(kind string) string {
	if found, err := embedded.Find(kind); err == nil {
		return ":" + found.UsualPort
	}
	return ""
}

// URL is where clients connect.
func (b *Broker) URL() string { return b.scheme + "://" + b.server.Address }

// Counts gives the messages published to the broker so far, and the bytes of their payloads.
// For NATS they include headers and JetStream's own requests.
func (b *Broker) Counts() (messages, bytes int64) { return b.server.Counts() }

// Close cuts every client and stops the broker. It may be called more than once.
func (b *Broker) Close() { b.closed.Do(b.server.Stop) }

type counter struct {
	messages, bytes atomic.Int64
}

func (c *counter) add(messages, bytes int) {
	c.bytes.Add(int64(bytes))
	c.messages.Add(int64(messages))
}

func (c *counter) load() (messages, bytes int64) {
	return c.messages.Load(), c.bytes.Load()
}
