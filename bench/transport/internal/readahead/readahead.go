// Package readahead reads a stream in large pieces, for parsers that work in place.
package readahead

import "io"

const (
	minBytes = 2 << 10
	// LimitBytes suits a caller with no reason to choose: larger reads are no cheaper.
	LimitBytes = 128 << 10
)

// Buffer starts small and grows while reads fill it, so that a quiet connection costs little.
type Buffer struct {
	// Unread is what has been read and not yet used. The caller cuts off what it uses.
	Unread []byte

	room   []byte
	filled bool
	err    error // came with the last bytes
}

// Fill reads once and adds to Unread, which moves. It returns an error only if it added nothing.
// The buffer grows past limitBytes only when Unread needs the room.
func (b *Buffer) Fill(source io.Reader, limitBytes int) error {
	if err := b.err; err != nil {
		b.err = nil
		return err
	}
	size := max(len(b.room), minBytes)
	if b.filled && 2*size <= limitBytes {
		size = min(4*size, limitBytes)
	}
	if len(b.Unread) >= size {
		size = 2 * len(b.Unread)
	}
	if size > len(b.room) {
		b.room = make([]byte, size)
	}
	kept := copy(b.room, b.Unread)
	n, err := source.Read(b.room[kept:])
	if b.Unread, b.filled = b.room[:kept+n], kept+n == size; n > 0 {
		b.err, err = err, nil
	}
	return err
}
