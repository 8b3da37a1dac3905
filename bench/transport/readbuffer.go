package transport

import "io"

// The sizes that a ReadBuffer moves between, unless one message needs more.
const (
	MinReadBytes = 2 << 10
	MaxReadBytes = 128 << 10
)

// ReadLimitBytes shares a budget among the read buffers of some connections, so that a few read in
// large pieces and a crowd stays small.
func ReadLimitBytes(connections int64) int {
	const budgetBytes = 64 << 20
	limit := MaxReadBytes
	for limit > MinReadBytes && int64(limit)*connections > budgetBytes {
		limit /= 2
	}
	return limit
}

// ReadBuffer reads a stream for a parser that takes many messages from each read. It starts small
// and grows while reads fill it, so that an idle connection costs little.
type ReadBuffer struct {
	// Unread is what has been read and not yet parsed. The parser cuts from its front.
	Unread []byte
	// NeededBytes is set by the parser to the size of the message that Unread starts with, once known.
	NeededBytes int

	source io.Reader
	buffer []byte
	filled bool // the last read left no room
	err    error
}

// NewReadBuffer makes a buffer that takes no memory until it is filled.
func NewReadBuffer(source io.Reader) *ReadBuffer { return &ReadBuffer{source: source} }

// Fill reads once, and makes earlier slices of Unread invalid. The buffer stays within limitBytes,
// unless one message is larger.
func (r *ReadBuffer) Fill(limitBytes int) error {
	if r.err != nil {
		return r.err
	}
	size := max(len(r.buffer), MinReadBytes)
	if r.filled {
		size *= 4
	}
	if size = max(min(size, limitBytes), r.NeededBytes); size != len(r.buffer) {
		r.buffer = make([]byte, size)
	}
	kept := copy(r.buffer, r.Unread)
	n, err := r.source.Read(r.buffer[kept:])
	r.Unread, r.NeededBytes, r.filled, r.err = r.buffer[:kept+n], 0, kept+n == size, err
	if n > 0 {
		return nil
	}
	return err
}
