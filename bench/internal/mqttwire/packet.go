// Package mqttwire frames MQTT. It handles PUBLISH and its acknowledgements itself, without
// allocating, and leaves every other packet to mochi's codec.
package mqttwire

import (
	"encoding/binary"
	"errors"

	"github.com/mochi-mqtt/server/v2/packets"
)

// Version is a protocol level.
type Version byte

// The versions.
const (
	V311 Version = 4
	V5   Version = 5
)

// ErrMalformed is wrapped by errors about bytes that are not MQTT.
var ErrMalformed = errors.New("malformed MQTT packet")

// Packet is one framed packet.
type Packet struct {
	Header byte   // the type and flags
	Body   []byte // what follows the length
}

// Type is one of the packet types that mochi's packets names.
func (p Packet) Type() byte { return p.Header >> 4 }

// Append appends the packet as it was framed.
func (p Packet) Append(dst []byte) []byte {
	return append(binary.AppendUvarint(append(dst, p.Header), uint64(len(p.Body))), p.Body...)
}

// Publish is a PUBLISH packet.
type Publish struct {
	QoS        byte
	ID         uint16 // only above QoS 0
	Topic      []byte
	Properties []byte // encoded, without their length; only in version 5
	Payload    []byte
}

// Append appends the packet.
func (p *Publish) Append(dst []byte, version Version) []byte {
	length := 2 + len(p.Topic) + len(p.Payload)
	if p.QoS > 0 {
		length += 2
	}
	if version == V5 {
		length += 1 + len(p.Properties)
		for rest := len(p.Properties) >> 7; rest > 0; rest >>= 7 {
			length++
		}
	}
	dst = binary.AppendUvarint(append(dst, packets.Publish<<4|p.QoS<<1), uint64(length))
	dst = appendField(dst, p.Topic)
	if p.QoS > 0 {
		dst = binary.BigEndian.AppendUint16(dst, p.ID)
	}
	if version == V5 {
		dst = append(binary.AppendUvarint(dst, uint64(len(p.Properties))), p.Properties...)
	}
	return append(dst, p.Payload...)
}

// Parse reads a PUBLISH. The slices then point into the packet.
func (p *Publish) Parse(packet Packet, version Version) error {
	body := packet.Body
	p.QoS = packet.Header >> 1 & 3
	if len(body) < 2 || p.QoS == 3 {
		return ErrMalformed
	}
	end := 2 + int(binary.BigEndian.Uint16(body))
	if end > len(body) {
		return ErrMalformed
	}
	p.Topic, body, p.ID = body[2:end], body[end:], 0
	if p.QoS > 0 {
		if len(body) < 2 {
			return ErrMalformed
		}
		p.ID, body = binary.BigEndian.Uint16(body), body[2:]
	}
	if version == V5 {
		length, width := binary.Uvarint(body)
		if width <= 0 || length > uint64(len(body)-width) {
			return ErrMalformed
		}
		p.Properties, body = body[width:width+int(length)], body[width+int(length):]
	}
	p.Payload = body
	return nil
}

// AppendAnswer appends the PUBACK or PUBREC that the packet's QoS calls for, if any.
func (p *Publish) AppendAnswer(dst []byte) []byte {
	switch p.QoS {
	case 1:
		return AppendAck(dst, packets.Puback, p.ID)
	case 2:
		return AppendAck(dst, packets.Pubrec, p.ID)
	}
	return dst
}

// AppendUserProperty appends a property for Publish.Properties.
func AppendUserProperty(dst []byte, name, value string) []byte {
	return appendField(appendField(append(dst, packets.PropUser), name), value)
}

func appendField[T string | []byte](dst []byte, text T) []byte {
	return append(binary.BigEndian.AppendUint16(dst, uint16(len(text))), text...)
}

// AppendAck appends a PUBACK, PUBREC, PUBREL or PUBCOMP that reports success.
func AppendAck(dst []byte, packetType byte, id uint16) []byte {
	header := packetType << 4
	if packetType == packets.Pubrel {
		header |= 2
	}
	return append(dst, header, 2, byte(id>>8), byte(id))
}

// ParseAck reads a PUBACK, PUBREC, PUBREL or PUBCOMP.
func ParseAck(packet Packet) (id uint16, reason byte, err error) {
	if len(packet.Body) < 2 {
		return 0, 0, ErrMalformed
	}
	if len(packet.Body) > 2 {
		reason = packet.Body[2]
	}
	return binary.BigEndian.Uint16(packet.Body), reason, nil
}
