package testproxy

import (
	"bufio"
	"bytes"
	"net"
	"sync"
	"time"
)

// How many packets a connection holds on their way to a client: with a delay or a rate, and without.
const (
	generousQueue = 1 << 18
	shortQueue    = 64
)

// packet is one unit of a protocol. It shares no memory with its reader.
type packet struct {
	framed []byte
	kind   packetKind
	// Message holds the Client of a connect, and the Topic and Payload of a publish or a delivery.
	Message
	reframe func(Message) []byte // gives the same packet with another topic and payload
	ack     []byte               // what its receiver would answer; nil at QoS 0
}

type packetKind int

const (
	otherPacket packetKind = iota
	connectPacket
	subackPacket
	messagePacket
)

// protocol reads the two directions of one connection, each from a goroutine of its own.
type protocol interface {
	fromClient() (packet, error)
	fromBroker() (packet, error)
}

// parcel is a packet on its way to a client.
type parcel struct {
	due    time.Time
	framed []byte
}

// connection is one client's way through the proxy.
type connection struct {
	*Proxy
	protocol       protocol
	client, server net.Conn
	clientID       string // guarded by faultsMu
	clientGone     chan struct{}
}

func (p *Proxy) serve(client net.Conn) {
	server, err := net.Dial("tcp", p.broker.Host)
	if err != nil {
		return
	}
	c := &connection{Proxy: p, client: client, server: server, clientGone: make(chan struct{})}
	if p.broker.Scheme == "nats" {
		c.protocol = newNATS(client, server)
	} else {
		c.protocol = newMQTT(client, server)
	}
	size := shortQueue
	if p.faults.Delay > 0 || p.faults.MessagesPerSecond > 0 {
		size = generousQueue
	}
	queue := make(chan parcel, size)
	var directions sync.WaitGroup
	directions.Go(func() {
		defer close(queue)
		c.fromBroker(queue)
	})
	directions.Go(func() {
		c.toClient(queue)
		client.Close()
		for range queue { // emptied so that fromBroker can end
		}
	})
	c.toBroker()
	close(c.clientGone)
	client.Close()
	server.Close()
	directions.Wait()
}

func (c *connection) toBroker() {
	pace := newPace(c.faults.PublishesPerSecond)
	for {
		packet, err := c.protocol.fromClient()
		if err != nil {
			return
		}
		switch packet.kind {
		case connectPacket:
			c.waitUntil(time.Now().Add(c.greet(packet.Client)))
		case messagePacket:
			c.publishes.pass(c.closing)
			// The slack lets it make up for waking late, which would otherwise lower the rate.
			c.waitUntil(pace.next(time.Now().Add(-20 * time.Millisecond)))
			packet.framed = c.alterPublish(packet)
		}
		c.everything.pass(c.closing)
		if _, err := c.server.Write(packet.framed); err != nil {
			return
		}
	}
}

func (c *connection) fromBroker(queue chan<- parcel) {
	pace := newPace(c.faults.MessagesPerSecond)
	for {
		packet, err := c.protocol.fromBroker()
		switch {
		case err != nil:
			return
		case packet.kind == messagePacket:
			due := pace.next(time.Now().Add(c.faults.Delay))
			if framed := c.alterDelivery(packet); framed != nil {
				queue <- parcel{due, framed}
			} else if _, err := c.server.Write(packet.ack); err != nil {
				return
			}
		case packet.kind != subackPacket || !c.faults.WithholdSuback:
			queue <- parcel{framed: packet.framed}
		}
	}
}

func (c *connection) toClient(queue <-chan parcel) {
	out := bufio.NewWriterSize(c.client, 32<<10)
	defer out.Flush()
	for parcel := range queue {
		if time.Now().Before(parcel.due) {
			out.Flush()
			if !c.waitUntil(parcel.due) {
				return
			}
		}
		c.everything.pass(c.closing)
		if _, err := out.Write(parcel.framed); err != nil {
			return
		}
		if len(queue) == 0 {
			out.Flush()
		}
	}
}

// greet notes who the client is, and returns how long it must wait to connect.
func (c *connection) greet(clientID string) time.Duration {
	c.faultsMu.Lock()
	defer c.faultsMu.Unlock()
	if c.clientID = clientID; c.faults.ConnectDelay == nil {
		return 0
	}
	return c.faults.ConnectDelay(clientID)
}

func (c *connection) alterPublish(packet packet) []byte {
	if c.faults.AlterPublish == nil {
		return packet.framed
	}
	c.faultsMu.Lock()
	defer c.faultsMu.Unlock()
	packet.Client = c.clientID
	c.faults.AlterPublish(&packet.Message)
	return packet.reframe(packet.Message)
}

// alterDelivery gives what the client gets in a delivery's place, which is nil for nothing.
func (c *connection) alterDelivery(packet packet) (framed []byte) {
	if c.faults.Alter == nil && c.faults.Rewrite == nil {
		return packet.framed
	}
	c.faultsMu.Lock()
	defer c.faultsMu.Unlock()
	message := Message{c.clientID, packet.Topic, bytes.Clone(packet.Payload)}
	if c.faults.Alter != nil && !c.faults.Alter(&message) {
		return nil
	}
	if c.faults.Rewrite == nil || packet.ack != nil {
		return packet.reframe(message)
	}
	for _, message.Payload = range c.faults.Rewrite(message.Topic, message.Payload) {
		framed = append(framed, packet.reframe(message)...)
	}
	return framed
}

// waitUntil reports whether the connection is still wanted.
func (c *connection) waitUntil(due time.Time) bool {
	wait := time.Until(due)
	if wait <= 0 {
		return true
	}
	select {
	case <-time.After(wait):
		return true
	case <-c.clientGone:
	case <-c.closing:
	}
	return false
}

// pace spaces messages evenly.
type pace struct {
	interval time.Duration
	due      time.Time
}

// newPace takes 0 for no limit.
func newPace(perSecond float64) *pace {
	if perSecond == 0 {
		return &pace{}
	}
	return &pace{interval: time.Duration(float64(time.Second) / perSecond)}
}

func (p *pace) next(earliest time.Time) time.Time {
	if p.due = p.due.Add(p.interval); p.due.Before(earliest) {
		p.due = earliest
	}
	return p.due
}
