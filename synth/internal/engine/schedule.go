package engine

import (
	"math"
	"slices"
)

const (
	indexBits    = 20
	maxScheduled = 1 << indexBits
	neverUs      = math.MaxInt64

	// parked is added to an entry to put it behind all others.
	parked = 1 << 62
	// largestBatch is about how many reads from memory a core can have under way.
	largestBatch = 32
)

// turn is a time above a fixture's index. Times wrap, and compare by their difference, so all must
// be within fifty days of each other.
type turn int64

func (t turn) index() int { return int(t & (maxScheduled - 1)) }

// timeUs undoes the wrapping, given a time that is not later.
func (t turn) timeUs(nowUs int64) int64 { return nowUs + (int64(t)-nowUs<<indexBits)>>indexBits }

// schedule gives fixtures their turns in order of time, a batch ahead so that they can be fetched
// into the cache together.
type schedule struct {
	// batch has the next turns, the first one last.
	batch []turn
	// tree has the rest, as a tournament: the leaves are its second half, and each node holds the
	// earlier of its children. Unlike a heap's, its path is known ahead, so an update takes no
	// branch that could be mispredicted.
	tree []turn
}

func newSchedule(size int) schedule { return schedule{tree: slices.Repeat([]turn{parked}, 2*size)} }

func (s *schedule) size() int { return len(s.tree) / 2 }

// add gives a turn to a fixture that has none. Each must have one before the first refill.
func (s *schedule) add(index int, atUs int64) {
	t := turn(atUs<<indexBits | int64(index))
	if len(s.batch) == 0 || s.batch[0]-t < 0 {
		s.unpark(t)
		return
	}
	s.batch = append(s.batch, t)
	for i := len(s.batch) - 1; s.batch[i-1]-t < 0; i-- {
		s.batch[i], s.batch[i-1] = s.batch[i-1], t
	}
}

// unpark need not look at siblings, since the leaf only gets earlier.
func (s *schedule) unpark(t turn) {
	tree := s.tree
	for node := uint(s.size() + t.index()); node > 0; node /= 2 {
		lead := tree[node] - t
		tree[node] = t + lead&(lead>>63)
	}
}

func (s *schedule) place(t turn) {
	tree, node := s.tree, uint(s.size()+t.index())
	for ; node > 1; node /= 2 {
		tree[node] = t
		lead := tree[node^1] - t
		t += lead & (lead >> 63)
	}
	tree[node] = t
}

// refill moves the next turns into the empty batch. It is a small share of all, so that few
// fixtures come round again within it.
func (s *schedule) refill() {
	count := min(1+s.size()/32, largestBatch)
	s.batch = append(s.batch, make([]turn, count)...)
	for i := count - 1; i >= 0; i-- {
		s.batch[i] = s.tree[1]
		s.place(s.tree[1] + parked)
	}
}

// first is the next turn of a batch that is not empty.
func (s *schedule) first() turn { return s.batch[len(s.batch)-1] }

// take removes the first turn.
func (s *schedule) take() { s.batch = s.batch[:len(s.batch)-1] }
