package openbook

import "encoding/binary"

// Envelope is a whole message, with its members in the order that tickstorm writes them.
// C is the type of its changes.
type Envelope[C any] struct {
	Address
	Sequence      uint64 `json:"sequence"`
	DatePublished string `json:"datePublished"` // the due time: UTC with nine decimals

	// Sent is how long after DatePublished the message was handed to the transport: SentWidth
	// hex digits of nanoseconds, filled in just before the write. It comes with Address.Run.
	Sent string `json:"x_sent,omitempty"`
	// Counter is gapless from 1 within a stream. Each fixture is a stream, a publisher's entities
	// are one, and its own topics are another. The probe has none.
	Counter uint64 `json:"x_n,omitempty"`
	// AgeNs is the wall time from the oldest tick folded into the message to its due time.
	AgeNs int64 `json:"x_age,omitempty"`
	// Digest is the fixture's digest once this message is applied: 16 hex digits.
	Digest string `json:"x_sum,omitempty"`
	// Last marks a fixture's last message, which carries a Digest. On a fixture/delete that is the
	// digest of the state being deleted.
	Last bool `json:"x_last,omitempty"`

	Conflated  bool     `json:"conflated,omitempty"`
	MsgType    string   `json:"msgType,omitempty"`
	Reason     string   `json:"reason,omitempty"`
	References []uint64 `json:"references,omitempty"`
	Changes    C        `json:"changes"`
	// Seal comes with Address.Run. PutSeal writes it.
	Seal string `json:"x_seal,omitempty"`
}

// Address is the start of an envelope, which is the same for every message on one topic.
type Address struct {
	Version   string `json:"openbookVersion"`
	Run       string `json:"x_run,omitempty"` // absent from a feed that is not being measured
	Publisher string `json:"publisher"`
	Object    Object `json:"object"`
	Action    Action `json:"action"`
	Sport     string `json:"sport"`
	ID        string `json:"id,omitempty"`
}

// SentWidth is the number of digits in x_sent, which holds up to 78 hours.
const SentWidth = 12

// PutSent writes a send lag over the digits of x_sent.
func PutSent(digits []byte, lagNs int64) {
	binary.BigEndian.PutUint32(digits, uint32(hexDigits(uint32(lagNs>>32))))
	binary.BigEndian.PutUint64(digits[4:], hexDigits(uint32(lagNs)))
}

// hexDigits spreads eight nibbles into eight ASCII bytes at once.
func hexDigits(value uint32) uint64 {
	x := uint64(value)
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x | x<<4) & 0x0f0f0f0f0f0f0f0f
	letters := (x + 0x0606060606060606) >> 4 & 0x0101010101010101
	return x + 0x3030303030303030 + letters*('a'-'0'-10)
}
