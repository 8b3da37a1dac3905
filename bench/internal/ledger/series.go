package ledger

import (
	"slices"
	"sort"
)

// Gap is a run of numbers that have not arrived, both ends included, with a note of the caller's.
type Gap[T any] struct {
	Note        T
	First, Last uint64
}

// Gaps is a list of gaps in rising order.
type Gaps[T any] []Gap[T]

// Find gives the index of the gap that holds a number.
func (g Gaps[T]) Find(number uint64) (index int, missing bool) {
	i := sort.Search(len(g), func(i int) bool { return g[i].Last >= number })
	return i, i < len(g) && g[i].First <= number
}

// shortGaps can be moved in less time than it takes to grow the list again.
const shortGaps = 64

// Fill takes a number out of its gap, and returns that gap's note.
func (g *Gaps[T]) Fill(number uint64) (note T, wasMissing bool) {
	i, missing := g.Find(number)
	if !missing {
		return note, false
	}
	gap, rest := (*g)[i], make([]Gap[T], 0, 2)
	if gap.First < number {
		rest = append(rest, Gap[T]{gap.Note, gap.First, number - 1})
	}
	if number < gap.Last {
		rest = append(rest, Gap[T]{gap.Note, number + 1, gap.Last})
	}
	if i == 0 && len(rest) == 0 && len(*g) > shortGaps {
		*g = (*g)[1:] // a backlog is read oldest first, and moving the others would make that quadratic
	} else {
		*g = slices.Replace(*g, i, i+1, rest...)
	}
	return gap.Note, true
}

// maxGaps is how many runs of missing counters a series remembers. A message that turns up after
// its gap was forgotten counts as a duplicate, and so stays lost. A shared group has a gap for
// every message that its slowest member has yet to read.
const maxGaps = 1 << 15

// series records which counters of one gapless series, numbered from 1, have arrived.
type series struct {
	newest uint64
	gaps   Gaps[struct{}]
}

// classify says what a counter would be, without recording it.
func (s *series) classify(counter uint64) Kind {
	if counter > s.newest {
		return InOrder
	}
	if _, missing := s.gaps.Find(counter); missing {
		return Reordered
	}
	return Duplicate
}

func (s *series) record(counter uint64) {
	if counter == s.newest+1 {
		s.newest = counter
		return
	}
	s.recordOutOfTurn(counter)
}

func (s *series) recordOutOfTurn(counter uint64) {
	if counter > s.newest {
		s.gaps = append(s.gaps, Gap[struct{}]{First: s.newest + 1, Last: counter - 1})
		s.newest = counter
	} else {
		s.gaps.Fill(counter)
	}
	// Forgetting in bulk keeps a feed with permanent gaps at constant cost a message.
	if len(s.gaps) == 2*maxGaps {
		s.gaps = slices.Delete(s.gaps, 0, maxGaps)
	}
}
