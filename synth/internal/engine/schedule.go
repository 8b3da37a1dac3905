package engine

import "math"

const (
	indexBits    = 20
	maxScheduled = 1 << indexBits
	neverUs      = math.MaxInt64
)

// schedule finds the fixture that is due first. It is a tournament tree: the leaves are the second
// half, and each node holds the earlier of its children. Unlike a heap's, its path is known ahead,
// so an update takes no branch that could be mispredicted.
//
// An entry is a time above an index. Times wrap, and compare by their difference, so all must be
// within a hundred days of each other.
type schedule []int64

func newSchedule(size int) schedule { return make(schedule, 2*size) }

func (s schedule) size() int { return len(s) / 2 }

// set gives a fixture its time. first is right once every fixture has had one.
func (s schedule) set(index int, atUs int64) {
	entry := atUs<<indexBits | int64(index)
	node := s.size() + index
	for ; node > 1; node /= 2 {
		s[node] = entry
		lead := s[node^1] - entry
		entry += lead & (lead >> 63)
	}
	s[node] = entry
}

// first gives the earliest entry, which must not be before nowUs.
func (s schedule) first(nowUs int64) (index int, atUs int64) {
	return int(s[1] & (maxScheduled - 1)), nowUs + (s[1]-nowUs<<indexBits)>>indexBits
}
