package control

import (
	"sync"

	"github.com/tickstorm/tickstorm/results"
)

// maxOutages bounds the list when a broker cuts a client off again and again. Later outages extend the last.
const maxOutages = 1000

// outageLog folds connections that are down at the same time into one outage.
type outageLog struct {
	mu      sync.Mutex
	outages []results.Outage // on the run's clock
	latest  map[outageKind]*ongoing
}

type outageKind struct {
	who      string
	scripted bool
}

type ongoing struct{ index, down int }

// BeginOutage notes that a connection is down, on purpose if there is no cause. Call end once the
// connection is restored, or has been given up.
func (c *Control) BeginOutage(who string, cause error) (end func(restored bool)) {
	l := &c.outages
	l.mu.Lock()
	defer l.mu.Unlock()
	kind := outageKind{who, cause == nil}
	current := l.latest[kind]
	if current == nil || current.down == 0 && len(l.outages) < maxOutages {
		outage := results.Outage{Who: who, FromNs: c.Clock.Now(), Scripted: kind.scripted}
		if cause != nil {
			outage.Cause = cause.Error()
		}
		current = &ongoing{index: len(l.outages)}
		l.outages, l.latest[kind] = append(l.outages, outage), current
	}
	current.down++
	l.outages[current.index].Connections++
	return func(restored bool) {
		l.mu.Lock()
		defer l.mu.Unlock()
		current.down--
		outage := &l.outages[current.index]
		outage.UntilNs, outage.Unended = c.Clock.Now(), outage.Unended || !restored
	}
}

// Outages lists the outages with their times counted from the start of the window.
func (c *Control) Outages() (outages []results.Outage) {
	startNs := c.Window.Span().StartNs
	c.outages.mu.Lock()
	defer c.outages.mu.Unlock()
	for _, outage := range c.outages.outages {
		outage.FromNs, outage.UntilNs = outage.FromNs-startNs, outage.UntilNs-startNs
		outages = append(outages, outage)
	}
	return outages
}
