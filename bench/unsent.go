package bench

import (
	"math"
	"time"

	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// unsentBudget bounds the simulating that a lane does only to count what it never sent.
const unsentBudget = 2 * time.Second

// writeOff counts the messages that came due and were never reached, and reports whether there
// were any. Those feeds cannot be closed with a digest.
func (l *lane) writeOff() (unsent bool) {
	r := l.run
	window := r.window.span()
	if r.scenario.Pace() == scenarios.Unpaced {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range l.publishers {
		if !p.isLive() || p.nextDueNs >= window.endNs {
			continue
		}
		unsent = true
		if r.scenario.Pace() == scenarios.ByRate && r.config.Replay == nil {
			rate, publishers := r.scenario.RateProfile(), float64(r.scenario.Publishers)
			l.writeOffBySchedule(p, window, func(at time.Duration) float64 { return (rate.AmountAt(at) - float64(p.index)) / publishers })
		} else {
			l.writeOffBySimulating(p, window)
		}
		p.next = nil
	}
	return unsent
}

// writeOffBySchedule takes the number of a publisher's messages due before each run time.
func (l *lane) writeOffBySchedule(p *publisher, window span, dueBefore func(time.Duration) float64) {
	zeroNs := l.run.window.zero.Load()
	for second, untilNs := -1, int64(0); untilNs < window.endNs; second++ {
		untilNs = min(window.startNs+int64(second+1)*int64(time.Second), window.endNs)
		missed := max(int64(math.Ceil(dueBefore(time.Duration(untilNs-zeroNs))))-p.taken, 0)
		p.taken += missed
		l.figures.messages.Unsent += missed
		if second >= 0 {
			at(&l.figures.seconds, second).offered += missed
		}
	}
}

// writeOffBySimulating plays the feed out. If even that is too slow, the rest is reckoned at the
// mean rate so far.
func (l *lane) writeOffBySimulating(p *publisher, window span) {
	zeroNs := l.run.window.zero.Load()
	deadline := time.Now().Add(unsentBudget / time.Duration(len(l.publishers)))
	for ; p.isLive() && zeroNs+int64(p.next.Due) < window.endNs; p.next = p.feed.Next() {
		if p.next.Action == openbook.Heartbeat {
			continue
		}
		if p.taken%1024 == 1023 && time.Now().After(deadline) {
			if reached := p.next.Due; reached > 0 && l.run.config.Replay == nil {
				perNs := float64(p.taken) / float64(reached)
				l.writeOffBySchedule(p, window, func(at time.Duration) float64 { return perNs * float64(at) })
			}
			return
		}
		p.taken++
		l.figures.messages.Unsent++
		if dueNs := zeroNs + int64(p.next.Due); window.holds(dueNs) {
			at(&l.figures.seconds, window.second(dueNs)).offered++
		}
	}
}
