// Package watch audits a feed that tickstorm did not publish: how fast and how late it is, and
// whether it keeps OpenBook's rules.
package watch

import (
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// Bounds on an audit's memory.
const (
	maxPublishers = 10_000
	maxFixtures   = 50_000 // the most recently heard; up to as many again may linger
	maxKinds      = 200
	maxExamples   = 5 // of each rule
)

// auditor judges messages as they are handed to it. It does no I/O and reads no clock.
type auditor struct {
	filters   []string
	heartbeat time.Duration
	decoder   *book.Decoder
	stalls    stallRecord
	copies    copies
	report    Report

	sizes, latencies *results.Recorder
	second, inSecond int64
	kinds            map[kind]int64
	busySince        time.Time
	busy             time.Duration
	stallsCounted    time.Time // up to here

	publishers      map[uint64]*publisher
	recent, earlier map[uint64]*fixture
	openMarkets     int // over all fixtures
}

type kind struct {
	object openbook.Object
	action openbook.Action
}

// newAuditor starts an audit of what passes the filters. The heartbeat is the longest silence allowed
// to a publisher that has not been heard to state its own; 0 leaves that unchecked.
func newAuditor(start time.Time, filters []string, heartbeat time.Duration, stalls stallRecord) *auditor {
	return &auditor{
		filters: filters, heartbeat: heartbeat, decoder: book.NewDecoder(synth.Fragments),
		stalls: stalls, stallsCounted: start,
		report: Report{StartedAt: start, Filters: filters, TimestampPrecisionNs: int64(time.Second)},
		sizes:  results.NewRecorder(3), latencies: results.NewRecorder(3), kinds: map[kind]int64{},
		publishers: map[uint64]*publisher{}, recent: map[uint64]*fixture{},
	}
}

// observe takes a message that arrived at a time. The topic is empty where the transport carries
// none. It reports whether a consumer would apply the message: it is readable, and no duplicate.
func (a *auditor) observe(topic, payload []byte, at time.Time) bool {
	// Applying a message to an empty state checks it, and leaves just what it says.
	var said book.State
	header, err := a.decoder.Decode(payload)
	if err == nil {
		err = a.decoder.Apply(&said)
	}
	if len(topic) == 0 && err == nil {
		topic = []byte(header.Topic())
	}
	if len(topic) > 0 && !a.passes(string(topic)) {
		return false // some transports leave filtering to the client
	}
	if err != nil {
		a.count(len(payload), at)
		a.violate(Malformed, 1, "on %.200q: %v", topic, err)
		return false
	}
	p := a.publisherOf(header, at)
	if p != nil && p.hasSeen(header.Sequence) && a.copies.allow(messageID{p, header.Sequence}, topic) {
		a.report.Copies++
		return false
	}
	a.count(len(payload), at)
	a.checkTopic(string(topic), header)
	if p == nil {
		a.report.Unaudited++
		return true
	}
	a.hear(p, header, at)
	overtaking := p.overtaking
	if sent := p.sentAt(header, at); !a.admit(p, header.Sequence, sent, at) {
		if a.mayHaveResent(sent, at) {
			a.report.Stalls.Excused++
		} else {
			a.violate(Duplicate, 1, "%s came again", place(header))
		}
		return false
	}
	a.measure(header, at)
	f := a.fixtureOf(p, header)
	if f != nil && header.Sequence < f.sequence {
		a.violate(OutOfOrder, 1, "%s came after sequence %d of fixture %.128q", place(header), f.sequence, header.ID)
		p.overtaking = overtaking // a fault excuses no gap
		return true
	}
	a.checkLifecycle(p, f, header, &said, at)
	return true
}

// recall takes a message that the broker kept from before the watch. Such messages are old and in
// no order, so they are counted apart, and only a publisher's heartbeatMs is read from them.
func (a *auditor) recall(payload []byte) {
	a.report.Retained++
	var said book.State
	if header, err := a.decoder.Decode(payload); err == nil && header.Object == openbook.ObjectPublisher && a.decoder.Apply(&said) == nil {
		if p := a.publisherOf(header, a.report.StartedAt); p != nil {
			p.learnHeartbeat(a.factsOf(header, &said))
		}
	}
}

// worked notes a span spent auditing and recording, when nothing could be read. Spans are summed a
// second at a time, since a broker drops messages during a peak however idle the rest is.
func (a *auditor) worked(from, to time.Time) {
	if from.Sub(a.busySince) > time.Second {
		a.busySince, a.busy = from, 0
	}
	a.countStalls(to)
	a.busy += to.Sub(from) - a.stalls.during(from, to)
	if span := to.Sub(a.busySince); span >= time.Second {
		if a.busy > span*9/10 {
			a.report.OverloadedNs += int64(span)
		}
		a.busySince, a.busy = to, 0
	}
}

func (a *auditor) passes(topic string) bool {
	return slices.ContainsFunc(a.filters, func(filter string) bool { return openbook.Matches(filter, topic) })
}

func (a *auditor) checkTopic(topic string, header *book.Header) {
	if want := header.Topic(); topic != want {
		a.violate(WrongTopic, 1, "%s came on %.200q, and belongs on %.200q", place(header), topic, want)
	}
}

func (a *auditor) count(sizeBytes int, at time.Time) {
	a.report.Messages++
	a.report.PayloadBytes += int64(sizeBytes)
	a.sizes.Record(int64(sizeBytes))
	if second := int64(at.Sub(a.report.StartedAt) / time.Second); second != a.second {
		a.second, a.inSecond = second, 0
	}
	a.inSecond++
	a.report.Rate.Peak = max(a.report.Rate.Peak, a.inSecond)
}

func (a *auditor) measure(header *book.Header, at time.Time) {
	if k := (kind{header.Object, header.Action}); len(a.kinds) < maxKinds || a.kinds[k] > 0 {
		a.kinds[k]++
	}
	if header.Conflated {
		a.report.Conflated++
	}
	lateNs := at.UnixNano() - header.DueUnixNs
	if a.latencies.Record(lateNs); lateNs < 0 {
		a.report.FromTheFuture++
	}
	for header.DueUnixNs%a.report.TimestampPrecisionNs != 0 {
		a.report.TimestampPrecisionNs /= 10
	}
}

// runKey sets tickstorm's runs apart, since one does not go on from the number at which another ended.
func runKey(header *book.Header) uint64 { return xxh3.Hash(header.Run) }

func place(header *book.Header) string {
	return fmt.Sprintf("sequence %d of %.80q (%.80q)", header.Sequence, header.Publisher, string(header.Object)+"/"+string(header.Action))
}

func (a *auditor) violate(rule Rule, count int64, format string, args ...any) {
	i := slices.IndexFunc(a.report.Violations, func(v Violation) bool { return v.Rule == rule })
	if i < 0 {
		i, a.report.Violations = len(a.report.Violations), append(a.report.Violations, Violation{Rule: rule})
	}
	v := &a.report.Violations[i]
	if v.Count += count; len(v.Examples) < maxExamples {
		v.Examples = append(v.Examples, fmt.Sprintf(format, args...))
	}
}
