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

	room   []byte
	filled bool  // the last read left no room
	err    error // came with the last bytes
}

// Fill reads once and adds to Unread, which moves. It returns an error only if it added nothing.
// The buffer grows past limitBytes only while one message needs the room.
func (b *ReadBuffer) Fill(source io.Reader, limitBytes int) error {
	if err := b.err; err != nil {
		b.err = nil
		return err
	}
	size := max(len(b.room), MinReadBytes)
	switch {
	case len(b.Unread) >= size:
		size = 2 * len(b.Unread)
	case b.filled && 2*size <= limitBytes:
		size = min(4*size, limitBytes)
	case size > 2*MaxReadBytes && len(b.Unread) < MinReadBytes:
		size = max(limitBytes, MinReadBytes)
	}
	if size != len(b.room) {
		b.room = make([]byte, size)
	}
	kept := copy(b.room, b.Unread)
	n, err := source.Read(b.room[kept:])
	if b.Unread, b.filled = b.room[:kept+n], kept+n == size; n > 0 {
		b.err, err = err, nil
	}
	return err
}
