//go:build linux

package main

import (
	"net"
	"slices"
	"sync"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/tickstorm/tickstorm/bench/internal/mqttwire"
	"github.com/tickstorm/tickstorm/bench/internal/tcpserver"
)

// relay is an MQTT 5 broker that copies every message to every subscriber, whatever its filters.
// It queues nothing, so the slowest subscriber holds the publisher back.
type relay struct {
	*tcpserver.Server
	mu          sync.Mutex
	subscribers []net.Conn
}

func startRelay() (r *relay, err error) {
	r = &relay{}
	r.Server, err = tcpserver.Listen(anyLoopbackPort, r.serve)
	return r, err
}

func (r *relay) serve(conn net.Conn) {
	defer r.remove(conn)
	var frames []byte
	for reader := mqttwire.NewReader(conn); reader.Fill(mqttwire.MaxBufferBytes) == nil; frames = frames[:0] {
		for packet, ok := reader.Next(); ok; packet, ok = reader.Next() {
			if packet.Type() == packets.Publish {
				frames = packet.Append(frames)
			} else if answer(conn, packet); packet.Type() == packets.Subscribe {
				r.add(conn)
			}
		}
		if len(frames) > 0 {
			r.send(frames)
		}
	}
}

func (r *relay) send(frames []byte) {
	for _, subscriber := range r.audience() {
		_, _ = subscriber.Write(frames) // the subscriber reports what does not arrive
	}
}

func (r *relay) audience() []net.Conn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.subscribers)
}

func (r *relay) add(conn net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.subscribers, conn) {
		r.subscribers = append(r.subscribers, conn)
	}
}

func (r *relay) remove(conn net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.subscribers = slices.DeleteFunc(r.subscribers, func(other net.Conn) bool { return other == conn })
}

// answer grants whatever a client asks of a stand-in broker.
func answer(conn net.Conn, packet mqttwire.Packet) {
	reply := mqttwire.PingResponse
	if packet.Type() != packets.Pingreq {
		request, err := mqttwire.ParseControl(packet, mqttwire.V5)
		if err != nil {
			return
		}
		// Each request is answered by the type after it.
		granted := packets.Packet{PacketID: request.PacketID, ReasonCodes: make([]byte, len(request.Filters))}
		reply = mqttwire.AppendControl(nil, packet.Type()+1, mqttwire.V5, granted)
	}
	_, _ = conn.Write(reply) // the next read reports a broken connection
}
