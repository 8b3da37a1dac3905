// Package receive runs a worker's subscribers and their scripts, and measures that side of a run.
package receive

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/bench/internal/catchup"
	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/internal/control"
	"github.com/tickstorm/tickstorm/bench/internal/history"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// Feed is what subscribers know of the feed in advance.
type Feed struct {
	PublisherIDs []string
	Proves       bool // fixtures carry digests to check books against
	Originals    *history.Finder
}

// Subscribers is all of a worker's subscribers. One goroutine takes it through the steps of a run.
// Any other may call Counts and TakeSeconds.
type Subscribers struct {
	*common
	groups    []*group
	consumers []*consumer
	joining   atomic.Int64 // late subscribers that have yet to join
}

// common is what every consumer needs. Only the last two fields change once messages flow.
type common struct {
	plan       *plan.Plan
	control    *control.Control
	route      *plan.Route
	pullSide   *catchup.Queue
	originals  *history.Finder
	workspaces workspaces

	publisherIndex               map[uint64]int // by the hash of the id
	ordered, filtersInClient     bool
	ticksHaveAge, proves, paced  bool
	probeStripped, pathReencodes atomic.Bool
}

// group is this worker's part of one of the scenario's subscriber groups.
type group struct {
	*plan.Group
	consumers   []*consumer
	subscribers []*subscriber
	gapless     bool // its members see every message of each fixture that they see
	disconnects atomic.Int64

	describing   sync.Once
	firstCorrupt *results.Corruption
}

// rememberedMessages is about as far as subscribers drift apart when their sockets are full.
const rememberedMessages = 1 << 15

// New makes the subscribers that a plan deals to this worker, without connecting.
func New(p *plan.Plan, feed Feed, routes plan.Routes, c *control.Control) *Subscribers {
	s := &Subscribers{common: &common{
		plan: p, control: c, route: routes.Subscribe, originals: feed.Originals, publisherIndex: map[uint64]int{},
		ordered: routes.Ordered(), filtersInClient: routes.Subscribe.Describe().FiltersInClient,
		ticksHaveAge: p.Scenario.Pace() == scenarios.ByMatches, proves: feed.Proves, paced: p.Scenario.Pace() != scenarios.Unpaced,
	}}
	for index, id := range feed.PublisherIDs {
		s.publisherIndex[openbook.Hash(id)] = index
	}
	for index := range p.Groups {
		g := &group{Group: &p.Groups[index]}
		interestOf := audience.Interests(p.Scenario, index, feed.PublisherIDs)
		first := interestOf(0)
		g.gapless = first.WholeFixtures() && !g.Shared
		for _, member := range g.Members {
			if !g.Shared || member == 0 {
				added := newConsumer(s.common, g, len(s.consumers), interestOf(member), member < g.Books)
				g.consumers, s.consumers = append(g.consumers, added), append(s.consumers, added)
			}
			g.subscribers = append(g.subscribers, &subscriber{consumer: g.consumers[len(g.consumers)-1], member: member})
		}
		s.groups = append(s.groups, g)
	}
	connections, sharing := 0, 0
	for _, g := range s.groups {
		connections += len(g.subscribers)
	}
	for _, c := range s.consumers {
		if !c.needsHeaders {
			sharing++
		}
	}
	remembered := 1
	if sharing > 1 {
		remembered = rememberedMessages
	}
	for range min(connections, runtime.GOMAXPROCS(0)) {
		s.workspaces.all = append(s.workspaces.all, newWorkspace(p, c.Clock, remembered))
	}
	return s
}

// Connect connects and subscribes everyone who does not join late.
func (s *Subscribers) Connect(ctx context.Context) error {
	for _, g := range s.groups {
		if g.JoinsLate() {
			continue
		}
		err := control.ForEach(ctx, g.subscribers, func(each *subscriber, ctx context.Context) error {
			err := each.connect(ctx)
			if err == nil {
				s.control.Go(each.listen)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Disconnect ends every connection for good.
func (s *Subscribers) Disconnect() {
	for _, g := range s.groups {
		_ = control.ForEach(context.Background(), g.subscribers, func(each *subscriber, _ context.Context) error {
			each.disconnect(nil)
			return nil
		})
	}
}

// MissingProbes counts the probes that have yet to arrive, and says whether one came without its x_ members.
func (s *Subscribers) MissingProbes() (count int64, stripped bool) {
	for _, c := range s.consumers {
		if c.joined.Load() {
			count += int64(s.plan.Scenario.Publishers) - c.probes.Load()
		}
	}
	return count, s.probeStripped.Load()
}

// Shortfall is what the subscribers still lack of a tally, in all and at worst.
func (s *Subscribers) Shortfall(tally *audience.Tally) (total, worst int64) {
	for _, c := range s.consumers {
		lacking := c.lacking(tally)
		total, worst = total+lacking, max(worst, lacking)
	}
	return total, worst
}

// LongestTransit is the longest that a message has taken from a publisher to a subscriber.
func (s *Subscribers) LongestTransit() (longest time.Duration) {
	for _, w := range s.workspaces.all {
		w.mu.Lock()
		longest = max(longest, time.Duration(w.longestTransitNs))
		w.mu.Unlock()
	}
	return longest
}

// Start begins the groups' scripts, just before the window opens for the first message.
func (s *Subscribers) Start(pullSide catchup.Source) {
	s.pullSide = catchup.NewQueue(pullSide, s.plan.Limits.CatchUp)
	needsWatching := !s.ordered
	for _, g := range s.groups {
		needsWatching = needsWatching || g.Recover
		for _, event := range g.Reconnects {
			s.control.Go(func() { g.dropConnections(s.control, event) })
		}
		if !g.JoinsLate() {
			continue
		}
		s.joining.Add(int64(len(g.subscribers)))
		for _, each := range g.subscribers {
			s.control.Go(func() {
				joined := each.joinLate()
				if s.joining.Add(-1); joined {
					each.listen()
				}
			})
		}
	}
	if needsWatching {
		s.control.Go(s.watchForSilence)
	}
}

// watchForSilence starts a catch-up after a silence longer than the heartbeat, and ends the wait of
// messages that are held behind a gap.
func (s *Subscribers) watchForSilence() {
	const interval = 100 * time.Millisecond
	for clock.Sleep(s.control.Loading, interval) {
		nowNs := s.control.Clock.Now()
		for _, c := range s.consumers {
			// A heartbeat that is on time still arrives a little after the interval.
			silentNs := nowNs - max(c.heardNs.Load(), s.control.Window.ZeroNs()) - int64(interval)
			if c.group.Recover && c.joined.Load() && silentNs > int64(s.plan.Scenario.Heartbeat) {
				c.heardNs.Store(nowNs + int64(s.plan.Limits.CatchUp))
				s.control.Go(func() { c.catchUpWithAll(false) })
			}
			if !s.ordered {
				c.releaseOverdue(nowNs-int64(maxHeldWait), delivered)
			}
		}
	}
}

// AwaitJoiners waits for those who are still joining when the window ends.
func (s *Subscribers) AwaitJoiners(ctx context.Context) {
	s.awaitPullSide(ctx, &s.joining, results.StillJoining)
}

// Finish lets recovering subscribers ask for the tail that they still lack, as they would after a silence.
func (s *Subscribers) Finish(ctx context.Context, tally *audience.Tally) {
	// What a subscriber has refetched may still be on its way, and is then not lost.
	clock.AwaitZero(ctx, s.plan.Limits.Quiet/3, func() (onlyFetched int64) {
		for _, c := range s.consumers {
			onlyFetched += c.onlyFetched.Load()
		}
		return onlyFetched
	})
	var catchingUp atomic.Int64
	for _, c := range s.consumers {
		if c.group.Recover && c.lacking(tally) > 0 {
			catchingUp.Add(1)
			s.control.Go(func() {
				defer catchingUp.Add(-1)
				c.catchUpWithAll(true)
			})
		}
	}
	s.awaitPullSide(ctx, &catchingUp, results.StillCatchingUp)
}

// awaitPullSide records a fault if subscribers are still busy with the pull side when the time is up.
func (s *Subscribers) awaitPullSide(ctx context.Context, busy *atomic.Int64, kind results.FaultKind) {
	limit := s.plan.Limits.Drain
	if !clock.AwaitZero(ctx, limit, busy.Load) && !errors.Is(context.Cause(ctx), context.Canceled) && !s.control.Aborted() {
		s.control.Record(results.Fault{Kind: kind, WaitNs: int64(limit)})
	}
}

// Counts gives the deliveries so far. Expected and Lost are known only at the end.
func (s *Subscribers) Counts() results.Ledger { return s.workspaces.counts() }

// TakeSeconds hands over the endToEnd samples of the seconds before a given one. Latecomers start
// a second afresh, so one second may come in several parts.
func (s *Subscribers) TakeSeconds(before int, each func(second int, samples results.Histogram)) {
	for _, w := range s.workspaces.all {
		w.takeSeconds(before, each)
	}
}
