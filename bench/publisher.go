package bench

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/tickstorm/tickstorm/bench/internal/pull"
	"github.com/tickstorm/tickstorm/bench/internal/transport"
	"github.com/tickstorm/tickstorm/synth"
)

// publisher is one feed and its connection.
type publisher struct {
	index int
	lane  *lane
	feed  *synth.Feed
	log   *pull.Log // nil without a pull side

	next      *synth.Message // simulated and not yet encoded; nil when the feed is over
	nextDueNs int64
	taken     int64 // live messages so far, heartbeats aside

	mu   sync.Mutex
	conn transport.Publisher // nil during an outage
	shut bool
}

func (p *publisher) connect(ctx context.Context) error {
	r := p.lane.run
	ctx, cancel := context.WithTimeout(ctx, r.limits.connect)
	defer cancel()
	conn, err := r.publishRoute.Publisher(ctx, r.publishRoute.client(p.index, PublisherRole), p.lane)
	if err != nil {
		return fmt.Errorf("connecting publisher %s: %w", p.feed.Publisher(), err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shut {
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
	shut := p.shut
	p.conn = nil
	p.mu.Unlock()
	if shut {
		return
	}
	r := p.lane.run
	cause = fmt.Errorf("publisher %s: %w", p.feed.Publisher(), cause)
	if errors.Is(cause, transport.ErrRefused) || !r.started() {
		r.abort(cause)
		return
	}
	restored := r.outages.begin(PublisherRole, cause)
	r.background.Go(func() {
		defer restored()
		r.reconnect(cause, p.connect)
	})
}

// close ends the connection for good, and frees a lane that is blocked on it.
func (p *publisher) close() {
	p.mu.Lock()
	conn := p.conn
	p.conn, p.shut = nil, true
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
