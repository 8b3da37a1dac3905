package send

import (
	"container/heap"
	"sync"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/internal/control"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/bench/transport"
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
	// longestBunching bounds the lag that a lane adds to save CPU time.
	longestBunching = 250 * time.Microsecond
)

// lane paces some of the publishers on one goroutine. There is at most one a core.
type lane struct {
	control    *control.Control
	timer      clock.Timer
	meter      *meter
	publishers []*publisher

	payloads     []byte
	batch        []transport.Message
	encoded      []encoded
	untilSampled int
	handedNs     int64 // when the batch was closed
	pushBack     pushBack
	disconnected bool          // for good, so what is left is unsent and no subscriber expects it
	wakesLate    time.Duration // a moving mean

	mu      sync.Mutex // guards what other goroutines read: counter and figures
	counter *audience.Counter
	figures figures
}

// encoded is what a lane remembers of a message between encoding and sending it.
type encoded struct {
	dueNs, waitNs int64 // waitNs is the part of its lag that is the broker's push-back
	start, sentAt int   // offsets into payloads
	ticks         int
	heartbeat     bool
}

func newLane(p *plan.Plan, c *control.Control, timer clock.Timer) *lane {
	return &lane{
		control: c, timer: timer, meter: newMeter(c), counter: audience.NewCounter(p.Scenario), figures: newFigures(),
		payloads: make([]byte, 0, unpacedBatchBytes+maxBatchBytes),
	}
}

// run sends every message at its due time, until the window ends or giveUpAfter later.
func (l *lane) run(pace pace, giveUpAfter time.Duration) {
	c := l.control
	l.figures.lag.toleranceNs = int64(pace.tolerance())
	l.pushBack = pushBack{sinceNs: c.Window.ZeroNs()}
	waiting := make(dueOrder, 0, len(l.publishers))
	for _, p := range l.publishers {
		if p.InPlay() {
			p.nextDueNs = c.Window.ZeroNs() + int64(p.Pending.Due)
			waiting = append(waiting, p)
		}
	}
	heap.Init(&waiting)
	for len(waiting) > 0 {
		p, nowNs, window := waiting[0], c.Clock.Now(), c.Window.Span()
		switch {
		case p.nextDueNs >= window.EndNs, c.Aborted(), l.disconnected:
			return
		case nowNs-window.EndNs > int64(giveUpAfter):
			l.figures.lag.account(p.nextDueNs, nowNs, 0)
			return
		case p.nextDueNs > nowNs:
			l.pushBack.sinceNs = p.nextDueNs
			l.sleep(nowNs, time.Duration(p.nextDueNs-nowNs))
			continue
		}
		l.mu.Lock()
		pace.fill(l, p, nowNs, window)
		l.closeBatch(p)
		l.mu.Unlock()
		if l.send(p, window); p.InPlay() {
			heap.Fix(&waiting, 0)
		} else {
			heap.Pop(&waiting)
		}
	}
}

// sleep waits for the next message. On a busy core, where it wakes late anyway, it sleeps at least
// that long: a timer and a write for each message would take a third of the core from the subscribers.
func (l *lane) sleep(nowNs int64, wait time.Duration) {
	const weight, longestCounted, busyFrom = 64, time.Millisecond, 30 * time.Microsecond
	if wait = min(wait, longestSleep); l.wakesLate < busyFrom {
		l.timer.Sleep(wait)
	} else {
		wait = max(wait, min(l.wakesLate, longestBunching))
		clock.SleepOnBusyCore(l.timer, wait)
	}
	late := time.Duration(l.control.Clock.Now()-nowNs) - wait
	l.wakesLate += (min(late, longestCounted) - l.wakesLate) / weight
}

// sendOffClock sends up to a number of messages at once, as far as the end of a phase, and returns
// how many there were.
func (l *lane) sendOffClock(p *publisher, most int, through synth.Phase) (sent int) {
	for sent < most && p.isPending(through) {
		nowNs := l.control.Clock.Now()
		l.mu.Lock()
		for ; sent < most && p.isPending(through) && len(l.payloads) < maxBatchBytes; sent++ {
			l.encode(p, nowNs, clock.Span{})
		}
		l.closeBatch(p)
		l.mu.Unlock()
		l.send(p, clock.Span{})
	}
	return sent
}

// encode adds a publisher's pending message to the batch, and simulates the next. The message is
// tallied before it is sent, so that a subscriber who reads the tally after subscribing is sure of
// everything later.
func (l *lane) encode(p *publisher, dueNs int64, window clock.Span) {
	message, start := p.Pending, len(l.payloads)
	if l.untilSampled--; l.untilSampled >= 0 {
		l.payloads = p.Append(l.payloads, dueNs)
	} else {
		l.untilSampled = encodeSampling - 1
		beganNs := l.control.Clock.Now()
		l.payloads = p.Append(l.payloads, dueNs)
		if tookNs := l.control.Clock.Now() - beganNs; window.Holds(dueNs) {
			l.figures.encode.Record(tookNs)
		}
	}
	l.payloads = openbook.AppendSeal(l.payloads)
	if message.Phase == synth.Live && message.Action != openbook.Heartbeat {
		p.taken++
	}
	if message.Incident != "" && window.Holds(dueNs) {
		l.figures.incidents[incident{window.Second(dueNs), message.Incident}]++
	}
	l.counter.Count(message)
	l.add(message, dueNs, start)
	p.Advance()
}

// add lists a message whose payload begins at start. It fills the entries in place, since copying
// a struct that was only just written stalls the processor.
func (l *lane) add(message *synth.Message, dueNs int64, start int) {
	l.encoded, l.batch = append(l.encoded, encoded{}), append(l.batch, transport.Message{})
	e, m := &l.encoded[len(l.encoded)-1], &l.batch[len(l.batch)-1]
	e.dueNs, e.start, e.sentAt, e.ticks, e.heartbeat = dueNs, start, start+message.SentOffset, message.Ticks, message.Action == openbook.Heartbeat
	m.Topic, m.Key, m.Sequence = message.Topic, message.Key, message.Sequence
}

// closeBatch stamps and seals the payloads, which can no longer move, and keeps copies of them.
func (l *lane) closeBatch(p *publisher) {
	if len(l.batch) == 0 {
		return
	}
	l.handedNs = l.control.Clock.Now()
	for i := range l.encoded {
		e, end := &l.encoded[i], len(l.payloads)
		if i+1 < len(l.encoded) {
			end = l.encoded[i+1].start
		}
		l.batch[i].Payload, e.waitNs = l.payloads[e.start:end], l.pushBack.waitNs(e.dueNs, l.handedNs)
		openbook.PutSent(l.payloads[e.sentAt:], l.handedNs-e.dueNs)
		openbook.PutSeal(l.batch[i].Topic, l.batch[i].Payload, e.waitNs)
	}
	l.counter.Sequences[p.Index] = l.batch[len(l.batch)-1].Sequence
	if p.history != nil {
		p.history.Add(l.batch, l.payloads)
	}
	if p.log != nil {
		p.log.Append(l.batch)
	}
}

// send publishes the batch, and only then spends time on recording it.
func (l *lane) send(p *publisher, window clock.Span) {
	if len(l.batch) == 0 {
		return
	}
	sent := p.publish(l.batch, l.handedNs)
	l.disconnected = !sent && p.isClosed()
	doneNs, blockedNs := l.control.Clock.Now(), l.meter.blockedNs.Swap(0)
	if blockedNs > 0 {
		// A lane that was frozen for most of its wait cannot hold that time against the broker.
		stalls, tookNs := l.control.Stalls.AsOf(doneNs), doneNs-l.handedNs
		if stalledNs := stalls.OverlapNs(l.handedNs, doneNs); 2*stalledNs > tookNs {
			tookNs -= stalledNs
		}
		blockedNs = max(min(blockedNs, tookNs), 0)
		l.pushBack.add(l.encoded[0].dueNs, doneNs, blockedNs, stalls)
	}
	l.mu.Lock()
	l.figures.record(l.encoded, l.batch, sent, l.handedNs, window)
	if window.EndNs != 0 {
		l.figures.lag.account(l.encoded[0].dueNs, doneNs, blockedNs)
	}
	l.mu.Unlock()
	l.payloads, l.batch, l.encoded = l.payloads[:0], l.batch[:0], l.encoded[:0]
}

// probe sends a publisher's probe.
func (l *lane) probe(p *publisher) {
	nowNs := l.control.Clock.Now()
	message, payload := p.Probe(nowNs)
	l.payloads = openbook.AppendSeal(append(l.payloads, payload...))
	l.add(&message, nowNs, 0)
	l.mu.Lock()
	p.probes++
	l.closeBatch(p)
	l.mu.Unlock()
	l.send(p, clock.Span{})
}
