package receive

import (
	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// time records the stages of a first delivery that has just reached the book. beganNs is the start
// of decoding, on the messages that are sampled for it.
func (c *consumer) time(header *book.Header, readNs, beganNs int64) {
	w, figures, window, dueNs := c.work, c.figures, c.window, header.DueUnixNs
	doneNs := c.control.Clock.Now()
	counted := header.Action != openbook.Heartbeat
	if counted && window.Holds(doneNs) {
		clock.At(&w.counts, window.Second(doneNs)).arrived++
	}
	patchesNs := w.decoder.PatchNs
	w.decoder.PatchNs = patchesNs[:0]
	if !window.Holds(dueNs) {
		return
	}
	figures.record(endToEnd, doneNs-dueNs)
	figures.record(transit, readNs-dueNs-header.SentNs)
	if c.ticksHaveAge && header.Object == openbook.ObjectOdds {
		figures.record(staleness, doneNs-dueNs+header.AgeNs)
	}
	if beganNs != 0 && c.keepsBook {
		figures.record(receiveWait, beganNs-readNs)
		figures.record(apply, doneNs-beganNs)
	}
	for _, tookNs := range patchesNs {
		figures.record(mergePatch, tookNs)
	}
	second := window.Second(dueNs)
	if counted {
		clock.At(&w.counts, second).delivered++
	}
	if c.group.InHeadline {
		w.recordInSecond(second, doneNs-dueNs)
		w.lastAppliedNs = doneNs
	}
}
