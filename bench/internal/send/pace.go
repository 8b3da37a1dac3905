package send

import (
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/scenarios"
)

// pace decides when a publisher's messages are due.
type pace interface {
	// fill encodes one batch of what is due by now, and sets the publisher's nextDueNs.
	fill(l *lane, p *publisher, nowNs int64, window clock.Span)
	// countUnsent counts the messages that came due in the window and were never reached, and
	// reports whether there were any.
	countUnsent(l *lane, p *publisher, window clock.Span) bool
	// tolerance is how late a batch may finish before the lane counts as behind.
	tolerance() time.Duration
	// targetRate is nil if there is none.
	targetRate(offered int64, window clock.Span) *float64
}

func paceOf(p *plan.Plan) pace {
	switch s := p.Scenario; {
	case s.Pace() == scenarios.Unpaced:
		return unpaced{}
	case s.Pace() == scenarios.ByRate && p.Source.Endless():
		return evenRate{rate: s.RateProfile(), publishers: float64(s.Publishers)}
	}
	return scheduled{endless: p.Source.Endless()}
}

// scheduled sends each message at the due time that its feed gives it.
type scheduled struct{ endless bool }

// fill has to simulate one message further to know where the batch ends.
func (scheduled) fill(l *lane, p *publisher, nowNs int64, window clock.Span) {
	zeroNs, untilNs := l.control.Window.ZeroNs(), min(nowNs, window.EndNs-1)
	for p.InPlay() && p.nextDueNs <= untilNs && len(l.payloads) < maxBatchBytes {
		if l.encode(p, p.nextDueNs, window); p.Pending != nil {
			p.nextDueNs = zeroNs + int64(p.Pending.Due)
		}
	}
}

func (s scheduled) countUnsent(l *lane, p *publisher, window clock.Span) bool {
	// If even simulating is too slow, the rest of an endless feed is reckoned at the mean rate so far.
	if reached := l.countUnsentBySimulating(p, window); reached > 0 && s.endless {
		perNs := float64(p.taken) / float64(reached)
		l.countUnsentBySchedule(p, window, func(at time.Duration) float64 { return perNs * float64(at) })
	}
	return true
}

// tolerance keeps the ordinary work of a lane that is on time out of the account.
func (scheduled) tolerance() time.Duration { return 5 * time.Millisecond }

func (scheduled) targetRate(offered int64, window clock.Span) *float64 {
	return new(window.PerSecond(offered, 0))
}

// evenRate is scheduled, for a feed whose due times are known without simulating it.
type evenRate struct {
	scheduled
	rate       scenarios.Profile
	publishers float64
}

func (e evenRate) countUnsent(l *lane, p *publisher, window clock.Span) bool {
	l.countUnsentBySchedule(p, window, func(at time.Duration) float64 { return (e.rate.AmountAt(at) - float64(p.Index)) / e.publishers })
	return true
}

// unpaced sends as fast as the broker takes messages. Each is due when its encoding starts, as of
// the last reading of the clock.
type unpaced struct{}

func (unpaced) fill(l *lane, p *publisher, nowNs int64, window clock.Span) {
	for p.InPlay() && len(l.payloads) < unpacedBatchBytes && nowNs < window.EndNs {
		l.encode(p, nowNs, window)
		if l.untilSampled == 0 {
			nowNs = l.control.Clock.Now()
		}
	}
	p.nextDueNs = nowNs
}

func (unpaced) countUnsent(*lane, *publisher, clock.Span) bool { return false }

func (unpaced) tolerance() time.Duration { return 0 }

func (unpaced) targetRate(int64, clock.Span) *float64 { return nil }
