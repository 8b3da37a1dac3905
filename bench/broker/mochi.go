package broker

import (
	"log/slog"
	"math"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	mochi "github.com/mochi-mqtt/server/v2"
	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/tickstorm/tickstorm/bench/internal/mqttwire"
	"github.com/tickstorm/tickstorm/bench/internal/tcpserver"
)

// Mochi drops what does not fit a client's queue, and allocates the whole queue on connecting. So
// the first clients get a deep one, and a crowd gets what queueBudget leaves.
const (
	deepestQueue    = 65536
	shallowestQueue = 1024
	queueBudget     = 64 * deepestQueue
)

const (
	connectTimeout  = 30 * time.Second
	takeoverTimeout = 5 * time.Second
)

// mochiHost feeds connections to mochi itself, since mochi's listeners can deadlock on closing.
// It is also mochi's only hook.
type mochiHost struct {
	mochi.HookBase
	server   *mochi.Server
	received counter
	clients  atomic.Int32
	sizing   sync.Mutex // held from setting a client's queue size until mochi has used it
}

func startMochi(address string) (*Broker, error) {
	capabilities := mochi.NewDefaultServerCapabilities()
	capabilities.MaximumInflight = math.MaxUint16
	capabilities.MaximumPacketSize = mqttwire.MaxPacketBytes
	capabilities.Compatibilities.NoInheritedPropertiesOnAck = true
	host := &mochiHost{server: mochi.New(&mochi.Options{
		Capabilities:             capabilities,
		ClientNetReadBufferSize:  8 << 10,
		ClientNetWriteBufferSize: 32 << 10,
		Logger:                   slog.New(slog.DiscardHandler),
		SysTopicResendInterval:   math.MaxInt32, // each refresh of $SYS stops the world
	})}
	if err := host.server.AddHook(host, nil); err != nil {
		return nil, err
	}
	if err := host.server.Serve(); err != nil {
		return nil, err
	}
	listener, err := tcpserver.Listen(address, host.serve)
	if err != nil {
		host.server.Close()
		return nil, err
	}
	return &Broker{url: "mqtt://" + listener.Address(), counts: host.received.load, stop: func() {
		listener.Close()
		host.server.Close()
	}}, nil
}

func (h *mochiHost) serve(socket net.Conn) {
	crowd := h.clients.Add(1)
	defer h.clients.Add(-1)
	_ = socket.SetReadDeadline(time.Now().Add(connectTimeout))
	h.sizing.Lock()
	conn := newMochiConn(socket, h.sizing.Unlock)
	defer conn.finish()
	h.server.Options.Capabilities.MaximumClientWritesPending = min(max(queueBudget/crowd, shallowestQueue), deepestQueue)
	_ = h.server.EstablishConnection("tcp", conn) // the client is told what went wrong
}

func (h *mochiHost) ID() string { return "tickstorm" }

var mochiHooks = []byte{mochi.OnConnectAuthenticate, mochi.OnACLCheck, mochi.OnSessionEstablish, mochi.OnPacketRead, mochi.OnPacketEncode}

func (h *mochiHost) Provides(hook byte) bool { return slices.Contains(mochiHooks, hook) }

func (h *mochiHost) OnConnectAuthenticate(*mochi.Client, packets.Packet) bool { return true }

func (h *mochiHost) OnACLCheck(*mochi.Client, string, bool) bool { return true }

// OnSessionEstablish sees off an earlier connection with the same client id. Left to finish
// later, it would remove the new one's subscriptions along with its own.
func (h *mochiHost) OnSessionEstablish(client *mochi.Client, _ packets.Packet) {
	earlier, found := h.server.Clients.Get(client.ID)
	if !found {
		return
	}
	conn := earlier.Net.Conn.(*mochiConn)
	defer time.AfterFunc(takeoverTimeout, func() { conn.Close() }).Stop()
	_ = h.server.DisconnectClient(earlier, packets.ErrSessionTakenOver)
	<-conn.finished
}

// OnPacketRead counts messages, and hides the id of a change of filters until its answer. Mochi
// refuses one whose id happens to equal that of a message on its way to the same client.
func (h *mochiHost) OnPacketRead(client *mochi.Client, packet packets.Packet) (packets.Packet, error) {
	switch packet.FixedHeader.Type {
	case packets.Publish:
		h.received.add(1, len(packet.Payload))
	case packets.Subscribe, packets.Unsubscribe:
		client.Net.Conn.(*mochiConn).requestID = packet.PacketID
		packet.PacketID, packet.FixedHeader.Qos = 0, 0
	}
	return packet, nil
}

// OnPacketEncode is the last step before a write at which mochi holds no lock.
func (h *mochiHost) OnPacketEncode(client *mochi.Client, packet packets.Packet) packets.Packet {
	conn := client.Net.Conn.(*mochiConn)
	if packet.FixedHeader.Type == packets.Suback || packet.FixedHeader.Type == packets.Unsuback {
		packet.PacketID = conn.requestID
	}
	conn.awaitRoom()
	return packet
}
