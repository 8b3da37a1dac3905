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

// Ring holds the latest payloads of some publishers in a fixed space. Any goroutine may use it.
type Ring struct {
	mu      sync.Mutex
	data    []byte
	written uint64 // bytes, ever
}

// NewRing makes a ring of a size.
func NewRing(sizeBytes int) *Ring { return &Ring{data: make([]byte, sizeBytes)} }

func (r *Ring) keeps(p place) bool { return r.written-p.start <= uint64(len(r.data)) }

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
	at := r.written % uint64(len(r.data))
	copy(r.data, payloads[copy(r.data[at:], payloads):])
	for i := range batch {
		p.places = append(p.places, place{r.written, len(batch[i].Payload)})
		r.written += uint64(len(batch[i].Payload))
	}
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
	age := p.next - sequence
	if age > uint64(len(p.places)) || !r.keeps(p.places[len(p.places)-int(age)]) {
		return nil, ErrNotKept
	}
	found := p.places[len(p.places)-int(age)]
	payload := make([]byte, found.sizeBytes)
	copy(payload[copy(payload, r.data[found.start%uint64(len(r.data)):]):], r.data)
	return payload, nil
}
