package wholerun

import (
	"context"
	"sync"
)

// Fanout gives each named reader every payload added since it joined. It is the store of a
// stand-in for a service whose emulator is too slow to flood a subscriber.
type Fanout struct {
	mu    sync.Mutex
	log   [][]byte
	next  map[string]int
	grown chan struct{}
}

// NewFanout makes an empty Fanout.
func NewFanout() *Fanout { return &Fanout{next: map[string]int{}, grown: make(chan struct{})} }

// Join starts a reader at the end.
func (f *Fanout) Join(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.next[name] = len(f.log)
}

// Add appends payloads, which it keeps.
func (f *Fanout) Add(payloads [][]byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.log = append(f.log, payloads...)
	close(f.grown)
	f.grown = make(chan struct{})
}

// Take waits for a reader's next payloads. It returns none once the context has ended.
func (f *Fanout) Take(ctx context.Context, name string, most int) [][]byte {
	for ctx.Err() == nil {
		f.mu.Lock()
		waiting, grown := f.log[f.next[name]:], f.grown
		taken := waiting[:min(len(waiting), most)]
		f.next[name] += len(taken)
		f.mu.Unlock()
		if len(taken) > 0 {
			return taken
		}
		select {
		case <-grown:
		case <-ctx.Done():
		}
	}
	return nil
}
