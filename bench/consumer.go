package bench

import (
	"sync"
	"sync/atomic"

	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/bench/internal/ledger"
	"github.com/tickstorm/tickstorm/bench/internal/transport"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// consumer is one subscriber in the ledger: it counts, applies and times what arrives.
type consumer struct {
	run       *run
	group     *group
	seat      int // the desk that it tries first
	keepsBook bool

	// For the goroutines that wait on it.
	accounted atomic.Int64 // delivered or recovered
	probes    atomic.Int64
	heardNs   atomic.Int64
	present   atomic.Bool // false until a late joiner has joined

	mu       sync.Mutex
	interest audience.Interest
	refilter func(add, remove []string) error
	streams
	cursors  []cursor       // by publisher
	before   audience.Count // published before a late joiner came
	held     heldMessages
	book     results.Book
	snapshot bool // some of the book came from a snapshot

	delivered, recovered, lasts int64
	busyNs, lastDoneNs          int64

	// While a batch is in hand.
	desk    *desk
	figures *receiveFigures
	window  span
}

// cursor is a consumer's place in one publisher's sequence.
type cursor struct {
	probed    bool
	joinedAt  uint64 // nothing up to here is expected
	newest    uint64 // applied
	certain   uint64 // the pull side has vouched for everything up to here
	snapshot  uint64 // everything up to here is in the book by snapshot
	forgotten uint64 // the newest message of any stream that was dropped from memory
	newestDue int64
}

func newConsumer(r *run, g *group, seat int, interest audience.Interest, keepsBook bool) *consumer {
	c := &consumer{run: r, group: g, seat: seat, keepsBook: keepsBook, interest: interest, cursors: make([]cursor, r.scenario.Publishers)}
	c.streams = newStreams(r, &interest)
	c.present.Store(!joinsLate(g.Group))
	return c
}

func (c *consumer) sit() {
	c.desk = c.run.sit(c.seat)
	c.figures, c.window = &c.desk.groups[c.group.index], c.run.window.span()
}

func (c *consumer) stand() {
	c.accounted.Store(c.delivered + c.recovered)
	c.desk.mu.Unlock()
}

// piledUpBytes in one read mean that the read did not wait, so its time is work too.
const piledUpBytes = 32 << 10

func (c *consumer) consume(batch []transport.Delivery, readNs int64) {
	c.mu.Lock()
	c.sit()
	beganNs, sizeBytes := c.run.clock.Now(), 0
	for i := range batch {
		sizeBytes += len(batch[i].Payload)
		if gap := c.receive(&batch[i], readNs, c.group.Recover); gap != nil {
			c.busyNs += c.window.overlapNs(beganNs, c.run.clock.Now())
			c.stand()
			c.repair(gap)
			c.sit()
			beganNs = c.run.clock.Now()
			c.receive(&batch[i], readNs, false)
		}
	}
	c.stand()
	doneNs := c.run.clock.Now()
	if sizeBytes >= piledUpBytes {
		beganNs -= min(max(readNs-c.lastDoneNs, 0), doneNs-beganNs)
	}
	c.busyNs += c.window.overlapNs(beganNs, doneNs)
	c.lastDoneNs = doneNs
	c.mu.Unlock()
}

// receive accounts for one delivery. If it may repair and finds a gap, it returns the stream and
// leaves the delivery to be presented again.
func (c *consumer) receive(delivery *transport.Delivery, readNs int64, mayRepair bool) (gap *stream) {
	r, d, counts := c.run, c.desk, &c.figures.messages
	var beganNs int64
	if d.untilSampled--; d.untilSampled < 0 {
		d.untilSampled, beganNs = applySampling-1, r.clock.Now()
	}
	header, err := d.decoder.Decode(delivery.Payload)
	switch {
	case err != nil:
		counts.Corrupt++
		return nil
	case string(header.Run) != r.worker.RunID:
		c.receiveForeign(header)
		return nil
	case r.filtersInClient && !c.interest.Whole() && !c.wants(delivery.Topic, header):
		return nil
	case header.Counter == 0 || header.SentNs < 0:
		c.receiveProbe(header)
		return nil
	}
	s := c.byKey[header.Stream]
	if s == nil {
		if s = c.open(header); s == nil {
			counts.Duplicated++
			return nil
		}
	}
	cursor := &c.cursors[s.publisher]
	if header.Sequence <= cursor.joinedAt {
		return nil
	}
	arrival := s.arrived.Classify(header.Counter)
	inBook := header.Counter <= s.pulled || header.Sequence <= cursor.snapshot
	early := header.Counter > s.applied+1 && !inBook && s.gapless
	if early && mayRepair {
		return s
	}
	hold := early && !r.ordered && c.held.hasRoom(s)
	if arrival == ledger.Duplicate || inBook || hold {
		err = d.decoder.Validate()
	} else {
		err = c.apply(s, header)
	}
	switch {
	case err != nil:
		counts.Corrupt++
		return nil
	case arrival == ledger.Duplicate:
		counts.Duplicated++
		return nil
	case arrival == ledger.Reordered && !c.group.Shared:
		counts.Reordered++
	}
	s.arrived.Record(header.Counter)
	counts.Delivered++
	c.delivered++
	if inBook && header.Sequence > cursor.snapshot {
		c.recovered-- // fetched, but the broker had not lost it
	}
	if hold {
		c.held.add(s, header.Counter, delivery.Payload, readNs)
		return nil
	}
	c.time(header, readNs, beganNs)
	if len(s.held) > 0 {
		c.release(s, false)
	}
	return nil
}

func (c *consumer) receiveForeign(header *book.Header) {
	c.figures.messages.Foreign++
	if _, ours := c.run.publisherIndex[header.PublisherKey]; ours && len(header.Run) == 0 && isProbe(header) {
		c.run.probeStripped.Store(true)
	}
}

func isProbe(header *book.Header) bool {
	return header.Sequence == 0 && header.Action == openbook.Heartbeat
}

// receiveProbe takes a message that lacks a counter or a send time, as only the probe may.
func (c *consumer) receiveProbe(header *book.Header) {
	cursor := &c.cursors[c.run.publisherIndex[header.PublisherKey]]
	switch {
	case !isProbe(header) || c.desk.decoder.Validate() != nil:
		c.figures.messages.Corrupt++
	case header.SentNs < 0:
		c.run.probeStripped.Store(true)
	case !cursor.probed && !joinsLate(c.group.Group):
		cursor.probed = true
		c.figures.messages.Delivered++
		c.probes.Add(1)
	}
}

func (c *consumer) wants(topic []byte, header *book.Header) bool {
	if len(topic) == 0 {
		topic = []byte(header.Topic())
	}
	if header.Object.Scope() != openbook.FixtureScope {
		return c.interest.Wants(topic, nil)
	}
	return c.interest.Wants(topic, header.ID)
}

// time records the stages of a first delivery that has just reached the book. beganNs is the start
// of decoding, on the messages that are sampled for it.
func (c *consumer) time(header *book.Header, readNs, beganNs int64) {
	d, figures, window, dueNs := c.desk, c.figures, c.window, header.DueUnixNs
	doneNs := c.run.clock.Now()
	counted := header.Action != openbook.Heartbeat
	if counted && window.holds(doneNs) {
		at(&d.counts, window.second(doneNs)).arrived++
	}
	patchesNs := d.decoder.PatchNs
	d.decoder.PatchNs = patchesNs[:0]
	if !window.holds(dueNs) {
		return
	}
	figures.record(endToEnd, doneNs-dueNs)
	figures.record(transit, readNs-dueNs-header.SentNs)
	if c.run.ticksHaveAge && header.Object == openbook.ObjectOdds {
		figures.record(staleness, doneNs-dueNs+header.AgeNs)
	}
	if beganNs != 0 && c.keepsBook {
		figures.record(receiveWait, beganNs-readNs)
		figures.record(apply, doneNs-beganNs)
	}
	for _, tookNs := range patchesNs {
		figures.record(mergePatch, tookNs)
	}
	second := window.second(dueNs)
	if counted {
		at(&d.counts, second).delivered++
	}
	if c.run.inHeadline(c.group) {
		d.recordInSecond(second, doneNs-dueNs)
		d.lastAppliedNs = doneNs
	}
}
