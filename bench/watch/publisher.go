package watch

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/bench/internal/ledger"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// maxGaps bounds the runs of unseen sequence numbers that all publishers together remember.
const maxGaps = 1 << 18

// publisher is what an audit knows of one sequence.
type publisher struct {
	Publisher
	firstHeard, lastHeard time.Time
	signedOff             bool // its latest message was a tickstorm fixture's last

	numbered        bool
	lowest, highest uint64
	forgotten       uint64 // gaps up to here have been counted and dropped
	gaps            ledger.Gaps[opening]
	highestSent     time.Time // when the highest was sent, on this machine's clock
	leastLateNs     int64     // the least time from datePublished to arrival, which includes the clocks' difference
	stallGaps       int       // how many gaps opened because of a stall, perhaps
	// overtaking is the longest that a gap has stayed open and then been filled. Order is promised
	// only within a fixture.
	overtaking time.Duration
}

// gap is a run of sequence numbers that have not arrived.
type gap = ledger.Gap[opening]

// opening is how a gap began.
type opening struct {
	at      time.Time
	stalled bool // a stall of the watch may have caused it
}

// publisherOf is nil once the audit is full.
func (a *auditor) publisherOf(header *book.Header, at time.Time) *publisher {
	key := header.PublisherKey ^ runKey(header)
	p := a.publishers[key]
	if p == nil && len(a.publishers) < maxPublishers {
		p = &publisher{firstHeard: at, lastHeard: at, leastLateNs: math.MaxInt64, Publisher: Publisher{
			ID: fmt.Sprintf("%.128s", header.Publisher), HeartbeatNs: int64(a.heartbeat),
			Whole: a.passes(openbook.Root + string(header.Publisher) + "/#"),
		}}
		a.publishers[key] = p
	}
	return p
}

func (p *publisher) learnHeartbeat(told *facts) {
	if told.HeartbeatMs > 0 {
		p.HeartbeatNs = int64(told.HeartbeatMs) * int64(time.Millisecond)
	}
}

func (a *auditor) hear(p *publisher, header *book.Header, at time.Time) {
	a.checkSilence(p, at)
	p.Messages++
	p.lastHeard, p.signedOff = at, header.Last
}

// checkSilence needs the whole feed, since a publisher that is busy elsewhere need send no heartbeat.
func (a *auditor) checkSilence(p *publisher, at time.Time) {
	silence, allowed := at.Sub(p.lastHeard), time.Duration(p.HeartbeatNs)
	p.LongestSilenceNs = max(p.LongestSilenceNs, int64(silence))
	switch limit := allowed + allowed/10 + 100*time.Millisecond; {
	case !p.Whole || allowed == 0 || silence <= limit:
	case silence-a.stalls.during(p.lastHeard, at) <= limit:
		a.report.Stalls.Excused++
	default:
		a.violate(MissedHeartbeat, 1, "%q was silent for %v from %s; its heartbeat is %v",
			p.ID, silence.Round(time.Millisecond), p.lastHeard.UTC().Format(timeOfDay), allowed)
	}
}

// sentAt estimates when a message would have arrived had nothing held it up. A message from a
// backlog thus leads back to the stall that made the backlog, however the two clocks differ.
func (p *publisher) sentAt(header *book.Header, at time.Time) time.Time {
	lateNs := at.UnixNano() - header.DueUnixNs
	p.leastLateNs = min(p.leastLateNs, lateNs)
	return at.Add(-min(max(time.Duration(lateNs-p.leastLateNs), 0), maxLag))
}

func (p *publisher) hasSeen(sequence uint64) bool {
	if !p.numbered || sequence < p.lowest || sequence > p.highest {
		return false
	}
	_, missing := p.gaps.Find(sequence)
	return !missing
}

// open starts a gap among the messages that were on their way in an interval.
func (a *auditor) open(p *publisher, from, until time.Time) opening {
	stalled := a.mayHaveLost(from, until)
	if stalled {
		p.stallGaps++
	}
	return opening{until, stalled}
}

// admit notes a sequence number, and reports false for one that has been seen before.
func (a *auditor) admit(p *publisher, sequence uint64, sent, at time.Time) bool {
	switch {
	case !p.numbered:
		p.numbered, p.lowest, p.highest, p.highestSent = true, sequence, sequence, sent
	case sequence > p.highest:
		if sequence > p.highest+1 {
			p.gaps = append(p.gaps, gap{First: p.highest + 1, Last: sequence - 1, Note: a.open(p, p.highestSent, at)})
		}
		p.highest, p.highestSent = sequence, sent
	case p.forgotten > 0 && sequence <= p.forgotten: // too old to tell
	case sequence < p.lowest:
		if sequence < p.lowest-1 {
			p.gaps = slices.Insert(p.gaps, 0, gap{First: sequence + 1, Last: p.lowest - 1, Note: a.open(p, p.firstHeard, p.firstHeard)})
		}
		p.lowest, p.overtaking = sequence, max(p.overtaking, at.Sub(p.firstHeard))
	case !p.fill(sequence, at):
		return false
	}
	for len(p.gaps) > maxGaps/len(a.publishers) {
		a.countGap(p, p.gaps[0])
		p.forgotten, p.gaps = p.gaps[0].Last, p.gaps[1:]
	}
	return true
}

func (p *publisher) fill(sequence uint64, at time.Time) bool {
	opened, wasMissing := p.gaps.Fill(sequence)
	if wasMissing {
		p.overtaking = max(p.overtaking, at.Sub(opened.at))
	}
	return wasMissing
}

func (a *auditor) countGap(p *publisher, h gap) {
	if !p.Whole {
		return
	}
	count := int64(min(h.Last-h.First, 1<<40) + 1) // capped, so that no sum overflows
	switch {
	case h.Note.stalled:
		a.report.Stalls.Excused += count
	case h.First == h.Last:
		a.violate(Gap, count, "sequence %d of %q never came", h.First, p.ID)
	default:
		a.violate(Gap, count, "sequences %d to %d of %q never came", h.First, h.Last, p.ID)
	}
}

// finishPublisher counts the gaps that are left. Where messages overtake each other, those at
// the two ends of the watch may be messages that came just before or after it.
func (a *auditor) finishPublisher(p *publisher, end time.Time) {
	if !p.signedOff {
		a.checkSilence(p, end)
	}
	for _, h := range p.gaps {
		if h.Note.at.Sub(a.report.StartedAt) >= 2*p.overtaking && end.Sub(h.Note.at) >= 2*p.overtaking {
			a.countGap(p, h)
		}
	}
}
