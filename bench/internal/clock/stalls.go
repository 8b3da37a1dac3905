package clock

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	stallProbeInterval = 2 * time.Millisecond
	// ShortestStall is more than waking takes on a machine with time to spare.
	ShortestStall = time.Millisecond
	// longestStalls is how many are kept for the whole run.
	longestStalls = 32
)

// Stalls finds the times when this process could not run: it was frozen, starved of CPU, or too
// busy to notice a socket. A goroutine sleeps and measures how late it wakes. On Linux it wakes
// through the same poller as a subscriber does, so it waits in the same queues.
type Stalls struct {
	clock  *Clock
	wakeNs atomic.Int64 // when the goroutine should next wake; Never unless it is running
	past   atomic.Pointer[Spans]

	mu      sync.Mutex
	longest []Span
}

// NewStalls makes a record that stays empty until Watch is called.
func NewStalls(c *Clock) *Stalls {
	s := &Stalls{clock: c}
	s.wakeNs.Store(Never)
	s.past.Store(&Spans{})
	return s
}

// Watch records stalls until the context ends. It closes the timer.
func (s *Stalls) Watch(ctx context.Context, timer Timer) {
	defer timer.Close()
	defer s.wakeNs.Store(Never)
	for nowNs := s.clock.Now(); ctx.Err() == nil; {
		wakeNs := nowNs + int64(stallProbeInterval)
		s.wakeNs.Store(wakeNs)
		timer.Sleep(stallProbeInterval)
		if nowNs = s.clock.Now(); nowNs-wakeNs > int64(ShortestStall) {
			s.add(Span{wakeNs, nowNs})
		}
	}
}

func (s *Stalls) add(stall Span) {
	past := *s.past.Load()
	past.Add(stall)
	s.past.Store(&past)
	s.mu.Lock()
	defer s.mu.Unlock()
	at, _ := slices.BinarySearchFunc(s.longest, stall, func(a, b Span) int { return cmp.Compare(b.LengthNs(), a.LengthNs()) })
	s.longest = slices.Insert(s.longest, at, stall)
	s.longest = s.longest[:min(len(s.longest), longestStalls)]
}

// Longest lists the longest stalls that have ended, longest first.
func (s *Stalls) Longest() []Span {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.longest)
}

// AsOf gives the stalls up to a reading of the clock that was just taken. After a freeze every
// goroutine wakes at once, so that includes a stall that Watch has not yet recorded.
func (s *Stalls) AsOf(nowNs int64) StallView {
	wakeNs := s.wakeNs.Load() // before past, so that a stall is always in one of the two
	view := StallView{past: *s.past.Load()}
	if nowNs-wakeNs > int64(ShortestStall) {
		if view.ongoing = (Span{wakeNs, nowNs}); len(view.past) > 0 {
			view.ongoing.StartNs = max(wakeNs, view.past[len(view.past)-1].EndNs)
		}
	}
	return view
}

// StallView is the stalls up to some instant.
type StallView struct {
	past    Spans
	ongoing Span
}

// OverlapNs is how much of an interval the process was stalled for.
func (v StallView) OverlapNs(fromNs, untilNs int64) int64 {
	return v.past.OverlapNs(fromNs, untilNs) + v.ongoing.OverlapNs(fromNs, untilNs)
}

// DelayNs is how much of a wait the stalls caused, given that it has just ended.
func (v StallView) DelayNs(fromNs, untilNs int64) int64 {
	if v.OverlapNs(fromNs, untilNs) == 0 {
		return 0
	}
	return v.OverlapNs(max(fromNs, BackedUpSinceNs(v.OverlapNs, untilNs)), untilNs)
}

// BackedUpSinceNs says how far back stalls can have delayed something that is noticed at an instant.
// One that ended long before, while a message was still on its way, delayed nothing. Its backlog is
// taken to last while stalls make up a quarter of the time since.
func BackedUpSinceNs(stalledNs func(fromNs, untilNs int64) int64, atNs int64) int64 {
	lengthNs := int64(time.Hour)
	for lengthNs > 2*int64(stallProbeInterval) {
		needed := 4 * stalledNs(atNs-lengthNs, atNs)
		if needed >= lengthNs {
			break
		}
		lengthNs = max(min(needed, lengthNs*3/4), 2*int64(stallProbeInterval))
	}
	return atNs - lengthNs
}
