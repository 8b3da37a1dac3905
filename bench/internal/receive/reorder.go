package receive

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/ledger"
)

// Where a transport promises no order, messages that come early wait for their turn, within these
// bounds. Past them the gap is taken for a loss.
const (
	maxHeldBytes = 64 << 20
	maxHeldWait  = 10 * time.Second
)

type heldMessage struct {
	ledger.Message
	payload []byte
	readNs  int64
}

// heldMessages accounts for what waits in all of a consumer's streams.
type heldMessages struct {
	sizeBytes int
	waiting   map[*stream]struct{}
}

func (h *heldMessages) hasRoom(s *stream) bool { return h.sizeBytes < maxHeldBytes && !s.closed }

func (h *heldMessages) add(s *stream, m ledger.Message, payload []byte, readNs int64) {
	if h.waiting == nil {
		h.waiting = map[*stream]struct{}{}
	}
	place, _ := slices.BinarySearchFunc(s.held, m.Counter, func(held heldMessage, counter uint64) int { return cmp.Compare(held.Counter, counter) })
	s.held = slices.Insert(s.held, place, heldMessage{m, bytes.Clone(payload), readNs})
	h.sizeBytes += len(payload)
	h.waiting[s] = struct{}{}
}

// release applies the held messages whose turn has come, or all of them if the gap is given up.
func (c *consumer) release(s *stream, giveUp bool) {
	for ; len(s.held) > 0 && (giveUp || s.held[0].Counter <= s.Applied.Counter+1); s.held = s.held[1:] {
		held := &s.held[0]
		c.held.sizeBytes -= len(held.payload)
		header, err := c.work.decoder.Decode(held.payload)
		if err == nil && !s.WasFetched(held.Counter) {
			err = c.apply(s, &held.Message, header)
		}
		if err != nil {
			s.Skipped = true
			continue
		}
		c.time(header, held.readNs, 0)
	}
	if len(s.held) == 0 {
		s.held = nil
		delete(c.held.waiting, s)
	}
}

// releaseOverdue gives up the gaps that messages read before an instant are still waiting on.
func (c *consumer) releaseOverdue(readBeforeNs int64) {
	c.begin()
	defer c.end()
	for s := range c.held.waiting {
		if s.held[0].readNs < readBeforeNs && !c.catchingUp {
			c.release(s, true)
		}
	}
}
