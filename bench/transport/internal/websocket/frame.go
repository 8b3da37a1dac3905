package websocket

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

const (
	opContinuation = 0x0
	opText         = 0x1
	opBinary       = 0x2
	opClose        = 0x8
	opPing         = 0x9
	opPong         = 0xA

	finalBit     = 0x80
	reservedBits = 0x70
	opcodeBits   = 0x0F
	maskBit      = 0x80

	maxShortBytes = 125 // the longest payload whose length fits the second byte, and the longest of a control frame
	length16      = 126
	length64      = 127
)

var errMalformed = errors.New("a WebSocket frame is malformed")

type frameHeader struct {
	opcode       byte
	final        bool
	payloadBytes int
}

func (h frameHeader) isControl() bool { return h.opcode >= opClose }

// parseHeader reads the start of a server's frame. The size is 0 if the header is not all there.
func parseHeader(data []byte) (h frameHeader, sizeBytes int, err error) {
	if len(data) < 2 {
		return h, 0, nil
	}
	h = frameHeader{opcode: data[0] & opcodeBits, final: data[0]&finalBit != 0}
	length := uint64(data[1])
	if data[0]&reservedBits != 0 || length&maskBit != 0 || h.opcode > opPong || h.opcode > opBinary && h.opcode < opClose ||
		h.isControl() && (!h.final || length > maxShortBytes) {
		return h, 0, errMalformed
	}
	switch {
	case length <= maxShortBytes:
		sizeBytes = 2
	case length == length16 && len(data) >= 4:
		sizeBytes, length = 4, uint64(binary.BigEndian.Uint16(data[2:]))
	case length == length64 && len(data) >= 10:
		sizeBytes, length = 10, binary.BigEndian.Uint64(data[2:])
	}
	if length > math.MaxInt {
		return h, 0, errMalformed
	}
	h.payloadBytes = int(length)
	return h, sizeBytes, nil
}

// appendFrame appends a client's frame that holds a whole message.
func appendFrame(dst []byte, opcode byte, mask [4]byte, payload []byte) []byte {
	switch dst = append(slices.Grow(dst, 14+len(payload)), finalBit|opcode); {
	case len(payload) <= maxShortBytes:
		dst = append(dst, maskBit|byte(len(payload)))
	case len(payload) <= math.MaxUint16:
		dst = binary.BigEndian.AppendUint16(append(dst, maskBit|length16), uint16(len(payload)))
	default:
		dst = binary.BigEndian.AppendUint64(append(dst, maskBit|length64), uint64(len(payload)))
	}
	dst = append(dst, mask[:]...)
	wide := uint64(binary.LittleEndian.Uint32(mask[:])) * (1<<32 + 1)
	for ; len(payload) >= 8; payload = payload[8:] {
		dst = binary.LittleEndian.AppendUint64(dst, binary.LittleEndian.Uint64(payload)^wide)
	}
	for i, c := range payload {
		dst = append(dst, c^mask[i%4])
	}
	return dst
}
