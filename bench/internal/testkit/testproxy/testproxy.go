// Package testproxy puts known faults between MQTT clients and their broker, for tests.
package testproxy

import (
	"bufio"
	"bytes"
	"net"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/tickstorm/tickstorm/bench/internal/mqttwire"
	"github.com/tickstorm/tickstorm/bench/internal/tcpserver"
)

// How many packets a connection holds on their way to a client: with a delay or a rate, and without.
const (
	generousQueue = 1 << 18
	shortQueue    = 64
)

// Faults says what happens on the way from the broker to each client.
type Faults struct {
	// Rewrite sees each QoS 0 PUBLISH, one call at a time across all connections, and returns the
	// payloads to deliver in its place, under its topic. It may keep and change the payload.
	Rewrite func(topic string, payload []byte) [][]byte
	// WithholdSuback drops every SUBACK.
	WithholdSuback bool
	// Delay holds each PUBLISH back.
	Delay time.Duration
	// MessagesPerSecond, unless 0, limits each connection's PUBLISH packets. The rest wait in a
	// buffer, so the broker and the publishers notice nothing.
	MessagesPerSecond float64
}

// Proxy is a running proxy.
type Proxy struct {
	faults    Faults
	broker    string
	server    *tcpserver.Server
	rewriteMu sync.Mutex

	stallMu sync.Mutex
	flowing chan struct{} // closed unless publishers are stalled
}

// Start runs a proxy on loopback in front of an mqtt:// broker, until the test ends.
func Start(t testing.TB, brokerURL string, faults Faults) *Proxy {
	t.Helper()
	target, err := url.Parse(brokerURL)
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{faults: faults, broker: target.Host}
	p.Stall()()
	if p.server, err = tcpserver.Listen("127.0.0.1:0", p.serve); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.Stall()()
		p.server.Close()
	})
	return p
}

// URL is where clients connect.
func (p *Proxy) URL() string { return "mqtt://" + p.server.Address() }

// Cut closes every connection. New ones are still accepted.
func (p *Proxy) Cut() { p.server.Cut() }

// Stall stops reading from each connection at its next PUBLISH, until resume is called. A
// publisher notices at QoS 0 only once its socket is full, which can take a few megabytes.
func (p *Proxy) Stall() (resume func()) {
	p.stallMu.Lock()
	defer p.stallMu.Unlock()
	if p.flowing == nil || isClosed(p.flowing) {
		p.flowing = make(chan struct{})
	}
	flowing := p.flowing
	return func() {
		p.stallMu.Lock()
		defer p.stallMu.Unlock()
		if !isClosed(flowing) {
			close(flowing)
		}
	}
}

func isClosed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// parcel is a packet on its way to a client.
type parcel struct {
	due    time.Time
	framed []byte
}

func (p *Proxy) serve(client net.Conn) {
	reader := mqttwire.NewReader(client)
	first, err := reader.Read()
	if err != nil {
		return
	}
	connect, err := mqttwire.ParseControl(first, 0)
	if err != nil {
		return
	}
	reader.Unread(first.Append(nil))
	broker, err := net.Dial("tcp", p.broker)
	if err != nil {
		return
	}
	size := shortQueue
	if p.faults.Delay > 0 || p.faults.MessagesPerSecond > 0 {
		size = generousQueue
	}
	queue, clientGone := make(chan parcel, size), make(chan struct{})
	var directions sync.WaitGroup
	directions.Go(func() {
		defer close(queue)
		p.fromBroker(broker, mqttwire.Version(connect.ProtocolVersion), queue)
	})
	directions.Go(func() {
		toClient(client, queue, clientGone)
		client.Close()
		for range queue { // emptied so that fromBroker can end
		}
	})
	p.toBroker(broker, reader)
	close(clientGone)
	client.Close()
	broker.Close()
	directions.Wait()
}

func (p *Proxy) toBroker(broker net.Conn, reader *mqttwire.Reader) {
	var out []byte
	for {
		out = out[:0]
		publishes := false
		for packet, ok := reader.Next(); ok; packet, ok = reader.Next() {
			publishes = publishes || packet.Type() == packets.Publish
			out = packet.Append(out)
		}
		if publishes {
			p.stallMu.Lock()
			flowing := p.flowing
			p.stallMu.Unlock()
			<-flowing
		}
		if _, err := broker.Write(out); err != nil || reader.Fill(mqttwire.MaxBufferBytes) != nil {
			return
		}
	}
}

func (p *Proxy) fromBroker(broker net.Conn, version mqttwire.Version, queue chan<- parcel) {
	reader := mqttwire.NewReader(broker)
	var interval time.Duration
	if p.faults.MessagesPerSecond > 0 {
		interval = time.Duration(float64(time.Second) / p.faults.MessagesPerSecond)
	}
	var due time.Time
	for reader.Fill(mqttwire.MaxBufferBytes) == nil {
		earliest := time.Now().Add(p.faults.Delay)
		for packet, ok := reader.Next(); ok; packet, ok = reader.Next() {
			switch {
			case packet.Type() == packets.Publish:
				if due = due.Add(interval); due.Before(earliest) {
					due = earliest
				}
				queue <- parcel{due, p.rewrite(packet, version)}
			case packet.Type() != packets.Suback || !p.faults.WithholdSuback:
				queue <- parcel{framed: packet.Append(nil)}
			}
		}
	}
}

func (p *Proxy) rewrite(packet mqttwire.Packet, version mqttwire.Version) (framed []byte) {
	var publish mqttwire.Publish
	if p.faults.Rewrite == nil || publish.Parse(packet, version) != nil || publish.QoS > 0 {
		return packet.Append(nil)
	}
	p.rewriteMu.Lock()
	defer p.rewriteMu.Unlock()
	for _, payload := range p.faults.Rewrite(string(publish.Topic), bytes.Clone(publish.Payload)) {
		publish.Payload = payload
		framed = publish.Append(framed, version)
	}
	return framed
}

func toClient(client net.Conn, queue <-chan parcel, clientGone <-chan struct{}) {
	out := bufio.NewWriterSize(client, 32<<10)
	defer out.Flush()
	for parcel := range queue {
		if time.Now().Before(parcel.due) {
			out.Flush()
			select {
			case <-time.After(time.Until(parcel.due)):
			case <-clientGone:
				return
			}
		}
		if _, err := out.Write(parcel.framed); err != nil {
			return
		}
		if len(queue) == 0 {
			out.Flush()
		}
	}
}
