// Package ledger tells first deliveries from duplicates and latecomers, in bounded memory.
package ledger

import (
	"slices"
	"sort"
)

// Arrival is what one delivery turned out to be.
type Arrival uint8

// The arrivals.
const (
	InOrder   Arrival = iota // a first delivery, and the newest so far
	Reordered                // a first delivery, after a later one
	Duplicate
)

// maxGaps is how many runs of missing counters a stream remembers. A message that turns up after
// its gap was forgotten counts as a duplicate, and so stays lost.
const maxGaps = 1024

// Stream records which counters of one gapless series, numbered from 1, have arrived.
type Stream struct {
	newest uint64
	gaps   []gap // rising
}

type gap struct{ first, last uint64 }

// Classify says what a counter would be, without recording it.
func (s *Stream) Classify(counter uint64) Arrival {
	if counter > s.newest {
		return InOrder
	}
	if _, missing := s.find(counter); missing {
		return Reordered
	}
	return Duplicate
}

// Record notes that a counter has arrived.
func (s *Stream) Record(counter uint64) {
	if counter == s.newest+1 {
		s.newest = counter
		return
	}
	s.recordOutOfTurn(counter)
}

func (s *Stream) recordOutOfTurn(counter uint64) {
	if counter > s.newest {
		s.gaps = append(s.gaps, gap{s.newest + 1, counter - 1})
		s.newest = counter
	} else if i, missing := s.find(counter); missing {
		var rest []gap
		if g := s.gaps[i]; g.first < counter {
			rest = append(rest, gap{g.first, counter - 1})
		}
		if g := s.gaps[i]; counter < g.last {
			rest = append(rest, gap{counter + 1, g.last})
		}
		s.gaps = slices.Replace(s.gaps, i, i+1, rest...)
	}
	// Forgetting in bulk keeps a feed with permanent gaps at constant cost a message.
	if len(s.gaps) == 2*maxGaps {
		s.gaps = slices.Delete(s.gaps, 0, maxGaps)
	}
}

func (s *Stream) find(counter uint64) (index int, missing bool) {
	i := sort.Search(len(s.gaps), func(i int) bool { return s.gaps[i].last >= counter })
	return i, i < len(s.gaps) && s.gaps[i].first <= counter
}
