package send

import (
	"math"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// unsentBudget bounds the simulating that a lane does only to count what it never sent.
const unsentBudget = 2 * time.Second

// countUnsent counts the messages that came due and were never reached, and reports whether there
// were any.
func (l *lane) countUnsent(pace pace) (unsent bool) {
	window := l.control.Window.Span()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range l.publishers {
		if p.InPlay() && p.nextDueNs < window.EndNs && pace.countUnsent(l, p, window) {
			unsent, p.Pending = true, nil
		}
	}
	return unsent
}

// countUnsentBySchedule takes the number of a publisher's messages due before each run time.
func (l *lane) countUnsentBySchedule(p *publisher, window clock.Span, dueBefore func(time.Duration) float64) {
	zeroNs := l.control.Window.ZeroNs()
	for second, untilNs := -1, int64(0); untilNs < window.EndNs; second++ {
		untilNs = min(window.StartNs+int64(second+1)*int64(time.Second), window.EndNs)
		missed := max(int64(math.Ceil(dueBefore(time.Duration(untilNs-zeroNs))))-p.taken, 0)
		p.taken += missed
		l.figures.messages.Unsent += missed
		if second >= 0 {
			clock.At(&l.figures.seconds, second).offered += missed
		}
	}
}

// countUnsentBySimulating plays the feed out. If its budget runs out first, it returns the run
// time that it reached.
func (l *lane) countUnsentBySimulating(p *publisher, window clock.Span) (reached time.Duration) {
	zeroNs := l.control.Window.ZeroNs()
	deadline := time.Now().Add(unsentBudget / time.Duration(len(l.publishers)))
	for ; p.InPlay() && zeroNs+int64(p.Pending.Due) < window.EndNs; p.Advance() {
		if p.Pending.Action == openbook.Heartbeat {
			continue
		}
		if p.taken%1024 == 1023 && time.Now().After(deadline) {
			return p.Pending.Due
		}
		p.taken++
		l.figures.messages.Unsent++
		if dueNs := zeroNs + int64(p.Pending.Due); window.Holds(dueNs) {
			clock.At(&l.figures.seconds, window.Second(dueNs)).offered++
		}
	}
	return 0
}
