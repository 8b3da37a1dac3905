package broker

import (
	"cmp"
	"slices"
	"time"

	mochi "github.com/mochi-mqtt/server/v2"
	"github.com/mochi-mqtt/server/v2/packets"
)

const takeoverTimeout = 5 * time.Second

// A message's Created, which mochi fills with whole seconds, holds its order of arrival instead.
// Both ranges lie in the future, so that mochi takes no message for stale.
const (
	firstRank    = 1 << 39
	firstArrival = 1 << 40
)

func connOf(client *mochi.Client) *mochiConn { return client.Net.Conn.(*mochiConn) }

func (h *mochiHost) ID() string { return "tickstorm" }

var mochiHooks = []byte{
	mochi.OnConnectAuthenticate, mochi.OnACLCheck, mochi.OnSessionEstablish, mochi.OnSessionEstablished,
	mochi.OnPacketRead, mochi.OnPublish, mochi.OnPacketProcessed, mochi.OnPacketEncode,
}

func (h *mochiHost) Provides(hook byte) bool { return slices.Contains(mochiHooks, hook) }

func (h *mochiHost) OnConnectAuthenticate(*mochi.Client, packets.Packet) bool { return true }

func (h *mochiHost) OnACLCheck(*mochi.Client, string, bool) bool { return true }

// OnSessionEstablish sees off an earlier connection with the same client id. Left to finish
// later, it would remove the new one's subscriptions along with its own.
func (h *mochiHost) OnSessionEstablish(client *mochi.Client, connect packets.Packet) {
	earlier, found := h.server.Clients.Get(client.ID)
	if !found {
		return
	}
	conn := connOf(earlier)
	defer time.AfterFunc(takeoverTimeout, func() { conn.Close() }).Stop()
	_ = h.server.DisconnectClient(earlier, packets.ErrSessionTakenOver)
	<-conn.finished
	if !connect.Connect.Clean {
		h.fanOut.Lock()
		connOf(client).hold(&h.fanOut)
		rankBacklog(earlier.State.Inflight)
	}
}

func (h *mochiHost) OnSessionEstablished(client *mochi.Client, _ packets.Packet) {
	connOf(client).release()
}

// rankBacklog makes mochi resend a session's messages in order: it sorts them by the low 16 bits
// of Created.
func rankBacklog(inflight *mochi.Inflight) {
	backlog := inflight.GetAll(false)
	slices.SortFunc(backlog, func(a, b packets.Packet) int { return cmp.Compare(a.Created, b.Created) })
	for rank, packet := range backlog {
		packet.Created = firstRank + int64(rank)
		inflight.Set(packet)
	}
}

func (h *mochiHost) OnPublish(client *mochi.Client, packet packets.Packet) (packets.Packet, error) {
	conn := connOf(client)
	conn.awaitRoom()
	h.fanOut.RLock()
	conn.hold(h.fanOut.RLocker())
	packet.Created = firstArrival + h.arrivals.Add(1)
	return packet, nil
}

func (h *mochiHost) OnPacketProcessed(client *mochi.Client, _ packets.Packet, _ error) {
	connOf(client).release()
}

// OnPacketRead counts messages, and hides the id of a change of filters until its answer. Mochi
// refuses one whose id happens to equal that of a message on its way to the same client.
func (h *mochiHost) OnPacketRead(client *mochi.Client, packet packets.Packet) (packets.Packet, error) {
	switch packet.FixedHeader.Type {
	case packets.Publish:
		h.received.add(1, len(packet.Payload))
	case packets.Subscribe, packets.Unsubscribe:
		connOf(client).requestID = packet.PacketID
		packet.PacketID, packet.FixedHeader.Qos = 0, 0
	}
	return packet, nil
}

// OnPacketEncode is the last step before a write at which mochi holds no lock.
func (h *mochiHost) OnPacketEncode(client *mochi.Client, packet packets.Packet) packets.Packet {
	conn := connOf(client)
	if packet.FixedHeader.Type == packets.Suback || packet.FixedHeader.Type == packets.Unsuback {
		packet.PacketID = conn.requestID
	}
	conn.awaitRoom()
	return packet
}
