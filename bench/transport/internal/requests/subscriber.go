package requests

import (
	"context"
	"sync"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// Read fetches messages and hands them over until its context ends or it fails. It acknowledges
// a batch only if handOver returned true.
type Read func(ctx context.Context, handOver func([]transport.Delivery) bool) error

// Subscriber implements transport.Subscriber for a source that has no filters, over several
// concurrent calls of a Read.
type Subscriber struct {
	readers int
	read    Read
	release func()
	life    *transport.Lifetime
}

// NewSubscriber makes a subscriber whose Close ends the readers' context and calls release.
func NewSubscriber(readers int, read Read, release func()) *Subscriber {
	s := &Subscriber{readers: readers, read: read, release: sync.OnceFunc(release)}
	s.life = transport.NewLifetime()
	return s
}

// Receive runs the readers until the first of them ends.
func (s *Subscriber) Receive(handle func([]transport.Delivery)) error {
	var turn sync.Mutex
	handOver := func(batch []transport.Delivery) bool {
		turn.Lock()
		defer turn.Unlock()
		if s.life.Err() != nil {
			return false
		}
		handle(batch)
		return true
	}
	var readers sync.WaitGroup
	for range s.readers {
		readers.Go(func() { _ = s.life.End(s.read(s.life, handOver)) })
	}
	readers.Wait()
	return s.life.Failure()
}

// Refilter has nothing to do, because the caller filters.
func (*Subscriber) Refilter(_, _ []string) error { return nil }

// Close makes Receive return nil.
func (s *Subscriber) Close() error {
	s.life.Close()
	s.release()
	return nil
}
