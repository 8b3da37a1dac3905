package receive

import (
	"github.com/tickstorm/tickstorm/bench/internal/clock"
)

// reading is one read of a subscriber's connection.
type reading struct {
	readNs int64 // when the read returned
	// workFromNs is when the subscriber went to work on it, after any scripted wait or catch-up.
	workFromNs int64
	// backedUpNs is how far back tickstorm's stalls can have delayed this read. It is 0 until it is needed.
	backedUpNs int64
	busy       *busyLog // nil if the messages did not come through a connection just now
}

// sample is a message that waits for the reading of the clock that ends its chunk.
type sample struct {
	message
	readNs int64
	count  int64 // besides the first
	path   path
}

// path is how a message reached the book.
type path uint8

const (
	delivered      path = iota
	refetched           // from the pull side: it has a latency, and is no delivery
	fetchedEarlier      // a delivery of what the pull side had supplied: it has no latency of its own
	heldToTheEnd        // behind a gap that never closed: it is timed to its arrival, since the rest is teardown
)

// ownNs is how much of an interval tickstorm kept this reading's messages waiting. A freeze while
// the subscriber was busy is in both records, so the longer of the two counts.
func (r *reading) ownNs(stalls *clock.StallView, fromNs, untilNs int64) int64 {
	ownNs := stalls.OverlapNs(fromNs, untilNs)
	if r.busy != nil {
		ownNs = max(ownNs, r.busy.overlapNs(fromNs, untilNs))
	}
	return ownNs
}

// delayNs is ownNs without the stalls that were over long before a message arrived.
func (r *reading) delayNs(stalls *clock.StallView, handedNs, readNs int64) int64 {
	if r.backedUpNs == 0 || readNs != r.readNs {
		if r.ownNs(stalls, handedNs, readNs) == 0 {
			return 0
		}
		sinceNs := clock.BackedUpSinceNs(func(fromNs, untilNs int64) int64 { return r.ownNs(stalls, fromNs, untilNs) }, readNs)
		if readNs != r.readNs {
			return r.ownNs(stalls, max(handedNs, sinceNs), readNs)
		}
		r.backedUpNs = sinceNs
	}
	return r.ownNs(stalls, max(handedNs, r.backedUpNs), readNs)
}

// recordSamples times the waiting samples as done now, taking together those whose times are the same.
func (c *consumer) recordSamples(w *workspace, read *reading) (doneNs int64) {
	doneNs = c.control.Clock.Now()
	stalls := c.control.Stalls.AsOf(doneNs)
	for i := 0; i < len(w.samples); {
		s, count := &w.samples[i], int64(0)
		for ; i < len(w.samples) && w.samples[i].hasTimesOf(s); i++ {
			count += w.samples[i].count + 1
		}
		c.recordSample(w, s, count, read, &stalls, doneNs)
	}
	w.samples = w.samples[:0]
	w.busyNs += w.window.OverlapNs(max(w.freeSinceNs, read.workFromNs), doneNs)
	w.freeSinceNs = doneNs
	return doneNs
}

func (s *sample) hasTimesOf(other *sample) bool {
	return s.dueNs == other.dueNs && s.sentNs == other.sentNs && s.ageNs == other.ageNs && s.kind == other.kind && s.readNs == other.readNs && s.path == other.path
}

func (c *consumer) recordSample(w *workspace, s *sample, count int64, read *reading, stalls *clock.StallView, doneNs int64) {
	figures, window, workFromNs := w.figures, w.window, read.workFromNs
	if s.path == heldToTheEnd {
		workFromNs, doneNs = s.readNs, s.readNs
	}
	isDelivery := s.kind != heartbeat && s.path != refetched
	if isDelivery && window.Holds(doneNs) {
		clock.At(&w.counts, window.Second(doneNs)).arrived += count
	}
	handedNs := s.dueNs + s.sentNs
	if isDelivery && c.group.InHeadline {
		w.longestTransitNs = max(w.longestTransitNs, s.readNs-handedNs)
	}
	if !window.Holds(s.dueNs) {
		return
	}
	second := window.Second(s.dueNs)
	inTransitOwnNs := read.delayNs(stalls, handedNs, s.readNs)
	if isDelivery {
		clock.At(&w.counts, second).delivered += count
		figures.recordWithOwn(transit, s.readNs-handedNs, inTransitOwnNs, count)
		if c.group.InHeadline {
			w.lastAppliedNs = max(w.lastAppliedNs, doneNs)
		}
	}
	lateNs := doneNs - s.dueNs
	ownNs := s.ownSendLagNs() + inTransitOwnNs + doneNs - workFromNs
	if workFromNs != s.readNs {
		ownNs += stalls.OverlapNs(s.readNs, workFromNs)
	}
	switch {
	case s.path == fetchedEarlier:
	case s.kind == heartbeat:
		figures.recordWithOwn(heartbeatLatency, lateNs, ownNs, count)
	default:
		figures.recordWithOwn(endToEnd, lateNs, ownNs, count)
		figures.record(own, ownNs, count)
		if c.ticksHaveAge && s.kind == price {
			figures.recordWithOwn(staleness, lateNs+s.ageNs, ownNs, count)
		}
		if c.group.InHeadline {
			w.recordInSecond(second, lateNs, count)
		}
	}
}

// busyLog is when one subscriber was too busy to read, so that messages waited in its socket.
type busyLog struct {
	past    clock.Spans
	latest  clock.Span // the run of reads that it is in, or its last
	totalNs int64      // in the window
}

// backlogBytes in one read that came at once mean that the read did not wait, so its time is work too.
const backlogBytes = 32 << 10

func (b *busyLog) add(work clock.Span, sizeBytes int, window clock.Span) {
	if sizeBytes >= backlogBytes && work.StartNs-b.latest.EndNs <= work.LengthNs() {
		work.StartNs, b.latest.EndNs = b.latest.EndNs, work.EndNs
	} else {
		if b.latest.LengthNs() > int64(clock.ShortestStall) {
			b.past.Add(b.latest)
		}
		b.latest = work
	}
	b.totalNs += window.OverlapNs(work.StartNs, work.EndNs)
}

func (b *busyLog) overlapNs(fromNs, untilNs int64) int64 {
	return b.past.OverlapNs(fromNs, untilNs) + b.latest.OverlapNs(fromNs, untilNs)
}
