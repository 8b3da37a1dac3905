// Package testproxy puts known faults between MQTT or NATS clients and their broker, for tests.
package testproxy

import (
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/tcpserver"
)

// Message is a message on its way through the proxy.
type Message struct {
	Client  string // the MQTT client id, or the NATS connection's name
	Topic   string // as on the wire, so with dots on NATS
	Payload []byte
}

// Faults says what happens between the broker and each client. Its functions are called one at a
// time across all connections. NATS's replies to requests are not deliveries, and pass as they are.
type Faults struct {
	// Alter sees each delivery at any QoS, and may change its topic and payload. If it returns false
	// the proxy drops the message, and acknowledges it in the client's place. MQTT's QoS 2 cannot be dropped.
	Alter func(*Message) (deliver bool)
	// Rewrite sees each delivery at QoS 0, and returns the payloads to deliver in its place, under
	// its topic. It may keep and change the payload.
	Rewrite func(topic string, payload []byte) [][]byte
	// WithholdSuback drops every SUBACK of MQTT.
	WithholdSuback bool
	// Delay holds each delivery back.
	Delay time.Duration
	// MessagesPerSecond, unless 0, limits each connection's deliveries. The rest wait in a
	// buffer, so the broker and the publishers notice nothing.
	MessagesPerSecond float64

	// AlterPublish sees what clients publish, JetStream's requests included, and may change its topic and payload.
	AlterPublish func(*Message)
	// PublishesPerSecond, unless 0, limits what each connection publishes. The proxy reads no
	// faster, so acknowledgements come late and the socket fills.
	PublishesPerSecond float64
	// ConnectDelay says how long a client's request to connect is held back.
	ConnectDelay func(client string) time.Duration
}

// Proxy is a running proxy.
type Proxy struct {
	faults   Faults
	broker   *url.URL
	server   *tcpserver.Server
	faultsMu sync.Mutex
	closing  chan struct{}
	closed   sync.Once

	publishes, everything gate
}

// Start runs a proxy on loopback in front of an mqtt:// or nats:// broker, until the test ends.
func Start(t testing.TB, brokerURL string, faults Faults) *Proxy {
	t.Helper()
	broker, err := url.Parse(brokerURL)
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{faults: faults, broker: broker, closing: make(chan struct{})}
	if p.server, err = tcpserver.Listen("127.0.0.1:0", p.serve); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

// URL is where clients connect.
func (p *Proxy) URL() string { return p.broker.Scheme + "://" + p.server.Address() }

// Cut closes every connection. New ones are still accepted.
func (p *Proxy) Cut() { p.server.Cut() }

// Close ends the proxy for good, like a node that dies. It may be called more than once.
func (p *Proxy) Close() {
	p.closed.Do(func() {
		close(p.closing)
		p.server.Close()
	})
}

// Stall stops reading from each connection at its next publish, until resume is called. A
// publisher notices at QoS 0 only once its socket is full, which can take a few megabytes.
func (p *Proxy) Stall() (resume func()) { return p.publishes.shut() }

// Freeze passes nothing in either direction and keeps every connection open, until resume is called.
func (p *Proxy) Freeze() (resume func()) { return p.everything.shut() }

// gate holds goroutines back while it is shut. The zero value is open.
type gate struct {
	mu     sync.Mutex
	opened chan struct{} // nil while it is open
}

func (g *gate) shut() (open func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.opened == nil {
		g.opened = make(chan struct{})
	}
	opened := g.opened
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.opened == opened {
			close(opened)
			g.opened = nil
		}
	}
}

// pass waits until the gate is open, or the wait is called off.
func (g *gate) pass(calledOff <-chan struct{}) {
	g.mu.Lock()
	opened := g.opened
	g.mu.Unlock()
	if opened != nil {
		select {
		case <-opened:
		case <-calledOff:
		}
	}
}
