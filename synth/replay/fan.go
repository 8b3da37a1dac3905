package replay

import (
	"container/heap"
	"time"
)

const (
	// longestSpread is how far the last copy may trail the first.
	longestSpread = time.Minute
	// windowBytes bounds what is held for the copies that trail.
	windowBytes = 8 << 20
)

// fan plays one pass over a recording as several copies, shifted evenly over a spread of time. It
// holds the entries between the first copy and the last, and halves the spread whenever those
// outgrow their budget.
type fan struct {
	queue  *queue
	window []*entry
	// Places count entries from the start of the recording.
	windowPlace, oldest int // of window[0], and of the first entry still needed
	heldBytes, budget   int
	leave               func(*entry) // hears of each entry that every copy has passed

	places   []int // each copy's next entry; a later copy is never ahead
	order    []turn
	shiftNs  int64 // from one copy to the next
	originNs int64
	hasStart bool
	lastNs   int64
}

// turn is a copy waiting to play its next entry.
type turn struct {
	atNs       int64
	place, nth int
}

// beforeStart is the time of opening entries, which all copies play first.
const beforeStart = -1

func newFan(q *queue, copies, budgetBytes int) *fan {
	f := &fan{queue: q, budget: budgetBytes, places: make([]int, copies)}
	if f.entryAt(0) == nil {
		return f
	}
	if copies > 1 {
		f.shiftNs = f.measureSpread() / int64(copies)
	}
	for nth := range copies {
		f.order = append(f.order, turn{nth: nth})
	}
	f.reorder()
	return f
}

// measureSpread keeps the copies of a short recording overlapping. It looks no further than the
// budget allows, and guesses the longest spread if even the opening is larger.
func (f *fan) measureSpread() (spreadNs int64) {
	for place := 0; f.heldBytes < f.budget/2 && spreadNs < int64(longestSpread); place++ {
		e := f.entryAt(place)
		if e == nil {
			return spreadNs
		}
		spreadNs = max(f.timeOf(e, 0), 0)
	}
	if !f.hasStart {
		return int64(longestSpread)
	}
	return min(spreadNs, int64(longestSpread))
}

// entryAt reads on if it must, and is nil past the end.
func (f *fan) entryAt(place int) *entry {
	if place-f.windowPlace == len(f.window) {
		e := f.queue.next()
		if e == nil {
			return nil
		}
		if !e.Opening && !f.hasStart {
			f.hasStart, f.originNs = true, e.UnixNs
		}
		f.window, f.heldBytes = append(f.window, e), f.heldBytes+e.sizeBytes()
	}
	return f.window[place-f.windowPlace]
}

func (f *fan) timeOf(e *entry, nth int) int64 {
	if e.Opening {
		return beforeStart
	}
	return e.UnixNs - f.originNs + int64(nth)*f.shiftNs
}

func (f *fan) reorder() {
	for i := range f.order {
		t := &f.order[i]
		t.atNs = f.timeOf(f.entryAt(t.place), t.nth)
	}
	heap.Init(f)
}

// peek gives the entry that is next, or nil at the end. Its time never falls.
func (f *fan) peek() (e *entry, nth int, atNs int64) {
	for len(f.order) > 0 {
		t := &f.order[0]
		if t.place == f.places[t.nth] {
			f.lastNs = max(f.lastNs, t.atNs)
			return f.entryAt(t.place), t.nth, f.lastNs
		}
		// Its entry has been played. Reading the next is left until now, since that may wait.
		t.place++
		if e = f.entryAt(t.place); e == nil {
			heap.Pop(f)
			continue
		}
		t.atNs = f.timeOf(e, t.nth)
		if t.nth == 0 && f.heldBytes > f.budget && f.shiftNs > 0 && !e.Opening {
			f.shiftNs /= 2
			f.reorder()
		} else if len(f.order) > 1 {
			heap.Fix(f, 0)
		}
	}
	return nil, 0, f.lastNs
}

// advance moves past the entry that peek gave.
func (f *fan) advance() {
	f.places[f.order[0].nth]++
	f.release(f.places[len(f.places)-1])
}

// release lets go of the entries before a place.
func (f *fan) release(place int) {
	for ; f.oldest < place; f.oldest++ {
		e := f.window[f.oldest-f.windowPlace]
		f.heldBytes -= e.sizeBytes()
		f.leave(e)
	}
	if used := f.oldest - f.windowPlace; used > len(f.window)/2 {
		kept := copy(f.window, f.window[used:])
		clear(f.window[kept:])
		f.window, f.windowPlace = f.window[:kept], f.oldest
	}
}

func (f *fan) Len() int      { return len(f.order) }
func (f *fan) Swap(i, j int) { f.order[i], f.order[j] = f.order[j], f.order[i] }
func (f *fan) Push(t any)    { f.order = append(f.order, t.(turn)) }

func (f *fan) Pop() any {
	last := f.order[len(f.order)-1]
	f.order = f.order[:len(f.order)-1]
	return last
}

func (f *fan) Less(i, j int) bool {
	a, b := &f.order[i], &f.order[j]
	if a.atNs != b.atNs {
		return a.atNs < b.atNs
	}
	return a.place < b.place || a.place == b.place && a.nth < b.nth
}
