package send

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// replicaPoll is how often a replica that has caught up looks for more.
const replicaPoll = 5 * time.Millisecond

// replica fills a publisher's log by simulating its feed a second time, which gives the same
// messages apart from their times. A fast publisher then pays nothing for a log that nobody reads.
type replica struct {
	*Sender
	publisher *publisher
	log       Log
	feed      *Feed // nil until the log is first needed
	logged    atomic.Uint64
}

// KeepLogsOnDemand is KeepLogs for a simulated feed, with the logs left empty until they are needed.
// The function that it returns says that they are, and waits for them to hold what has been sent.
func (s *Sender) KeepLogsOnDemand(open func(publisherID string) Log) (demand func(context.Context)) {
	var replicas []*replica
	for _, p := range s.publishers {
		replicas = append(replicas, &replica{Sender: s, publisher: p, log: open(p.Publisher())})
	}
	demanded := make(chan struct{})
	start := sync.OnceFunc(func() { close(demanded) })
	s.control.Go(func() {
		select {
		case <-demanded:
		case <-s.control.Running.Done():
		}
		for s.control.Running.Err() == nil {
			behind := false
			for _, r := range replicas {
				behind = r.follow() || behind
			}
			if !behind {
				clock.Sleep(s.control.Running, replicaPoll)
			}
		}
	})
	return func(ctx context.Context) {
		start()
		for _, r := range replicas {
			for sent, _ := r.sent(); r.logged.Load() < sent && s.control.Running.Err() == nil; {
				if !clock.Sleep(ctx, replicaPoll) {
					return
				}
			}
		}
	}
}

// sent gives the newest sequence that has been sent and the number of probes, once those are over.
func (r *replica) sent() (newest, probes uint64) {
	p := r.publisher
	p.lane.mu.Lock()
	defer p.lane.mu.Unlock()
	if newest = p.lane.counter.Sequences[p.Index]; newest <= p.options.SequenceBase+p.probes {
		return 0, 0
	}
	return newest, p.probes
}

// follow logs up to one batch, and reports whether it found any to log.
func (r *replica) follow() bool {
	newest, probes := r.sent()
	if newest <= r.logged.Load() {
		return false
	}
	if r.feed == nil {
		options := r.publisher.options
		options.SequenceBase += probes
		r.feed, _ = openFeed(r.plan, r.publisher.Index, options) // the same feed has been opened before
	}
	var batch []transport.Message
	for sizeBytes := 0; sizeBytes < maxBatchBytes && r.feed.Pending != nil && r.feed.Pending.Sequence <= newest; r.feed.Advance() {
		m, dueNs := r.feed.Pending, r.control.Clock.Now()
		if m.Phase == synth.Live && m.Due > 0 {
			dueNs = r.control.Window.ZeroNs() + int64(m.Due)
		}
		payload := openbook.AppendSeal(r.feed.Append(nil, dueNs))
		openbook.PutSeal(m.Topic, payload, 0)
		batch, sizeBytes = append(batch, transport.Message{Topic: m.Topic, Key: m.Key, Sequence: m.Sequence, Payload: payload}), sizeBytes+len(payload)
		if m.Sequence == r.publisher.finishedAt.Load() {
			r.feed.Finish()
		}
	}
	if r.log.Append(batch); len(batch) == 0 {
		r.logged.Store(math.MaxUint64) // the feed is over
	} else {
		r.logged.Store(batch[len(batch)-1].Sequence)
	}
	return true
}
