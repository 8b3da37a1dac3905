package transport

import "sync"

var frameBuffers = sync.Pool{New: func() any { return new([]byte) }}

// WriteFrames writes a batch with one call, once frame has appended it to an empty buffer. The
// buffer is borrowed, so thousands of publishers share a few that stay in the processor's cache.
func WriteFrames(frame func(dst []byte) ([]byte, error), write func(framed []byte) error) (err error) {
	buffer := frameBuffers.Get().(*[]byte)
	defer frameBuffers.Put(buffer)
	if *buffer, err = frame((*buffer)[:0]); err != nil {
		return err
	}
	return write(*buffer)
}
