// Package history keeps the messages that were sent most recently, so that a delivery whose seal is
// wrong can be compared with its original.
package history

import (
	"errors"
	"sync"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// Why an original cannot be had.
var (
	ErrNeverSent = errors.New("no such message was sent")
	ErrNotKept   = errors.New("the message is no longer kept")
)

// growth is how many times its first size a ring becomes once it is searched. Most runs never
// search one, and a small ring stays in the processor's cache.
const growth = 8

// Ring holds the latest payloads of some publishers in a bounded space. Any goroutine may use it.
type Ring struct {
	mu              sync.Mutex
	data            []byte
	fullBytes       int
	oldest, written uint64 // the range of all the bytes ever written that data holds
}

// NewRing makes a ring that may grow to a size.
func NewRing(fullBytes int) *Ring {
	return &Ring{data: make([]byte, fullBytes/growth), fullBytes: fullBytes}
}

func (r *Ring) keeps(p place) bool { return p.start >= r.oldest }

func (r *Ring) write(data []byte) {
	for len(data) > 0 {
		copied := copy(r.data[r.written%uint64(len(r.data)):], data)
		data, r.written = data[copied:], r.written+uint64(copied)
	}
	r.oldest = max(r.oldest, r.written-min(r.written, uint64(len(r.data))))
}

func (r *Ring) read(p place) []byte {
	data := make([]byte, p.sizeBytes)
	copy(data[copy(data, r.data[p.start%uint64(len(r.data)):]):], r.data)
	return data
}

func (r *Ring) grow() {
	if len(r.data) < r.fullBytes {
		kept := r.read(place{r.oldest, int(r.written - r.oldest)})
		r.data, r.written = make([]byte, r.fullBytes), r.oldest
		r.write(kept)
	}
}

// Publisher is one publisher's part of a Ring.
type Publisher struct {
	ring        *Ring
	first, next uint64  // the range of sequences that were sent
	places      []place // of the sequences just before next
}

type place struct {
	start     uint64 // as a value of Ring.written
	sizeBytes int
}

// NewPublisher adds a publisher to the ring.
func (r *Ring) NewPublisher() *Publisher { return &Publisher{ring: r} }

// Add copies a batch, whose sequences follow on from the last and whose payloads lie end to end.
func (p *Publisher) Add(batch []transport.Message, payloads []byte) {
	r := p.ring
	r.mu.Lock()
	defer r.mu.Unlock()
	if p.next == 0 {
		p.first = batch[0].Sequence
	}
	if len(p.places)+len(batch) > cap(p.places) {
		p.dropOverwritten()
	}
	start := r.written
	for i := range batch {
		p.places = append(p.places, place{start, len(batch[i].Payload)})
		start += uint64(len(batch[i].Payload))
	}
	r.write(payloads)
	p.next = batch[len(batch)-1].Sequence + 1
}

// dropOverwritten makes room in places, unless so little would be freed that growing is cheaper.
func (p *Publisher) dropOverwritten() {
	if half := len(p.places) / 2; half > 0 && !p.ring.keeps(p.places[half-1]) {
		p.places = p.places[:copy(p.places, p.places[half:])]
	}
}

// Find gives a copy of the payload with a sequence.
func (p *Publisher) Find(sequence uint64) ([]byte, error) {
	r := p.ring
	r.mu.Lock()
	defer r.mu.Unlock()
	if sequence < p.first || sequence >= p.next {
		return nil, ErrNeverSent
	}
	r.grow()
	age := p.next - sequence
	if age > uint64(len(p.places)) || !r.keeps(p.places[len(p.places)-int(age)]) {
		return nil, ErrNotKept
	}
	return r.read(p.places[len(p.places)-int(age)]), nil
}
