package book

import (
	"hash/maphash"
	"iter"
	"math/bits"
)

// table maps 64-bit hashes to values. Unlike a Go map it holds the values in place, so finding a
// market and changing it touches one cache line. A pointer into it lasts until the next put or remove.
type table[V any] struct {
	slots []slot[V]
	count int
}

type slot[V any] struct {
	key   uint64 // odd, or 0 in a free slot
	value V
}

func (t *table[V]) home(key uint64) int {
	at, _ := bits.Mul64(key, uint64(len(t.slots)))
	return int(at)
}

// place gives the slot that holds an odd key, or else the free one that would.
func (t *table[V]) place(key uint64) int {
	at := t.home(key)
	for t.slots[at].key != key && t.slots[at].key != 0 {
		if at++; at == len(t.slots) {
			at = 0
		}
	}
	return at
}

func (t *table[V]) get(key uint64) *V {
	if t.count > 0 {
		if found := &t.slots[t.place(key|1)]; found.key != 0 {
			return &found.value
		}
	}
	return nil
}

// put adds a key that the table lacks, with the zero value.
func (t *table[V]) put(key uint64) *V {
	if t.count++; t.count*4 > len(t.slots)*3 {
		old := t.slots
		t.slots = make([]slot[V], len(old)*3/2+4)
		for i := range old {
			if old[i].key != 0 {
				t.slots[t.place(old[i].key)] = old[i]
			}
		}
	}
	free := &t.slots[t.place(key|1)]
	free.key = key | 1
	return &free.value
}

// remove takes out a key that the table has, and moves back those that had been pushed past it.
func (t *table[V]) remove(key uint64) {
	t.count--
	at := t.place(key | 1)
	t.slots[at] = slot[V]{}
	for {
		if at = (at + 1) % len(t.slots); t.slots[at].key == 0 {
			return
		}
		moved := t.slots[at]
		t.slots[at] = slot[V]{}
		t.slots[t.place(moved.key)] = moved
	}
}

func (t *table[V]) all() iter.Seq[*V] {
	return func(yield func(*V) bool) {
		for i := range t.slots {
			if t.slots[i].key != 0 && !yield(&t.slots[i].value) {
				return
			}
		}
	}
}

// A cache is emptied when it reaches either limit. States keep what they already point to.
const (
	maxCacheEntries = 1 << 15
	maxCacheBytes   = 4 << 20
)

var seed = maphash.MakeSeed()

// cache remembers what a piece of text was found to mean. It keeps the text's hash and not the text,
// which would cost a tick several cache misses to compare. The seed is random, so no feed can be made
// to collide.
type cache[V any] struct {
	meanings  table[V]
	textBytes int // a meaning is about as large as its text
}

// get gives nil for a text that is not remembered.
func (c *cache[V]) get(text []byte) *V { return c.meanings.get(maphash.Bytes(seed, text)) }

// put remembers a text that get did not find.
func (c *cache[V]) put(text []byte, meaning V) *V {
	if c.textBytes += len(text); c.meanings.count == maxCacheEntries || c.textBytes > maxCacheBytes {
		*c = cache[V]{textBytes: len(text)}
	}
	added := c.meanings.put(maphash.Bytes(seed, text))
	*added = meaning
	return added
}
