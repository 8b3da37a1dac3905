package watch

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// maxHoles bounds the runs of unseen sequence numbers that all publishers together remember.
const maxHoles = 1 << 18

// publisher is what an audit knows of one sequence.
type publisher struct {
	Publisher
	firstHeard, lastHeard time.Time
	signedOff             bool // its latest message was a tickstorm fixture's last

	numbered        bool
	lowest, highest uint64
	forgotten       uint64 // holes up to here have been counted and dropped
	holes           []hole // rising
	// overtaking is the longest that a hole has stayed open and then been filled. Order is promised
	// only within a fixture.
	overtaking time.Duration
}

// hole is a run of sequence numbers that have not arrived, both ends included.
type hole struct {
	from, to uint64
	opened   time.Time
}

// publisherOf is nil once the audit is full.
func (a *auditor) publisherOf(header *book.Header, at time.Time) *publisher {
	key := header.PublisherKey ^ runKey(header)
	p := a.publishers[key]
	if p == nil && len(a.publishers) < maxPublishers {
		p = &publisher{firstHeard: at, lastHeard: at, Publisher: Publisher{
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
	if jitter := allowed/10 + 100*time.Millisecond; p.Whole && allowed > 0 && silence > allowed+jitter {
		a.violate(MissedHeartbeat, 1, "%q was silent for %v from %s; its heartbeat is %v",
			p.ID, silence.Round(time.Millisecond), p.lastHeard.UTC().Format("15:04:05.000Z"), allowed)
	}
}

// admit notes a sequence number, and reports false for one that has been seen before.
func (a *auditor) admit(p *publisher, sequence uint64, at time.Time) bool {
	switch {
	case !p.numbered:
		p.numbered, p.lowest, p.highest = true, sequence, sequence
	case sequence > p.highest:
		if sequence > p.highest+1 {
			p.holes = append(p.holes, hole{p.highest + 1, sequence - 1, at})
		}
		p.highest = sequence
	case p.forgotten > 0 && sequence <= p.forgotten: // too old to tell
	case sequence < p.lowest:
		if sequence < p.lowest-1 {
			p.holes = slices.Insert(p.holes, 0, hole{sequence + 1, p.lowest - 1, p.firstHeard})
		}
		p.lowest, p.overtaking = sequence, max(p.overtaking, at.Sub(p.firstHeard))
	case !p.fill(sequence, at):
		return false
	}
	for len(p.holes) > maxHoles/len(a.publishers) {
		a.countGap(p, p.holes[0])
		p.forgotten, p.holes = p.holes[0].to, p.holes[1:]
	}
	return true
}

func (p *publisher) fill(sequence uint64, at time.Time) bool {
	i := sort.Search(len(p.holes), func(i int) bool { return p.holes[i].to >= sequence })
	if i == len(p.holes) || p.holes[i].from > sequence {
		return false
	}
	h := p.holes[i]
	p.overtaking = max(p.overtaking, at.Sub(h.opened))
	rest := make([]hole, 0, 2)
	if h.from < sequence {
		rest = append(rest, hole{h.from, sequence - 1, h.opened})
	}
	if sequence < h.to {
		rest = append(rest, hole{sequence + 1, h.to, h.opened})
	}
	p.holes = slices.Replace(p.holes, i, i+1, rest...)
	return true
}

func (a *auditor) countGap(p *publisher, h hole) {
	if !p.Whole {
		return
	}
	count := int64(min(h.to-h.from, 1<<40) + 1) // capped, so that no sum overflows
	if h.from == h.to {
		a.violate(Gap, count, "sequence %d of %q never came", h.from, p.ID)
	} else {
		a.violate(Gap, count, "sequences %d to %d of %q never came", h.from, h.to, p.ID)
	}
}

// finishPublisher counts the holes that are left. Where messages overtake each other, those at
// the two ends of the watch may be messages that came just before or after it.
func (a *auditor) finishPublisher(p *publisher, end time.Time) {
	if !p.signedOff {
		a.checkSilence(p, end)
	}
	for _, h := range p.holes {
		if h.opened.Sub(a.report.StartedAt) >= 2*p.overtaking && end.Sub(h.opened) >= 2*p.overtaking {
			a.countGap(p, h)
		}
	}
}
