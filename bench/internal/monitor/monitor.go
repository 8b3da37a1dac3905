// Package monitor looks in on a run from the side. It moves finished seconds to disk, reports
// progress and live metrics, and measures what the process uses of the machine.
package monitor

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/internal/control"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
)

const progressInterval = 250 * time.Millisecond

// Progress is a run's state so far.
type Progress struct {
	Step      string        // "connecting", "probing", "opening", "warming up", "measuring" or "draining"
	Listening string        // the address that the pull side is served at
	Elapsed   time.Duration // on the run's clock, which starts with the warm-up
	Total     time.Duration
	Messages  results.Messages // Expected, Lost and Unsent are known only at the end
	// EndToEnd and SendLag are the latest whole second's samples, in nanoseconds.
	EndToEnd, SendLag results.Histogram
}

// Sender is what a monitor reads of the publishers.
type Sender interface {
	Messages() results.Messages
	TakeRecentLag() results.Histogram
}

// Receiver is what a monitor reads of the subscribers.
type Receiver interface {
	Counts() results.Ledger
	TakeSeconds(before int, each func(second int, samples results.Histogram))
}

// Monitor watches one run.
type Monitor struct {
	scenario *scenarios.Scenario
	control  *control.Control
	sender   Sender
	receiver Receiver

	step   atomic.Value // string
	latest atomic.Pointer[Progress]

	seconds   spool
	collected int // seconds before this one have been taken from the receiver
	cpuCores  float64
}

// New makes a monitor that has not started.
func New(s *scenarios.Scenario, c *control.Control, sender Sender, receiver Receiver) *Monitor {
	m := &Monitor{scenario: s, control: c, sender: sender, receiver: receiver}
	m.latest.Store(&Progress{})
	return m
}

// SetStep names what the run is doing.
func (m *Monitor) SetStep(step string) { m.step.Store(step) }

// Start reports progress a few times a second, until the run is over. The report may be nil.
func (m *Monitor) Start(listening string, report func(Progress)) {
	m.control.Go(func() {
		progress := Progress{Listening: listening, Total: m.scenario.End()}
		for clock.Sleep(m.control.Running, progressInterval) {
			m.collect(&progress)
			m.count(&progress)
			if m.latest.Store(new(progress)); report != nil {
				report(progress)
			}
		}
	})
}

func (m *Monitor) collect(progress *Progress) {
	window, nowNs := m.control.Window.Span(), m.control.Clock.Now()
	if nowNs < window.StartNs || window.Second(nowNs) == m.collected {
		return
	}
	m.collected = window.Second(nowNs)
	progress.EndToEnd, progress.SendLag = results.Histogram{}, m.sender.TakeRecentLag()
	m.receiver.TakeSeconds(m.collected, func(second int, samples results.Histogram) {
		m.seconds.add(second, samples)
		progress.EndToEnd.Merge(samples)
	})
}

func (m *Monitor) count(progress *Progress) {
	progress.Step, _ = m.step.Load().(string)
	if m.control.Window.Opened() {
		progress.Elapsed = min(max(-m.control.Clock.Until(m.control.Window.ZeroNs()), 0), progress.Total)
	}
	progress.Messages = m.sender.Messages()
	progress.Messages.Ledger = m.receiver.Counts()
}

// WatchStalls looks for this process's own stalls, until the run is over.
func (m *Monitor) WatchStalls() error {
	c := m.control
	timer, err := c.Clock.NewTimer()
	if err == nil {
		c.Go(func() { c.Stalls.Watch(c.Running, timer) })
	}
	return err
}

// FollowWindow names the steps on the clock and measures the CPU time of the window, until it ends.
func (m *Monitor) FollowWindow() {
	c := m.control
	m.SetStep("warming up")
	if clock.Sleep(c.Loading, c.Clock.Until(c.Window.Span().StartNs)) {
		m.SetStep("measuring")
		before, beganNs := cpuTime(), c.Clock.Now()
		clock.Sleep(c.Loading, c.Clock.Until(c.Window.Span().EndNs))
		// A busy process wakes late, so the time is measured too.
		m.cpuCores = float64(cpuTime()-before) / float64(max(c.Clock.Now()-beganNs, int64(time.Millisecond)))
	}
}

// Report adds each second's latency and the process's costs to a result, once the run is over.
func (m *Monitor) Report(result *results.Result) {
	add := func(second int, samples results.Histogram) { clock.At(&result.Series, second).EndToEnd.Merge(samples) }
	m.receiver.TakeSeconds(math.MaxInt, add)
	if err := m.seconds.drain(add); err != nil {
		m.control.Record(results.Fault{Kind: results.SeriesLost, Detail: err.Error()})
	}
	result.Generator.Version, result.Generator.PeakRSSBytes = results.Version(), peakRSSBytes()
	result.Generator.CPUCores = m.cpuCores
	startNs, zeroNs := m.control.Window.Span().StartNs, m.control.Window.ZeroNs()
	for _, stall := range m.control.Stalls.Longest() {
		if stall.EndNs > zeroNs {
			result.Generator.Stalls = append(result.Generator.Stalls, results.Stall{FromNs: stall.StartNs - startNs, UntilNs: stall.EndNs - startNs})
		}
	}
}
