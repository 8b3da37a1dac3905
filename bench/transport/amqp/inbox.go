package amqp

import (
	"io"
	"sync"
	"time"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// inbox stands between a subscriber's socket and the client. It keeps the deliveries, which the
// client would allocate and pass through three goroutines one by one, and lets every other frame
// through. It never waits for the subscriber, since the prefetch bounds what it holds.
type inbox struct {
	ready chan struct{} // signals that something is waiting

	buffer    transport.ReadBuffer
	assembler assembler
	passed    []byte // for the client
	passedAt  time.Time
	err       error

	mu      sync.Mutex
	waiting arrivals
}

func newInbox() *inbox { return &inbox{ready: make(chan struct{}, 1)} }

// read is the client's Read.
func (in *inbox) read(socket io.Reader, p []byte) (int, error) {
	for len(in.passed) == 0 {
		if in.err == nil {
			in.err = in.buffer.Fill(socket, transport.MaxReadBytes)
		}
		if in.err != nil {
			return 0, in.err
		}
		in.err = in.sort()
		// A busy broker sends no heartbeats, and the client would take the missing frames for silence.
		if len(in.passed) == 0 && time.Since(in.passedAt) > time.Second {
			in.passed = append(in.passed, heartbeatFrame...)
		}
	}
	n := copy(p, in.passed)
	in.passed, in.passedAt = append(in.passed[:0], in.passed[n:]...), time.Now()
	return n, nil
}

func (in *inbox) sort() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	defer in.signal()
	for {
		frame, err := cutFrame(in.buffer.Unread)
		if frame == nil {
			return err
		}
		in.buffer.Unread = in.buffer.Unread[len(frame):]
		if taken, err := in.assembler.take(frame, &in.waiting); err != nil {
			return err
		} else if !taken {
			in.passed = append(in.passed, frame...)
		}
	}
}

func (in *inbox) signal() {
	if len(in.waiting.list) > 0 {
		select {
		case in.ready <- struct{}{}:
		default:
		}
	}
}

// swap gives what is waiting in return for the memory of what has been handled.
func (in *inbox) swap(handled arrivals) arrivals {
	in.mu.Lock()
	defer in.mu.Unlock()
	waiting := in.waiting
	in.waiting = arrivals{handled.list[:0], handled.bytes[:0]}
	return waiting
}
