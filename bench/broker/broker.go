// Package broker runs the brokers that need nothing installed.
package broker

import (
	"cmp"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
)

// Broker is a running broker. It admits anyone who can reach its address.
type Broker struct {
	url    string
	counts func() (messages, bytes int64)
	stop   func()
	closed sync.Once
}

// Start runs a broker of a kind: "mqtt" is mochi, "nats" is nats-server with JetStream, and
// "discard" is an MQTT sink that acknowledges and counts but delivers nothing. An address without
// a host, such as ":1883", means loopback; an empty one or port 0 takes a free port.
func Start(kind, listenAddr string) (*Broker, error) {
	start, known := kinds[kind]
	if !known {
		return nil, fmt.Errorf("unknown kind of broker %q: use mqtt, nats or discard", kind)
	}
	host, port, err := net.SplitHostPort(cmp.Or(listenAddr, ":0"))
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: write :port or host:port, with an IPv6 address in brackets", listenAddr)
	}
	return start(net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
}

var kinds = map[string]func(address string) (*Broker, error){
	"mqtt":    startMochi,
	"nats":    startNATS,
	"discard": startDiscard,
}

// URL is where clients connect.
func (b *Broker) URL() string { return b.url }

// Counts gives the messages published to the broker so far, and the bytes of their payloads.
// For NATS they include headers and JetStream's own requests.
func (b *Broker) Counts() (messages, bytes int64) { return b.counts() }

// Close cuts every client and stops the broker. It may be called more than once.
func (b *Broker) Close() { b.closed.Do(b.stop) }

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
