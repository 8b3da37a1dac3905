package bench

import (
	"sync/atomic"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/scenarios"
)

// group is this worker's part of one of the scenario's subscriber groups.
type group struct {
	scenarios.Group
	index       int
	consumers   []*consumer
	subscribers []*subscriber
	// unchecked says why the group's books cannot be proved, if they cannot.
	unchecked   string
	gapless     bool // its members see every message of each fixture that they see
	disconnects atomic.Int64
}

func joinsLate(g scenarios.Group) bool { return g.JoinAt > 0 || g.JoinOver > 0 }

// scripted groups are kept waiting on purpose.
func (g *group) scripted() bool { return g.Slow > 0 || len(g.Pauses) > 0 || len(g.Reconnects) > 0 }

// usesPullSide reports whether any subscriber will ask the publishers for a snapshot or a replay.
func usesPullSide(s *scenarios.Scenario) bool {
	for _, g := range s.Subscribers {
		if g.Recover || joinsLate(g) {
			return true
		}
	}
	return false
}

// dealSubscribers makes the subscribers that fall to this worker. A shared group has one ledger,
// so it stays together.
func (r *run) dealSubscribers() {
	dealt := 0
	for index, spec := range r.scenario.Subscribers {
		g := &group{Group: spec, index: index}
		interestOf := audience.Interests(r.scenario, index, r.publisherIDs)
		first := interestOf(0)
		g.gapless = first.WholeFixtures() && !g.Shared
		switch {
		case g.Shared:
			g.unchecked = "a shared subscription gives no member the whole book"
		case !g.gapless:
			g.unchecked = "the filter leaves out part of each fixture"
		case g.Books == 0:
			g.unchecked = "no subscriber keeps a book"
		}
		for member := range g.Count {
			if !g.Shared || member == 0 {
				dealt++
			}
			if !r.worker.owns(dealt - 1) {
				continue
			}
			if !g.Shared || member == 0 {
				g.consumers = append(g.consumers, newConsumer(r, g, len(r.consumers), interestOf(member), member < g.Books))
				r.consumers = append(r.consumers, g.consumers[len(g.consumers)-1])
			}
			g.subscribers = append(g.subscribers, &subscriber{consumer: g.consumers[len(g.consumers)-1], member: member})
		}
		r.groups = append(r.groups, g)
	}
}
