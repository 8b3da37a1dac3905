package bench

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
	counter uint64
	payload []byte
	readNs  int64
}

// heldMessages accounts for what waits in all of a consumer's streams.
type heldMessages struct {
	sizeBytes int
	waiting   map[*stream]struct{}
}

func (h *heldMessages) hasRoom(s *stream) bool { return h.sizeBytes < maxHeldBytes && !s.retired }

func (h *heldMessages) add(s *stream, counter uint64, payload []byte, readNs int64) {
	if h.waiting == nil {
		h.waiting = map[*stream]struct{}{}
	}
	place, _ := slices.BinarySearchFunc(s.held, counter, func(m heldMessage, counter uint64) int { return cmp.Compare(m.counter, counter) })
	s.held = slices.Insert(s.held, place, heldMessage{counter, bytes.Clone(payload), readNs})
	h.sizeBytes += len(payload)
	h.waiting[s] = struct{}{}
}

// release applies the held messages whose turn has come, or all of them if the gap is given up.
func (c *consumer) release(s *stream, giveUp bool) {
	for ; len(s.held) > 0 && (giveUp || s.held[0].counter <= s.applied+1); s.held = s.held[1:] {
		message := s.held[0]
		c.held.sizeBytes -= len(message.payload)
		header, err := c.desk.decoder.Decode(message.payload)
		if err == nil && message.counter > s.pulled {
			err = c.apply(s, header)
		}
		if err != nil {
			s.hit = true
			continue
		}
		c.time(header, message.readNs, 0)
	}
	if len(s.held) == 0 {
		s.held = nil
		delete(c.held.waiting, s)
	}
}

// releaseOverdue gives up the gaps that messages read before an instant are still waiting on.
// The caller holds the consumer's lock.
func (c *consumer) releaseOverdue(readBeforeNs int64) {
	if len(c.held.waiting) == 0 {
		return
	}
	c.sit()
	defer c.stand()
	for s := range c.held.waiting {
		if s.held[0].readNs < readBeforeNs {
			c.release(s, true)
		}
	}
}
