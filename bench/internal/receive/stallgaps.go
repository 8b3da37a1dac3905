package receive

import (
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/ledger"
)

const (
	// A stall may have made a broker drop messages if it was long, or short with a pile of messages behind it.
	longStall, shortStall = 250 * time.Millisecond, 20 * time.Millisecond
	smallestPile          = 50
	// stallAftermath is how long a broker may still be dropping messages after such a stall.
	stallAftermath = 250 * time.Millisecond
	// maxStallGaps bounds those remembered for one series. Forgotten ones stay counted.
	maxStallGaps = 1024
)

// stallGaps are the gaps that tickstorm's own stalls may have caused, and that have not been filled since.
type stallGaps struct {
	missing  int64
	bySeries map[uint64]*ledger.Gaps[struct{}]
	// sentLateNs and sendLagNs are of the last message that its publisher, perhaps another worker's, stalled over.
	sentLateNs, sendLagNs int64
}

// noteFirstDelivery keeps stallGaps up to date, before the ledger records a message.
func (c *consumer) noteFirstDelivery(s *stream, m *message, read *reading) {
	g := &c.stallGaps
	if lagNs := m.ownSendLagNs(); lagNs >= int64(shortStall) {
		if m.dueNs > g.sentLateNs {
			g.sendLagNs = 0
		}
		g.sentLateNs, g.sendLagNs = m.dueNs+m.sentNs, max(g.sendLagNs, lagNs)
	}
	// A publisher's whole sequence places a gap in time more closely than one fixture's counter does.
	series, number, newest, beforeNs := s.key, m.counter, s.Applied.Counter, s.Applied.DueNs
	if c.seesEverySequence {
		before := c.ledger.Newest(s.publisher)
		series, number, newest, beforeNs = uint64(s.publisher), m.sequence, before.Sequence, before.DueNs
	}
	if g.bySeries != nil || number > newest+1 {
		c.noteOutOfTurn(series, ledger.Gap[struct{}]{First: newest + 1, Last: number - 1}, beforeNs, (s.Gapless || c.seesEverySequence) && newest != 0, read)
	}
}

// noteOutOfTurn takes the gap just before a message, which is empty unless the message skipped ahead.
func (c *consumer) noteOutOfTurn(series uint64, gap ledger.Gap[struct{}], beforeNs int64, isPlaced bool, read *reading) {
	g, number := &c.stallGaps, gap.Last+1
	gaps := g.bySeries[series]
	if gaps != nil && len(*gaps) > 0 {
		if _, filled := gaps.Fill(number); filled {
			g.missing--
			return
		}
		// What lies before the last gap's end has been met already, behind a message that waits for its turn.
		gap.First = max(gap.First, (*gaps)[len(*gaps)-1].Last+2)
	}
	if !isPlaced || gap.First > gap.Last || !c.stalledSince(beforeNs-int64(stallAftermath), read) {
		return
	}
	if g.bySeries == nil {
		g.bySeries = map[uint64]*ledger.Gaps[struct{}]{}
	}
	if gaps == nil || len(*gaps) >= maxStallGaps {
		gaps = &ledger.Gaps[struct{}]{}
		g.bySeries[series] = gaps
	}
	*gaps, g.missing = append(*gaps, gap), g.missing+int64(gap.Last-gap.First+1)
}

// stalledSince reports whether tickstorm has stalled since an instant for long enough to cause loss.
func (c *consumer) stalledSince(fromNs int64, read *reading) bool {
	nowNs := read.workFromNs
	stalls := c.control.Stalls.AsOf(nowNs)
	stalledNs := read.ownNs(&stalls, fromNs, nowNs)
	if stalledNs < (nowNs-fromNs)/20 {
		stalledNs = 0 // over a long interval, short stalls add up without having done any harm
	}
	if c.stallGaps.sentLateNs > fromNs {
		stalledNs = max(stalledNs, c.stallGaps.sendLagNs)
	}
	return c.couldCauseLoss(stalledNs, nowNs)
}

func (c *consumer) couldCauseLoss(stalledNs, nowNs int64) bool {
	perNs := float64(c.ledger.Received()) / float64(max(nowNs-c.control.Window.ZeroNs(), int64(time.Second)))
	return stalledNs >= int64(longStall) || stalledNs >= int64(shortStall) && perNs*float64(stalledNs) >= smallestPile
}

// lostAfterStall is how much of a consumer's loss lies next to a stall of tickstorm's own.
func (c *consumer) lostAfterStall(lost int64) int64 {
	// A consumer that does not see whole streams cannot place its loss, so any stall may be the cause.
	if longest := c.control.Stalls.Longest(); !c.group.gapless && !c.seesEverySequence && len(longest) > 0 && c.couldCauseLoss(longest[0].LengthNs(), c.control.Window.Span().EndNs) {
		return max(lost, 0)
	}
	return max(min(c.stallGaps.missing, lost), 0)
}
