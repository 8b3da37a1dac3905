package openbook

import (
	"encoding/binary"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/tickstorm/tickstorm/synth/openbook/scan"
)

// A measured message ends with x_seal, whose 24 hex digits show that it is as it was sent:
//
//   - 8 for the microseconds of x_sent that the publisher spent waiting for the broker;
//   - 16 for the XXH3 of every byte before them, with the top 32 bits of the topic's XXH3 XORed into
//     its bottom 32. The top half therefore checks a message that arrives without its topic.
const (
	sealStart = `,"x_seal":"`
	sealEnd   = `"}`
	blankSeal = sealStart + "000000000000000000000000" + sealEnd

	// SealBytes is the length of a sealed message's end, from the comma before x_seal.
	SealBytes = len(blankSeal)
	hashedEnd = 16 + len(sealEnd) // from the end of a message
	waitStart = hashedEnd + 8
)

// AppendSeal adds a blank x_seal to the envelope that dst ends with.
func AppendSeal(dst []byte) []byte { return append(dst[:len(dst)-1], blankSeal...) }

// PutSeal fills in the seal of a payload whose other bytes are final.
func PutSeal(topic, payload []byte, waitNs int64) {
	end := payload[len(payload)-waitStart:]
	binary.BigEndian.PutUint64(end, hexDigits(uint32(min(waitNs/1000, math.MaxUint32))))
	hash := xxh3.Hash(payload[:len(payload)-hashedEnd]) ^ xxh3.Hash(topic)>>32
	binary.BigEndian.PutUint64(end[8:], hexDigits(uint32(hash>>32)))
	binary.BigEndian.PutUint64(end[16:], hexDigits(uint32(hash)))
}

// CheckSeal reports whether a payload and its topic are byte for byte as they were sealed. An empty
// topic is not checked. The hash tells the payload from any other.
func CheckSeal(topic, payload []byte) (hash uint64, intact bool) {
	if len(payload) < SealBytes {
		return 0, false
	}
	hashed := len(payload) - hashedEnd
	hash = xxh3.Hash(payload[:hashed])
	end := payload[hashed:][:hashedEnd]
	return hash, binary.BigEndian.Uint64(end) == hexDigits(uint32(hash>>32)) && string(end[16:]) == sealEnd &&
		(len(topic) == 0 || binary.BigEndian.Uint64(end[8:]) == hexDigits(uint32(hash^xxh3.Hash(topic)>>32)))
}

// SealedWaitNs reads the wait from a payload's seal. It reports false unless the payload ends with one.
func SealedWaitNs(payload []byte) (waitNs int64, sealed bool) {
	if !scan.Has(payload, len(payload)-SealBytes, sealStart) || !scan.Has(payload, len(payload)-len(sealEnd), sealEnd) {
		return 0, false
	}
	digits := payload[len(payload)-waitStart:]
	waitUs, isWait := scan.Hex(digits[:8])
	_, isHash := scan.Hex(digits[8:24])
	return int64(waitUs) * 1000, isWait && isHash
}
