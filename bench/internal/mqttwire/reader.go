package mqttwire

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// MaxPacketBytes is the largest packet that a Reader takes.
const MaxPacketBytes = 16 << 20

// The sizes that a Reader's buffer moves between, unless one packet needs more.
const (
	MinBufferBytes = transport.MinReadBytes
	MaxBufferBytes = transport.MaxReadBytes
)

const maxLengthBytes = 4

// Reader cuts a stream into packets, many to a read.
type Reader struct {
	source io.Reader
	input  transport.ReadBuffer
	err    error
}

// NewReader makes a Reader.
func NewReader(source io.Reader) *Reader {
	return &Reader{source: source}
}

// Next returns the next whole packet already read, which is valid until Fill.
func (r *Reader) Next() (Packet, bool) {
	data := r.input.Unread
	if len(data) < 2 {
		return Packet{}, false
	}
	length, width := binary.Uvarint(data[1:min(len(data), 1+maxLengthBytes)])
	end := 1 + width + int(length)
	switch {
	case width == 0 && len(data) > maxLengthBytes:
		r.err = ErrMalformed
	case end > MaxPacketBytes:
		r.err = fmt.Errorf("an MQTT packet of %d bytes is over the limit of %d", end, MaxPacketBytes)
	case width > 0 && end <= len(data):
		r.input.Unread = data[end:]
		return Packet{Header: data[0], Body: data[1+width : end : end]}, true
	}
	return Packet{}, false
}

// Fill reads once, after Next has run out. The buffer stays within limitBytes, which is from
// MinBufferBytes to MaxBufferBytes, unless one packet is larger.
func (r *Reader) Fill(limitBytes int) error {
	if r.err != nil {
		return r.err
	}
	return r.input.Fill(r.source, limitBytes)
}

// Read waits for the next packet, which is valid until the next Read or Fill.
func (r *Reader) Read() (Packet, error) {
	for {
		if packet, ok := r.Next(); ok {
			return packet, nil
		}
		if err := r.Fill(MinBufferBytes); err != nil {
			return Packet{}, err
		}
	}
}

// Unread puts whole packets back, for Next to return first.
func (r *Reader) Unread(framed []byte) {
	r.input.Unread = slices.Concat(framed, r.input.Unread)
}

// Peek waits for the first byte of the next packet, so that another protocol's greeting can be
// told from MQTT without waiting for a length that it never meant.
func (r *Reader) Peek() (byte, error) {
	for len(r.input.Unread) == 0 {
		if err := r.Fill(MinBufferBytes); err != nil {
			return 0, err
		}
	}
	return r.input.Unread[0], nil
}
