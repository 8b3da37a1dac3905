package send

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/control"
	"github.com/tickstorm/tickstorm/results"
)

// meter is the transport.Meter of a lane's connections.
type meter struct {
	control   *control.Control
	blockedNs atomic.Int64
	acked     atomic.Int64 // in the whole run

	mu                sync.Mutex
	acks, acksLessOwn *results.Recorder
}

func newMeter(c *control.Control) *meter {
	return &meter{control: c, acks: results.NewRecorder(control.RunDigits), acksLessOwn: results.NewRecorder(control.RunDigits)}
}

func (m *meter) Blocked(wait time.Duration) { m.blockedNs.Add(int64(wait)) }

func (m *meter) Acked(handedNs int64, count int) {
	m.acked.Add(int64(count))
	if !m.control.Window.Span().Holds(handedNs) {
		return
	}
	nowNs := m.control.Clock.Now()
	tookNs, ownNs := nowNs-handedNs, m.control.Stalls.AsOf(nowNs).DelayNs(handedNs, nowNs)
	m.mu.Lock()
	m.acks.RecordN(tookNs, int64(count))
	m.acksLessOwn.RecordN(tookNs-ownNs, int64(count))
	m.mu.Unlock()
}

func (m *meter) report(result *results.Result) {
	m.mu.Lock()
	defer m.mu.Unlock()
	result.Latency.Add(results.Ack, m.acks.Histogram())
	result.LessOwn.Add(results.Ack, m.acksLessOwn.Histogram())
}
