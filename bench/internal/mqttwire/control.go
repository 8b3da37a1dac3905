package mqttwire

import (
	"bytes"
	"fmt"

	"github.com/mochi-mqtt/server/v2/packets"
)

// AppendControl appends a packet that sets up a connection or a subscription.
func AppendControl(dst []byte, packetType byte, version Version, packet packets.Packet) []byte {
	packet.FixedHeader.Type, packet.ProtocolVersion = packetType, byte(version)
	if packetType == packets.Subscribe || packetType == packets.Unsubscribe {
		packet.FixedHeader.Qos = 1 // their fixed flags
	}
	out := bytes.NewBuffer(dst)
	_ = controlCodecs[packetType].encode(&packet, out) // fails only without a packet id
	return out.Bytes()
}

// ParseControl reads a packet that AppendControl could have written. A CONNECT gives its own version.
func ParseControl(packet Packet, version Version) (parsed packets.Packet, err error) {
	decode := controlCodecs[packet.Type()].decode
	if decode == nil {
		return parsed, fmt.Errorf("%w: unexpected type %d", ErrMalformed, packet.Type())
	}
	// The codec indexes past the end of some truncated packets.
	defer func() {
		if recover() != nil {
			err = ErrMalformed
		}
	}()
	parsed.ProtocolVersion = byte(version)
	parsed.FixedHeader = packets.FixedHeader{Type: packet.Type(), Remaining: len(packet.Body)}
	if err := decode(&parsed, bytes.Clone(packet.Body)); err != nil {
		return parsed, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return parsed, nil
}

var controlCodecs = [16]struct {
	encode func(*packets.Packet, *bytes.Buffer) error
	decode func(*packets.Packet, []byte) error
}{
	packets.Connect:     {(*packets.Packet).ConnectEncode, (*packets.Packet).ConnectDecode},
	packets.Connack:     {(*packets.Packet).ConnackEncode, (*packets.Packet).ConnackDecode},
	packets.Subscribe:   {(*packets.Packet).SubscribeEncode, (*packets.Packet).SubscribeDecode},
	packets.Suback:      {(*packets.Packet).SubackEncode, (*packets.Packet).SubackDecode},
	packets.Unsubscribe: {(*packets.Packet).UnsubscribeEncode, (*packets.Packet).UnsubscribeDecode},
	packets.Unsuback:    {(*packets.Packet).UnsubackEncode, (*packets.Packet).UnsubackDecode},
}

// The packets that have no body.
var (
	PingRequest  = []byte{packets.Pingreq << 4, 0}
	PingResponse = []byte{packets.Pingresp << 4, 0}
	Disconnect   = []byte{packets.Disconnect << 4, 0}
)
