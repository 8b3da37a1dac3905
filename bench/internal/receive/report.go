package receive

import (
	"runtime"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/results"
)

// Sent is what the publishers of every worker turned out to send.
type Sent struct {
	Tally *audience.Tally
	// Partial says that the tally lacks a worker.
	Partial bool
	// Unfinished says that some feed was left without its last digests.
	Unfinished bool
}

// Report adds the receiving side's figures to a result, once every connection has ended.
func (s *Subscribers) Report(result *results.Result, sent Sent) {
	window := s.control.Window.Span()
	for _, g := range s.groups {
		group := s.groupResult(g, sent, window)
		result.Groups = append(result.Groups, group)
		result.Messages.Ledger.Add(group.Messages)
		result.Book.Add(group.Book)
		if g.InHeadline {
			result.Latency.Merge(group.Latency)
			result.LessOwn.Merge(group.LessOwn)
		}
	}
	if s.plan.Scenario.SubscriberCount() == 0 {
		result.Book.Unchecked = results.NoSubscribers
	}
	var delivered, arrived, lastAppliedNs, busyNs int64
	for _, w := range s.workspaces.all {
		lastAppliedNs, busyNs = max(lastAppliedNs, w.lastAppliedNs), busyNs+w.busyNs
		for second, counts := range w.counts {
			delivered, arrived = delivered+counts.delivered, arrived+counts.arrived
			clock.At(&result.Series, second).Add(results.Second{Delivered: counts.delivered, Arrived: counts.arrived})
		}
	}
	// A delay that every message has is no backlog.
	result.Rate.Delivered = window.PerSecond(delivered, lastAppliedNs-max(result.Latency[results.EndToEnd].Min, 0))
	if sent.Unfinished { // the window was spent on a backlog, so few of its own messages were sent
		result.Rate.Delivered = max(result.Rate.Delivered, window.PerSecond(arrived, 0))
	}
	result.Generator.SubscriberShare = float64(busyNs) / float64(max(window.LengthNs(), 1)) / float64(runtime.GOMAXPROCS(0))
}

func (s *Subscribers) groupResult(g *group, sent Sent, window clock.Span) results.Group {
	group := results.Group{
		Name: g.Name, Subscribers: len(g.subscribers), Thresholds: g.Thresholds,
		Scripted: g.Scripted(), Recovers: g.Recover, Disconnects: g.disconnects.Load(), FirstCorrupt: g.firstCorrupt,
	}
	followedTooLate := false
	for _, c := range g.consumers {
		c.releaseOverdue(clock.Never, heldToTheEnd)
		messages := c.settle(sent)
		if messages.Lost < 0 {
			s.control.Record(results.Fault{Kind: results.SurplusDeliveries, Group: g.Name, Count: -messages.Lost})
		}
		followedTooLate = followedTooLate || c.streams.followedTooLate && messages.Lost > 0
		group.Messages.Add(messages)
		group.Book.Add(c.book)
		group.LostAfterStall += c.lostAfterStall(messages.Lost)
	}
	var lastHeardNs int64
	for _, each := range g.subscribers {
		group.BusiestShare = max(group.BusiestShare, float64(each.busy.totalNs)/float64(max(window.LengthNs(), 1)))
		lastHeardNs = max(lastHeardNs, each.busy.latest.EndNs)
	}
	if len(g.subscribers) > 0 {
		group.SilentNs = window.OverlapNs(lastHeardNs, window.EndNs)
	}
	if followedTooLate {
		s.control.Record(results.Fault{Kind: results.FollowedTooLate, Group: g.Name})
	}
	for _, w := range s.workspaces.all {
		figures := &w.groups[g.Index]
		group.Messages.Add(figures.messages)
		group.Latency.Merge(histograms(&figures.stages))
		group.LessOwn.Merge(histograms(&figures.lessOwn))
	}
	switch {
	case g.Shared:
		group.Book = results.Book{Unchecked: results.SharedSubscription}
	case !g.gapless:
		group.Book = results.Book{Unchecked: results.PartialFixtures}
	case !s.proves:
		group.Book = results.Book{Unchecked: results.NoDigests}
	case sent.Unfinished && !s.control.Aborted():
		group.Book = results.Book{Diverged: group.Book.Diverged, Unchecked: results.FeedUnfinished}
	}
	return group
}

// settle closes a consumer's account: what it should have had, and how its books ended.
func (c *consumer) settle(sent Sent) (messages results.Ledger) {
	if !c.joined.Load() {
		c.book = results.Book{}
		return messages
	}
	expected := sent.Tally.Expected(&c.interest)
	messages = c.ledger.Settle(expected.Messages - c.before.Messages)
	if sent.Partial && messages.Lost < 0 {
		messages.Expected, messages.Lost = messages.Expected-messages.Lost, 0
	}
	messages.Corrupt = max(min(c.suspects, messages.Lost-c.corrupt), 0)
	messages.Foreign = -messages.Corrupt
	if c.pathReencodes.Load() {
		messages.Corrupt, messages.Unverified = messages.Corrupt-c.uncompared, c.uncompared
	}
	// A snapshot stands in for messages without naming them, so it is judged by how far it reached.
	caughtUp := c.ledger.UsedSnapshot() && (c.lacking(sent.Tally) == 0 || c.ledger.HasConfirmed(sent.Tally.Sequences))
	if caughtUp && c.group.Recover {
		messages.Recovered = max(messages.Lost, 0)
	}
	if !c.keepsBook {
		return messages
	}
	for _, s := range c.streams.openFixtures() {
		// A fixture that ended before the snapshot was never in this book, and proves nothing.
		if s.Applied.Counter > 0 || !caughtUp {
			c.conclude(s, caughtUp)
		}
	}
	if c.book.Keepers = 1; !c.ledger.UsedSnapshot() {
		c.book.Damaged = max(c.book.Damaged, expected.Lasts-c.streams.ended)
	}
	return messages
}
