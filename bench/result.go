package bench

import (
	"cmp"
	"encoding/json"
	"fmt"
	"runtime"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/usage"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
)

// result gathers the figures once every goroutine has stopped.
func (r *run) result(o outcome) *results.Result {
	window := r.window.span()
	result := r.describe(window)
	r.addSent(result, window)
	for _, g := range r.groups {
		group := r.groupResult(g, o, window)
		result.Groups = append(result.Groups, group)
		result.Messages.Ledger.Add(group.Messages)
		result.Book.Add(group.Book)
		if r.inHeadline(g) {
			result.Latency.Merge(group.Latency)
		}
	}
	if r.scenario.SubscriberCount() == 0 {
		result.Book.Unchecked = "there are no subscribers"
	}
	r.addReceived(result, window)
	r.addLoad(result, o, window)
	r.addOutages(result, window)
	result.Faults = r.faults
	result = results.Merge([]*results.Result{result}) // which sums and sorts the lanes' incidents
	if r.config.Worker == nil {
		result.Judge()
	}
	return result
}

func (r *run) describe(window span) *results.Result {
	s := r.scenario
	resolved, _ := json.Marshal(s) // a resolved scenario holds nothing that JSON cannot
	result := &results.Result{
		Format: results.Format, Name: s.Name, RunID: r.worker.RunID, Scenario: resolved, Machine: results.ThisMachine(),
		StartedAt: time.Unix(0, window.startNs).UTC(), WindowNs: window.lengthNs(), Target: r.publishRoute.Describe().Transport,
		Series: make([]results.Second, (window.lengthNs()+int64(time.Second)-1)/int64(time.Second)),
		Workload: results.Workload{
			Seed: s.Seed, Pace: string(s.Pace()), Speed: s.Speed, Fixtures: s.Fixtures, Sports: s.Sports, Sources: s.Sources,
			ConflateNs: int64(s.Conflate), Publishers: s.Publishers, Subscribers: s.SubscriberCount(), QoS: s.QoS,
			Codec: cmp.Or(string(r.config.Codec), "fragments"), Thresholds: s.Thresholds,
		},
	}
	if s.Pace() == scenarios.ByMatches {
		speed := s.SpeedProfile()
		if len(s.Stages) > 0 {
			result.Workload.Speed = (speed.AmountAt(s.End()) - speed.AmountAt(s.Warmup)) / s.Duration.Seconds()
		}
		if result.Workload.Speed > 0 {
			result.Workload.ConflateWallNs = int64(float64(s.Conflate) / result.Workload.Speed)
		}
	}
	if r.config.Replay != nil {
		result.Workload.Replay = r.config.Replay.Name
		if skipped := r.config.Replay.Skipped; skipped != nil {
			result.Workload.SkippedRecords = skipped()
		}
	}
	result.Target.Embedded = r.embedded
	if r.subscribeRoute != r.publishRoute {
		result.SubscribeTo = new(r.subscribeRoute.Describe().Transport)
	}
	return result
}

func (r *run) addSent(result *results.Result, window span) {
	var total sentSecond
	var lastHandedNs, lastDueNs int64
	for _, l := range r.lanes {
		f := &l.figures
		result.Messages.Add(f.messages)
		result.PayloadSizes.Merge(f.sizes.Histogram())
		result.Latency.Add(results.SendLag, f.sendLag.Histogram())
		result.Latency.Add(results.Encode, f.encode.Histogram())
		l.ackMu.Lock()
		result.Latency.Add(results.Ack, l.acks.Histogram())
		l.ackMu.Unlock()
		result.Generator.OwnLag.Merge(f.ownLag.Histogram())
		result.Generator.BehindNs += f.lag.behindNs
		result.Generator.BlockedNs += f.lag.blockedNs
		lastHandedNs, lastDueNs = max(lastHandedNs, f.lastHandedNs), max(lastDueNs, f.lastDueNs)
		for second, sent := range f.seconds {
			total.add(sent)
			at(&result.Series, second).Add(results.Second{Offered: sent.offered, Published: sent.published, PayloadBytes: sent.payloadBytes})
		}
		for key, count := range f.incidents {
			result.Incidents = append(result.Incidents, results.Marker{Second: key.second, Kind: key.kind, Count: count})
		}
	}
	if r.scenario.Pace() != scenarios.Unpaced {
		schedule := window
		// A replay's window lasts until all of it is sent, so falling behind would lower its target too.
		if r.config.Replay != nil && result.Messages.Unsent == 0 && lastHandedNs-lastDueNs > int64(onTime) {
			schedule.endNs = min(window.endNs, lastDueNs+int64(onTime))
		}
		result.Rate.Target = new(schedule.perSecond(total.offered, 0))
	}
	result.Rate.Achieved = window.perSecond(total.published, lastHandedNs)
	result.Rate.Ticks = window.perSecond(total.ticks, lastHandedNs)
	result.Rate.BytesPerSec = window.perSecond(total.payloadBytes, lastHandedNs)
}

func (r *run) addReceived(result *results.Result, window span) {
	var delivered, lastAppliedNs int64
	for _, d := range r.desks {
		lastAppliedNs = max(lastAppliedNs, d.lastAppliedNs)
		for second, counts := range d.counts {
			delivered += counts.delivered
			at(&result.Series, second).Add(results.Second{Delivered: counts.delivered, Arrived: counts.arrived})
		}
	}
	result.Rate.Delivered = window.perSecond(delivered, lastAppliedNs)
	err := r.observer.finish(r, func(second int, samples results.Histogram) { at(&result.Series, second).EndToEnd.Merge(samples) })
	if err != nil {
		r.fault(results.ByGenerator, fmt.Sprintf("The per-second histograms could not be kept (%v). Make room in the temporary folder.", err))
	}
}

func (r *run) addLoad(result *results.Result, o outcome, window span) {
	generator := &result.Generator
	generator.Version, generator.PeakRSSBytes = results.Version(), usage.PeakRSSBytes()
	if window.lengthNs() == 0 {
		return
	}
	generator.CPUCores = float64(o.cpu) / float64(window.lengthNs())
	var busyNs int64
	for _, c := range r.consumers {
		busyNs += c.busyNs
	}
	cores := float64(runtime.GOMAXPROCS(0))
	generator.SubscriberShare = float64(busyNs) / float64(window.lengthNs()) / cores
	// With many connections most of the work is in their reads, which only the process's CPU time shows.
	if len(r.consumers) > 0 && r.scenario.Pace() != scenarios.Unpaced && r.embedded != "in-process" {
		generator.SubscriberShare = max(generator.SubscriberShare, generator.CPUCores/cores)
	}
}

func (r *run) addOutages(result *results.Result, window span) {
	result.Outages = r.outages.since(window.startNs)
	for _, outage := range result.Outages {
		if outage.Who == PublisherRole && !r.aborted() {
			r.fault(results.ByBroker, fmt.Sprintf("The publishers were without the broker for %s (%s). Look in the broker's log for the cause.",
				time.Duration(outage.UntilNs-outage.FromNs).Round(time.Millisecond), outage.Cause))
			return
		}
	}
}

func (r *run) groupResult(g *group, o outcome, window span) results.Group {
	group := results.Group{
		Name: g.Name, Subscribers: len(g.subscribers), Thresholds: g.Thresholds,
		Scripted: g.scripted(), Recovers: g.Recover, Disconnects: g.disconnects.Load(),
	}
	outrun := false
	for _, c := range g.consumers {
		c.releaseOverdue(never)
		messages, book := c.settle(o)
		if messages.Lost < 0 {
			r.fault(results.ByGenerator, fmt.Sprintf("A subscriber of group %q received %d more messages than were meant for it. Check that nothing on the path replays old messages or ignores filters.", g.Name, -messages.Lost))
		}
		outrun = outrun || c.outrun && messages.Lost > 0
		group.Messages.Add(messages)
		group.Book.Add(book)
		group.BusiestShare = max(group.BusiestShare, float64(c.busyNs)/float64(max(window.lengthNs(), 1)))
	}
	if outrun {
		r.fault(results.ByGenerator, fmt.Sprintf("A follower in group %q fell a whole fixture behind and subscribed too late to the next, so its loss may not be the broker's. Use more fixtures, a lower speed or rate, or filters.", g.Name))
	}
	for _, d := range r.desks {
		figures := &d.groups[g.index]
		group.Messages.Add(figures.messages)
		for stage, recorder := range figures.stages {
			if recorder != nil {
				group.Latency.Add(receiveStageNames[stage], recorder.Histogram())
			}
		}
	}
	switch {
	case g.unchecked != "":
		group.Book = results.Book{Unchecked: g.unchecked}
	case !r.proves:
		group.Book = results.Book{Unchecked: "the recording has no independent state to compare with"}
	case o.open && !r.aborted():
		group.Book = results.Book{Diverged: group.Book.Diverged, Unchecked: "the feed was stopped before its last digests"}
	}
	return group
}

// settle closes a consumer's account: what it should have had, and how its books ended.
func (c *consumer) settle(o outcome) (messages results.Ledger, book results.Book) {
	if !c.present.Load() {
		return messages, book
	}
	expected := o.tally.Expected(&c.interest)
	messages.Expected = expected.Messages - c.before.Messages + c.probes.Load()
	messages.Lost = messages.Expected - c.delivered - c.probes.Load()
	if o.partial && messages.Lost < 0 {
		messages.Expected, messages.Lost = messages.Expected-messages.Lost, 0
	}
	// A snapshot stands in for messages without naming them, so it is judged by how far it reached.
	caughtUp := c.snapshot && c.hasEverything(o)
	if messages.Recovered = max(min(c.recovered, messages.Lost), 0); caughtUp && c.group.Recover {
		messages.Recovered = max(messages.Lost, 0)
	}
	if !c.keepsBook {
		return messages, book
	}
	for _, s := range c.liveFixtures() {
		// A fixture that ended before the snapshot was never in this book, and proves nothing.
		if s.applied > 0 || !caughtUp {
			c.retire(s, caughtUp)
		}
	}
	c.book.Keepers = 1
	if !c.snapshot {
		c.book.Damaged = max(c.book.Damaged, expected.Lasts-c.lasts)
	}
	return messages, c.book
}

func (c *consumer) hasEverything(o outcome) bool {
	if c.lacking(o.tally) == 0 {
		return true
	}
	for publisher, cursor := range c.cursors {
		if cursor.certain < o.tally.Sequences[publisher] {
			return false
		}
	}
	return true
}
