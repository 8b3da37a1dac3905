//go:build !race

package synth_test

import (
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// The last minute before kick-off has nothing but ticks.
func TestTicksAllocateNothing(t *testing.T) {
	for _, window := range []time.Duration{0, 100 * time.Millisecond} {
		s := scenarioOf(100, 59*time.Second)
		s.Sports, s.Sources, s.Kickoff, s.Conflate = []string{"soccer"}, 5, scenarios.Together, window
		feed, payload := feedOf(t, s, 0, synth.Options{RunID: "r1"}), make([]byte, 0, 1<<16)
		for feed.Next().Phase == synth.Opening {
			continue
		}
		allocations := testing.AllocsPerRun(10, func() {
			for range 200 {
				m := feed.Next()
				if m.Object != openbook.ObjectOdds && m.Action != openbook.Heartbeat {
					t.Fatalf("a %s among the ticks", m.Object)
				}
				payload = feed.Append(payload[:0], int64(m.Due))
			}
		})
		if allocations != 0 {
			t.Errorf("window %v: %v allocations in 200 messages", window, allocations)
		}
	}
}

func TestMemoryIsFlat(t *testing.T) {
	feed := runningFeed(t, "matchday", synth.Fragments, func(s *scenarios.Scenario) {
		s.Sports, s.Sources, s.Fixtures = []string{"horse-racing"}, 1, 10
	})
	heapAfter := func(messages int) int64 {
		for range messages {
			feed.Next()
		}
		return int64(liveHeapBytes())
	}
	// The first stretch fills the pool of participants. The second replaces some 200 fixtures, of
	// several kilobytes each.
	if early, late := heapAfter(3e5), heapAfter(5e5); late-early > 400e3 {
		t.Errorf("the heap grew from %d to %d bytes", early, late)
	}
	feed.Finish()
}
