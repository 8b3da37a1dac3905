package engine

import (
	"slices"
	"testing"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

func TestScheduleAgreesWithAScan(t *testing.T) {
	const wrapsAtUs = 1 << (63 - indexBits)
	for _, size := range []int{1, 2, 3, 100, 1500} {
		for _, nowUs := range []int64{0, wrapsAtUs - 1000, 2*wrapsAtUs - 1000} {
			random, s, dueUs := sport.NewRand(uint64(size)), newSchedule(size), make([]int64, size)
			for node := range s.tree { // as if the schedule had started now
				s.tree[node] += turn(nowUs << indexBits)
			}
			postpone := func(index int) {
				dueUs[index] = nowUs + int64(random.IntN(1<<random.IntN(14)))
				s.add(index, dueUs[index])
			}
			for index := range size {
				postpone(index)
			}
			for range 5000 {
				if len(s.batch) == 0 {
					s.refill()
				}
				first, wantUs := s.first(), slices.Min(dueUs)
				if nowUs = first.timeUs(nowUs); nowUs != wantUs || first.index() != slices.Index(dueUs, wantUs) {
					t.Fatalf("size %d: fixture %d at %d, want %d at %d", size, first.index(), nowUs, slices.Index(dueUs, wantUs), wantUs)
				}
				s.take()
				postpone(first.index())
			}
		}
	}
}
