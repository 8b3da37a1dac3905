package send

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tickstorm/tickstorm/bench/internal/control"
	"github.com/tickstorm/tickstorm/bench/internal/history"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/synth"
)

// publisher is one feed and its connection.
type publisher struct {
	*Feed
	lane    *lane
	route   *plan.Route
	control *control.Control
	limits  *plan.Limits
	log     Log                // nil without a pull side
	history *history.Publisher // nil without subscribers

	probes     uint64        // guarded by the lane
	finishedAt atomic.Uint64 // the last sequence before the feed was told to finish
	nextDueNs  int64
	taken      int64 // messages on the clock so far, heartbeats aside

	mu     sync.Mutex
	conn   transport.Publisher // nil during an outage
	closed bool
}

// isPending reports whether the next message belongs to a phase no later than the given one.
func (p *publisher) isPending(through synth.Phase) bool {
	return p.Pending != nil && p.Pending.Phase <= through
}

func (p *publisher) connect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, p.limits.Connect)
	defer cancel()
	conn, err := p.route.Publisher(ctx, p.route.Client(p.Index, plan.PublisherRole), p.lane.meter)
	if err != nil {
		return fmt.Errorf("connecting publisher %s: %w", p.Publisher(), err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		_ = conn.Close()
	} else {
		p.conn = conn
	}
	return nil
}

func (p *publisher) connection() transport.Publisher {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.conn
}

func (p *publisher) isClosed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.closed
}

// publish reports whether the batch went out. While the connection is down the feed goes on
// without it, as the matches would.
func (p *publisher) publish(batch []transport.Message, handedNs int64) bool {
	conn := p.connection()
	if conn == nil {
		return false
	}
	err := conn.Publish(batch, handedNs)
	if err != nil {
		p.lost(conn, err)
	}
	return err == nil
}

// flush waits for outstanding acknowledgements, which is also when a late refusal shows.
func (p *publisher) flush(ctx context.Context) {
	conn := p.connection()
	if conn == nil {
		return
	}
	if err := conn.Flush(ctx); err != nil && ctx.Err() == nil {
		p.lost(conn, err)
	}
}

func (p *publisher) lost(conn transport.Publisher, cause error) {
	_ = conn.Close()
	p.mu.Lock()
	closed := p.closed
	p.conn = nil
	p.mu.Unlock()
	if closed {
		return
	}
	if cause = fmt.Errorf("publisher %s: %w", p.Publisher(), cause); !p.control.MayReconnect(cause) {
		return
	}
	endOutage := p.control.BeginOutage(results.Publishers, cause)
	p.control.Go(func() { endOutage(p.control.Reconnect(cause, p.limits.Outage, p.connect)) })
}

// close ends the connection for good, and frees a lane that is blocked on it.
func (p *publisher) close() {
	p.mu.Lock()
	conn := p.conn
	p.conn, p.closed = nil, true
	p.mu.Unlock()
	if conn != nil {
		_ = conn.Close()
	}
}

// dueOrder is a heap of publishers, soonest first.
type dueOrder []*publisher

func (o dueOrder) Len() int           { return len(o) }
func (o dueOrder) Less(i, j int) bool { return o[i].nextDueNs < o[j].nextDueNs }
func (o dueOrder) Swap(i, j int)      { o[i], o[j] = o[j], o[i] }
func (o *dueOrder) Push(p any)        { *o = append(*o, p.(*publisher)) }

func (o *dueOrder) Pop() any {
	last := (*o)[len(*o)-1]
	*o = (*o)[:len(*o)-1]
	return last
}
