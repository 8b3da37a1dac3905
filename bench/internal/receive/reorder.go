package receive

import (
	"bytes"
	"cmp"
	"slices"
	"time"
)

// Where a transport promises no order, messages that come early wait for their turn, within these
// bounds. Past them the gap is taken for a loss.
const (
	maxHeldBytes = 64 << 20
	maxHeldWait  = 10 * time.Second
)

type heldMessage struct {
	message
	payload []byte
	readNs  int64
}

// heldMessages accounts for what waits in all of a consumer's streams.
type heldMessages struct {
	sizeBytes int
	waiting   map[*stream]struct{}
}

func (h *heldMessages) hasRoom(s *stream) bool { return h.sizeBytes < maxHeldBytes && !s.closed }

func (h *heldMessages) add(s *stream, m message, payload []byte, readNs int64) {
	if h.waiting == nil {
		h.waiting = map[*stream]struct{}{}
	}
	place, _ := slices.BinarySearchFunc(s.held, m.counter, func(held heldMessage, counter uint64) int { return cmp.Compare(held.counter, counter) })
	s.held = slices.Insert(s.held, place, heldMessage{m, bytes.Clone(payload), readNs})
	h.sizeBytes += len(payload)
	h.waiting[s] = struct{}{}
}

// release applies the held messages whose turn has come, or all of them if the gap is given up.
func (c *consumer) release(w *workspace, s *stream, giveUp bool) {
	for ; len(s.held) > 0 && (giveUp || s.held[0].counter <= s.Applied.Counter+1); s.held = s.held[1:] {
		held := &s.held[0]
		c.held.sizeBytes -= len(held.payload)
		path := fetchedEarlier
		if !s.WasFetched(held.counter) {
			path = delivered
			c.apply(w, s, &held.message, c.decode(w, held.payload, &held.message))
		}
		w.samples = append(w.samples, sample{message: held.message, readNs: held.readNs, path: path})
	}
	if len(s.held) == 0 {
		s.held = nil
		delete(c.held.waiting, s)
	}
}

// releaseOverdue gives up the gaps that messages read before an instant are still waiting on, and
// times those messages as having taken a path.
func (c *consumer) releaseOverdue(readBeforeNs int64, taken path) {
	w, nowNs := c.begin(), c.control.Clock.Now()
	for s := range c.held.waiting {
		if s.held[0].readNs < readBeforeNs && !c.catchingUp {
			c.release(w, s, true)
		}
	}
	for i := range w.samples {
		if w.samples[i].path == delivered {
			w.samples[i].path = taken
		}
	}
	c.endTimed(w, &reading{workFromNs: nowNs})
}
