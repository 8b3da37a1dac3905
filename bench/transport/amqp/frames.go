package amqp

import (
	"encoding/binary"
	"errors"
)

// From sections 4.2.3 to 4.2.7 of AMQP 0-9-1.
const (
	frameMethod    = 1
	frameHeader    = 2
	frameBody      = 3
	frameHeartbeat = 8
	frameEnd       = 0xCE

	framePrefixBytes = 7 // type, channel and size
	basicClass       = 60
	basicDeliver     = basicClass<<16 | 60

	maxBodyBytes = 512 << 20 // the most that RabbitMQ can be set to take
)

var (
	errMalformed   = errors.New("an AMQP frame is malformed")
	heartbeatFrame = []byte{frameHeartbeat, 0, 0, 0, 0, 0, 0, frameEnd}
)

// cutFrame returns the whole frame that data starts with, or nil if it has not all arrived.
func cutFrame(data []byte) ([]byte, error) {
	if len(data) < framePrefixBytes {
		return nil, nil
	}
	size := binary.BigEndian.Uint32(data[3:])
	if kind := data[0]; kind != frameHeartbeat && (kind < frameMethod || kind > frameBody) || size > maxBodyBytes {
		return nil, errMalformed
	}
	end := framePrefixBytes + int(size)
	if end >= len(data) {
		return nil, nil
	}
	if data[end] != frameEnd {
		return nil, errMalformed
	}
	return data[:end+1], nil
}

// arrival is one delivery. Its routing key and body lie end to end in a slice of bytes.
type arrival struct {
	tag                 uint64
	redelivered         bool
	keyBytes, bodyBytes int
}

// arrivals holds deliveries without an allocation for each.
type arrivals struct {
	list  []arrival
	bytes []byte
}

// assembler puts deliveries together from their method, header and body frames.
type assembler struct {
	due       byte // frameHeader or frameBody within a delivery, else 0
	current   arrival
	leftBytes int
	begun     []byte // the current delivery's bytes so far
}

// take adds a frame to its delivery, and a finished delivery to done. It reports false for a frame that is part of none.
func (a *assembler) take(frame []byte, done *arrivals) (taken bool, err error) {
	kind, payload := frame[0], frame[framePrefixBytes:len(frame)-1]
	var last []byte
	switch {
	case kind == frameMethod && len(payload) >= 4 && binary.BigEndian.Uint32(payload) == basicDeliver:
		return true, a.start(payload[4:])
	case kind == frameMethod || kind == frameHeartbeat || a.due == 0:
		return false, nil
	case kind != a.due:
		return true, errMalformed
	case kind == frameHeader: // class, weight, body size, and properties that are of no use here
		if len(payload) < 14 || binary.BigEndian.Uint16(payload) != basicClass || binary.BigEndian.Uint64(payload[4:]) > maxBodyBytes {
			return true, errMalformed
		}
		a.current.bodyBytes = int(binary.BigEndian.Uint64(payload[4:]))
		a.due, a.leftBytes = frameBody, a.current.bodyBytes
	case len(payload) > a.leftBytes:
		return true, errMalformed
	default:
		last, a.leftBytes = payload, a.leftBytes-len(payload)
	}
	if a.leftBytes > 0 {
		a.begun = append(a.begun, last...)
		return true, nil
	}
	a.due, done.list, done.bytes = 0, append(done.list, a.current), append(append(done.bytes, a.begun...), last...)
	return true, nil
}

// start reads the arguments of basic.deliver: consumer tag, delivery tag, redelivered, exchange and routing key.
func (a *assembler) start(arguments []byte) error {
	_, rest, ok := cutShortString(arguments)
	if !ok || len(rest) < 9 || a.due != 0 {
		return errMalformed
	}
	_, afterExchange, _ := cutShortString(rest[9:])
	key, _, ok := cutShortString(afterExchange)
	if !ok {
		return errMalformed
	}
	a.current = arrival{tag: binary.BigEndian.Uint64(rest), redelivered: rest[8]&1 != 0, keyBytes: len(key)}
	a.due, a.begun = frameHeader, append(a.begun[:0], key...)
	return nil
}

func cutShortString(data []byte) (text, rest []byte, ok bool) {
	if len(data) == 0 || len(data) <= int(data[0]) {
		return nil, nil, false
	}
	end := 1 + int(data[0])
	return data[1:end], data[end:], true
}
