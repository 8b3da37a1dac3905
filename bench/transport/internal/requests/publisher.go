// Package requests holds what the transports over HTTP and gRPC share. Their publisher sends a
// request as soon as there is a message and a free sender, with whatever is waiting by then, so
// batches grow with the load and no timer holds one back.
package requests

import (
	"context"
	"sync"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// Limits says what a service takes.
type Limits struct {
	Requests int  // in flight at once
	Window   int  // messages waiting or in flight
	Messages int  // in one request
	Bytes    int  // of payload in one request; a larger message goes alone
	Ordered  bool // a key is in one request at a time
	OneKey   bool // an ordered request holds only one key
}

// Send makes one request, and returns once the service has acknowledged all of it.
type Send func(ctx context.Context, batch []transport.Message) error

// Publisher implements transport.Publisher over a Send.
type Publisher struct {
	limits  Limits
	window  *transport.Window
	send    Send
	stop    context.CancelFunc
	senders sync.WaitGroup
	release func()

	mu    sync.Mutex
	work  sync.Cond
	lines map[string]*line // by key, while it has messages waiting or in flight
	ready []*line          // those that a sender may take from, longest waiting first
}

// line holds the waiting messages of one key.
type line struct {
	key     string
	waiting []marked
}

type marked struct {
	transport.Message
	mark int64
}

// request is what one sender has in flight.
type request struct {
	messages []transport.Message
	marks    []int64
	held     []*line
}

// NewPublisher starts the senders. Close calls release once they have all ended.
func NewPublisher(limits Limits, meter transport.Meter, send Send, release func()) *Publisher {
	ctx, stop := context.WithCancel(context.Background())
	p := &Publisher{
		limits: limits, window: transport.NewWindow(limits.Window, meter), send: send,
		stop: stop, release: sync.OnceFunc(release), lines: map[string]*line{},
	}
	p.work.L = &p.mu
	for range limits.Requests {
		p.senders.Go(func() { p.runSender(ctx) })
	}
	return p
}

// Publish copies the batch and hands it to the senders.
func (p *Publisher) Publish(batch []transport.Message, mark int64) error {
	return p.window.Send(batch, func(part []transport.Message) error {
		p.enqueue(part, mark)
		return nil
	})
}

func (p *Publisher) enqueue(batch []transport.Message, mark int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, message := range batch {
		message.Payload = append([]byte(nil), message.Payload...)
		var key []byte
		if p.limits.Ordered {
			key = message.Key
		}
		l := p.lines[string(key)]
		if l == nil {
			l = &line{key: string(key)}
			p.lines[l.key] = l
			p.ready = append(p.ready, l)
		}
		l.waiting = append(l.waiting, marked{message, mark})
	}
	p.work.Signal()
}

func (p *Publisher) runSender(ctx context.Context) {
	var r request
	for p.next(ctx, &r) {
		if err := p.send(ctx, r.messages); err != nil {
			p.fail(err)
			return
		}
		for start, end := 0, 1; end <= len(r.marks); end++ {
			if end == len(r.marks) || r.marks[end] != r.marks[start] {
				p.window.Ack(r.marks[start], end-start)
				start = end
			}
		}
	}
}

// next frees the keys of the finished request, and waits to fill it again.
func (p *Publisher) next(ctx context.Context, r *request) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free(r)
	for len(p.ready) == 0 && ctx.Err() == nil {
		p.work.Wait()
	}
	if ctx.Err() != nil {
		return false
	}
	p.fill(r)
	if !p.limits.Ordered {
		p.free(r)
	}
	if len(p.ready) > 0 {
		p.work.Signal()
	}
	return true
}

func (p *Publisher) fill(r *request) {
	r.messages, r.marks = r.messages[:0], r.marks[:0]
	bytes := 0
	fits := func(m marked) bool {
		return len(r.messages) == 0 || len(r.messages) < p.limits.Messages && bytes+len(m.Payload) <= p.limits.Bytes
	}
	for len(p.ready) > 0 && fits(p.ready[0].waiting[0]) {
		l := p.ready[0]
		p.ready, r.held = p.ready[1:], append(r.held, l)
		for len(l.waiting) > 0 && fits(l.waiting[0]) {
			first := l.waiting[0]
			r.messages, r.marks = append(r.messages, first.Message), append(r.marks, first.mark)
			bytes += len(first.Payload)
			l.waiting = l.waiting[1:]
		}
		if p.limits.OneKey {
			return
		}
	}
}

func (p *Publisher) free(r *request) {
	for _, l := range r.held {
		if len(l.waiting) > 0 {
			p.ready = append(p.ready, l)
		} else {
			delete(p.lines, l.key)
		}
	}
	r.held = r.held[:0]
}

func (p *Publisher) fail(err error) {
	_ = p.window.Fail(err)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stop()
	p.work.Broadcast()
}

// Flush waits until every request has been answered.
func (p *Publisher) Flush(ctx context.Context) error {
	return p.window.Flush(ctx)
}

// Close abandons what has not been acknowledged.
func (p *Publisher) Close() error {
	p.fail(transport.ErrClosed)
	p.senders.Wait()
	p.release()
	return nil
}
