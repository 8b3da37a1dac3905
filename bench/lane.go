package bench

import (
	"container/heap"
	"sync"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/bench/internal/transport"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

const (
	// maxBatchBytes of payloads, with their topics and framing, make a write of about 64 KiB.
	maxBatchBytes = 55 << 10
	// unpacedBatchBytes is larger, since in a closed loop no message is waiting for its time.
	unpacedBatchBytes = 2 * maxBatchBytes
	// encodeSampling spreads the cost of reading the clock twice. It is odd so that it does not
	// fall in step with a fixture's sources.
	encodeSampling = 17
	// longestSleep is how soon a lane notices that the run was cut short.
	longestSleep = 20 * time.Millisecond
)

// lane paces some of the publishers on one goroutine. There is at most one a core.
type lane struct {
	run        *run
	publishers []*publisher
	sleep      func(time.Duration) // bypasses the runtime's timers, unless a test on a fake clock has set it
	ackMeter

	payloads     []byte
	batch        []transport.Message
	notes        []note
	untilSampled int

	mu      sync.Mutex // guards what other goroutines read: counter and figures
	counter *audience.Counter
	figures sendFigures
}

// note is what a lane remembers of a message between encoding and sending it.
type note struct {
	dueNs         int64
	start, sentAt int // offsets into payloads
	ticks         int
	heartbeat     bool
}

func newLane(r *run) *lane {
	return &lane{
		run: r, ackMeter: newAckMeter(r), counter: audience.NewCounter(r.scenario), figures: newSendFigures(),
		payloads: make([]byte, 0, unpacedBatchBytes+maxBatchBytes),
	}
}

// pace sends every live message at its due time, until the window ends or giveUpAfter later.
func (l *lane) pace(giveUpAfter time.Duration) {
	r := l.run
	unpaced := r.scenario.Pace() == scenarios.Unpaced
	zeroNs := r.window.zero.Load()
	waiting := make(dueOrder, 0, len(l.publishers))
	for _, p := range l.publishers {
		if p.isLive() {
			p.nextDueNs = zeroNs + int64(p.next.Due)
			waiting = append(waiting, p)
		}
	}
	heap.Init(&waiting)
	for len(waiting) > 0 {
		p, nowNs, window := waiting[0], r.clock.Now(), r.window.span()
		switch {
		case p.nextDueNs >= window.endNs, nowNs-window.endNs > int64(giveUpAfter), unpaced && nowNs >= window.endNs, r.aborted():
			return
		case p.nextDueNs > nowNs:
			l.figures.lag.caughtUp()
			l.sleep(min(time.Duration(p.nextDueNs-nowNs), longestSleep))
			continue
		case unpaced:
			l.encodeUnpaced(p, nowNs, window)
			l.send(p, window)
		default:
			l.sendDue(p, zeroNs, min(nowNs, window.endNs-1), window)
		}
		if p.isLive() {
			heap.Fix(&waiting, 0)
		} else {
			heap.Pop(&waiting)
		}
	}
}

func (p *publisher) isLive() bool { return p.next != nil && p.next.Phase == synth.Live }

// sendDue sends what is due by nowNs, up to one batch. It has to simulate one message further to
// know where that ends.
func (l *lane) sendDue(p *publisher, zeroNs, nowNs int64, window span) {
	l.mu.Lock()
	for p.isLive() && p.nextDueNs <= nowNs && len(l.payloads) < maxBatchBytes {
		l.encode(p, p.nextDueNs, window)
		if p.next = p.feed.Next(); p.next != nil {
			p.nextDueNs = zeroNs + int64(p.next.Due)
		}
	}
	l.seal(p)
	l.mu.Unlock()
	l.send(p, window)
}

// encodeUnpaced fills a batch. Messages are due when their encoding starts, as of the last
// reading of the clock.
func (l *lane) encodeUnpaced(p *publisher, nowNs int64, window span) {
	l.mu.Lock()
	for p.isLive() && len(l.payloads) < unpacedBatchBytes {
		if l.untilSampled == 0 {
			nowNs = l.run.clock.Now()
		}
		l.encode(p, nowNs, window)
		p.next = p.feed.Next()
	}
	p.nextDueNs = nowNs
	l.seal(p)
	l.mu.Unlock()
}

// sendOffClock sends up to a number of the messages before or after the live ones, and returns
// how many there were.
func (l *lane) sendOffClock(p *publisher, most int, belongs func(*synth.Message) bool) (sent int) {
	for sent < most && p.next != nil && belongs(p.next) {
		nowNs := l.run.clock.Now()
		l.mu.Lock()
		for ; sent < most && p.next != nil && belongs(p.next) && len(l.payloads) < maxBatchBytes; sent++ {
			l.encode(p, nowNs, span{})
			p.next = p.feed.Next()
		}
		l.seal(p)
		l.mu.Unlock()
		l.send(p, span{})
	}
	return sent
}

// encode adds a publisher's next message to the batch. It is tallied now, before it is sent, so
// that a subscriber who reads the tally after subscribing is sure of everything later.
func (l *lane) encode(p *publisher, dueNs int64, window span) {
	message, start := p.next, len(l.payloads)
	if l.untilSampled--; l.untilSampled >= 0 {
		l.payloads = p.feed.Append(l.payloads, dueNs)
	} else {
		l.untilSampled = encodeSampling - 1
		beganNs := l.run.clock.Now()
		l.payloads = p.feed.Append(l.payloads, dueNs)
		if tookNs := l.run.clock.Now() - beganNs; window.holds(dueNs) {
			l.figures.encode.Record(tookNs)
		}
	}
	heartbeat := message.Action == openbook.Heartbeat
	if message.Phase == synth.Live && !heartbeat {
		p.taken++
	}
	if message.Incident != "" && window.holds(dueNs) {
		l.figures.incidents[incident{window.second(dueNs), message.Incident}]++
	}
	l.counter.Count(message)
	l.notes = append(l.notes, note{dueNs, start, start + message.SentOffset, message.Ticks, heartbeat})
	l.batch = append(l.batch, transport.Message{Topic: message.Topic, Key: message.Key, Sequence: message.Sequence})
}

// seal points the batch at its payloads, which can no longer move, and hands it to the pull side.
func (l *lane) seal(p *publisher) {
	end := len(l.payloads)
	for i := len(l.notes) - 1; i >= 0; i-- {
		l.batch[i].Payload, end = l.payloads[l.notes[i].start:end], l.notes[i].start
	}
	l.counter.Sequences[p.index] = l.batch[len(l.batch)-1].Sequence
	if p.log != nil {
		p.log.Append(l.batch)
	}
}

// send stamps and publishes the batch, and only then spends time on recording it.
func (l *lane) send(p *publisher, window span) {
	handedNs := l.run.clock.Now()
	for i := range l.notes {
		openbook.PutSent(l.payloads[l.notes[i].sentAt:], handedNs-l.notes[i].dueNs)
	}
	sent := p.publish(l.batch, handedNs)
	doneNs := l.run.clock.Now()

	l.mu.Lock()
	l.figures.record(l.notes, l.batch, sent, handedNs, window)
	if window.endNs != 0 {
		l.figures.lag.account(l.notes[0].dueNs, doneNs, l.blockedNs.Swap(0))
	}
	l.mu.Unlock()
	l.payloads, l.batch, l.notes = l.payloads[:0], l.batch[:0], l.notes[:0]
}

// probe sends a publisher's sequence-0 heartbeat.
func (l *lane) probe(p *publisher) {
	nowNs := l.run.clock.Now()
	message, payload := p.feed.Probe(nowNs)
	l.payloads = append(l.payloads, payload...)
	l.notes = append(l.notes, note{dueNs: nowNs, sentAt: message.SentOffset, heartbeat: true})
	l.batch = append(l.batch, transport.Message{Topic: message.Topic, Key: message.Key, Payload: l.payloads})
	l.send(p, span{})
}
