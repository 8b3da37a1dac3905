package watch

import (
	"context"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/clock"
)

const (
	// longStall spoils a watch by itself, and can make a broker send a message again.
	longStall = time.Second
	// losingStall is enough for a busy feed to fill the queue that a broker keeps for a subscriber.
	losingStall = 100 * time.Millisecond
	// stallWake is how long a broker may go on dropping messages once the watch reads again.
	stallWake = time.Second
	// maxLag bounds how far back a stall is looked for, since a feed's dates may be wrong.
	maxLag = time.Minute
)

// stallRecord says when the watch's own process could not run.
type stallRecord interface {
	// during is how much of an interval it was stalled for.
	during(from, until time.Time) time.Duration
	// longest is the longest stall that has been recorded. It has no length if there was none.
	longest() (from, until time.Time)
}

// processStalls is the stallRecord of this process.
type processStalls struct {
	clock  *clock.Clock
	stalls *clock.Stalls
	base   time.Time
	baseNs int64 // base, on the clock
}

// watchStalls records stalls until stop is called.
func watchStalls() (record *processStalls, stop func(), err error) {
	c := clock.New()
	timer, err := c.NewTimer()
	if err != nil {
		return nil, nil, err
	}
	record = &processStalls{clock: c, stalls: clock.NewStalls(c), base: time.Now(), baseNs: c.Now()}
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		record.stalls.Watch(ctx, timer)
	}()
	return record, func() { cancel(); <-stopped }, nil
}

func (s *processStalls) during(from, until time.Time) time.Duration {
	onClock := func(t time.Time) int64 { return s.baseNs + int64(t.Sub(s.base)) }
	return time.Duration(s.stalls.AsOf(s.clock.Now()).OverlapNs(onClock(from), onClock(until)))
}

func (s *processStalls) longest() (from, until time.Time) {
	spans := s.stalls.Longest()
	if len(spans) == 0 {
		return from, until
	}
	return s.base.Add(time.Duration(spans[0].StartNs - s.baseNs)), s.base.Add(time.Duration(spans[0].EndNs - s.baseNs))
}

// countStalls adds up the stalls as the watch goes, because the record forgets old ones.
func (a *auditor) countStalls(until time.Time) {
	a.report.Stalls.TotalNs += int64(a.stalls.during(a.stallsCounted, until))
	a.stallsCounted = until
}

// mayHaveLost reports whether a stall could have cost the messages that were on their way in an interval.
// The brief stalls of a healthy machine add up, so a longer interval needs more of them.
func (a *auditor) mayHaveLost(from, until time.Time) bool {
	return a.stalls.during(from.Add(-stallWake), until) >= losingStall+until.Sub(from)/50
}

// mayHaveResent reports whether a stall could have kept a message unacknowledged until it was sent again.
func (a *auditor) mayHaveResent(sent, at time.Time) bool {
	return a.stalls.during(sent, at) >= longStall+at.Sub(sent)/50
}

// spoil reports whether the audit describes the watch as much as the feed.
func (s Stalls) spoil(windowNs int64) bool {
	return s.Excused > 0 || s.LongestNs >= int64(longStall) || s.TotalNs >= int64(losingStall) && s.TotalNs > windowNs/2
}
