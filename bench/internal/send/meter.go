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

	mu   sync.Mutex
	acks *results.Recorder
}

func newMeter(c *control.Control) *meter {
	return &meter{control: c, acks: results.NewRecorder(control.RunDigits)}
}

func (m *meter) Blocked(wait time.Duration) { m.blockedNs.Add(int64(wait)) }

func (m *meter) Acked(handedNs int64, count int) {
	m.acked.Add(int64(count))
	if !m.control.Window.Span().Holds(handedNs) {
		return
	}
	tookNs := m.control.Clock.Now() - handedNs
	m.mu.Lock()
	m.acks.RecordN(tookNs, int64(count))
	m.mu.Unlock()
}

func (m *meter) histogram() results.Histogram {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.acks.Histogram()
}
