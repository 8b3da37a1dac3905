package send

import "github.com/tickstorm/tickstorm/bench/internal/clock"

// pushBack works out how late a lane's messages would be if only the broker held it up. It keeps
// the time at which such a lane would next be free. So when the broker pushes back on the burst
// that follows tickstorm's own stall, that lateness stays tickstorm's, as long as the broker could
// have taken the messages on schedule.
type pushBack struct {
	freeNs  int64
	sinceNs int64 // the lane has been at work, and not blocked, since then
}

// waitNs is the part of a message's lag that is the broker's.
func (p *pushBack) waitNs(dueNs, handedNs int64) int64 { return max(min(p.freeNs, handedNs)-dueNs, 0) }

// add takes a batch that was blocked for a time. The broker was also busy while the lane worked,
// so the time since the last block counts too, up to as much again.
func (p *pushBack) add(firstDueNs, doneNs, blockedNs int64, stalls clock.StallView) {
	spentNs := doneNs - p.sinceNs - stalls.OverlapNs(p.sinceNs, doneNs)
	p.freeNs, p.sinceNs = max(p.freeNs, firstDueNs)+max(min(2*blockedNs, spentNs), blockedNs), doneNs
}
