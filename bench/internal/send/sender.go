// Package send paces and publishes a worker's feeds, and measures that side of a run.
package send

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/bench/internal/control"
	"github.com/tickstorm/tickstorm/bench/internal/history"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/synth"
)

// Sender is all of a worker's publishers. One goroutine takes it through the steps of a run. Any
// other may call Disconnect, Tally, TallyOfSlots, Messages, Progress and TakeRecentLag.
type Sender struct {
	plan       *plan.Plan
	control    *control.Control
	route      *plan.Route
	pace       pace
	lanes      []*lane
	publishers []*publisher
	spareLag   *results.Recorder
}

// Log is given each of a publisher's batches before it is sent.
type Log interface {
	Append(batch []transport.Message)
}

// New deals the feeds to lanes, without connecting. Call Close when the run is over.
func New(p *plan.Plan, feeds *Feeds, route *plan.Route, c *control.Control) (*Sender, error) {
	s := &Sender{plan: p, control: c, route: route, pace: paceOf(p), spareLag: results.NewRecorder(control.SecondDigits)}
	for i, feed := range feeds.Own {
		if i < runtime.GOMAXPROCS(0) {
			timer, err := c.Clock.NewTimer()
			if err != nil {
				s.Close()
				return nil, err
			}
			s.lanes = append(s.lanes, newLane(p, c, timer))
		}
		l := s.lanes[i%len(s.lanes)]
		added := &publisher{Feed: feed, lane: l, route: route, control: c, limits: &p.Limits}
		s.publishers, l.publishers = append(s.publishers, added), append(l.publishers, added)
	}
	return s, nil
}

// Close frees the timers, once nothing is being paced.
func (s *Sender) Close() {
	for _, l := range s.lanes {
		l.timer.Close()
	}
}

// KeepLogs gives each publisher a log, before anything is sent.
func (s *Sender) KeepLogs(open func(publisherID string) Log) {
	for _, p := range s.publishers {
		p.log = open(p.Publisher())
	}
}

// KeepHistory makes the publishers keep their latest messages, before anything is sent. It returns them by index.
func (s *Sender) KeepHistory() map[int]*history.Publisher {
	kept := map[int]*history.Publisher{}
	for _, l := range s.lanes {
		ring := history.NewRing(s.plan.Limits.HistoryBytes / len(s.lanes))
		for _, p := range l.publishers {
			p.history = ring.NewPublisher()
			kept[p.Index] = p.history
		}
	}
	return kept
}

// Connect connects every publisher.
func (s *Sender) Connect(ctx context.Context) error {
	return control.ForEach(ctx, s.publishers, (*publisher).connect)
}

// Disconnect ends every connection for good, which frees a lane that is blocked on one.
func (s *Sender) Disconnect() {
	for _, p := range s.publishers {
		p.close()
	}
}

// Probe sends each publisher's probe.
func (s *Sender) Probe() {
	for _, p := range s.publishers {
		p.lane.probe(p)
	}
}

// HasPending reports whether any feed's next message belongs to a phase no later than the given one.
func (s *Sender) HasPending(through synth.Phase) bool {
	return slices.ContainsFunc(s.publishers, func(p *publisher) bool { return p.isPending(through) })
}

// SendRound sends up to a quota of the messages that are not on the clock, as far as the end of a phase.
func (s *Sender) SendRound(quota int, through synth.Phase) {
	for i := 0; i < len(s.publishers) && quota > 0; i++ {
		quota -= s.publishers[i].lane.sendOffClock(s.publishers[i], quota, through)
	}
}

// Flush waits for outstanding acknowledgements.
func (s *Sender) Flush(ctx context.Context) {
	for _, p := range s.publishers {
		p.flush(ctx)
	}
}

// SendLoad sends the messages that are on the clock, and ends the window. It reports whether any
// had to be left unsent, in which case the feeds cannot be closed with their digests.
func (s *Sender) SendLoad() (unsent bool) {
	c := s.control
	var pacing sync.WaitGroup
	for _, l := range s.lanes {
		pacing.Go(func() { l.run(s.pace, s.plan.Limits.Overrun) })
	}
	paced := make(chan struct{})
	go func() { pacing.Wait(); close(paced) }()

	// An endless feed that has nothing more to send is only pausing, and other workers may not be.
	var feedsEnded <-chan struct{}
	if !s.plan.Source.Endless() && s.plan.Worker.Count == 1 {
		feedsEnded = paced
	}
	select {
	case <-feedsEnded:
	case <-c.Loading.Done():
	case <-time.After(c.Clock.Until(c.Window.Span().EndNs)):
	}
	c.EndLoad()
	// A lane that is blocked cannot give up by itself.
	patience, before := s.plan.Limits.Overrun+time.Second, s.Progress()
	stuck := time.AfterFunc(patience, func() {
		if s.Progress() == before {
			c.Record(results.Fault{Kind: results.BrokerSilent, WaitNs: int64(patience)})
		}
		s.Disconnect()
	})
	<-paced
	unsent = !stuck.Stop()

	for _, l := range s.lanes {
		unsent = l.countUnsent(s.pace) || unsent
	}
	for _, p := range s.publishers {
		if err := p.Err(); err != nil {
			c.Record(results.Fault{Kind: results.FeedStopped, Detail: err.Error()})
			break
		}
	}
	return unsent
}

// Finish moves the feeds on to their closing messages.
func (s *Sender) Finish() {
	for _, p := range s.publishers {
		if p.Pending != nil {
			p.Feed.Finish()
		}
	}
}

// Abandon drops whatever the feeds still hold.
func (s *Sender) Abandon() {
	for _, p := range s.publishers {
		p.Pending = nil
	}
}

// Tally is a copy of what the publishers have numbered so far.
func (s *Sender) Tally() *audience.Tally {
	return s.tally(func(whole *audience.Tally) *audience.Tally { return whole })
}

// TallyOfSlots is Tally with only some of its slots.
func (s *Sender) TallyOfSlots(slots []int) *audience.Tally {
	return s.tally(func(whole *audience.Tally) *audience.Tally { return whole.Narrowed(slots) })
}

func (s *Sender) tally(part func(*audience.Tally) *audience.Tally) *audience.Tally {
	total := audience.NewTally(s.plan.Scenario)
	for _, l := range s.lanes {
		l.mu.Lock()
		total.Merge(part(&l.counter.Tally))
		l.mu.Unlock()
	}
	return &total
}

// Messages counts what has been sent so far.
func (s *Sender) Messages() (total results.Messages) {
	for _, l := range s.lanes {
		l.mu.Lock()
		total.Add(l.figures.messages)
		l.mu.Unlock()
	}
	return total
}

// Progress rises whenever a message is sent or acknowledged.
func (s *Sender) Progress() int64 {
	count := s.Messages().Published
	for _, l := range s.lanes {
		count += l.meter.acked.Load()
	}
	return count
}

// TakeRecentLag gives the samples of sendLag since the last call. One goroutine at a time may call it.
func (s *Sender) TakeRecentLag() (samples results.Histogram) {
	for _, l := range s.lanes {
		l.mu.Lock()
		s.spareLag, l.figures.recentLag = l.figures.recentLag, s.spareLag
		l.mu.Unlock()
		samples.Merge(s.spareLag.Histogram())
		s.spareLag.Reset()
	}
	return samples
}
