package bench

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/transport"
	"github.com/tickstorm/tickstorm/results"
)

// The precision of histograms, in significant digits.
const (
	runDigits    = 3
	secondDigits = 2
)

// sendFigures is what one lane has measured.
type sendFigures struct {
	messages  results.Messages // the whole run's
	seconds   []sentSecond
	incidents map[incident]int
	lag       lagAccount

	lastHandedNs, lastDueNs        int64 // of the window's messages
	sendLag, ownLag, encode, sizes *results.Recorder
	recentLag                      *results.Recorder // for the live display
}

// sentSecond counts the messages due in one second, heartbeats aside.
type sentSecond struct{ offered, published, ticks, payloadBytes int64 }

type incident struct {
	second int
	kind   string
}

func newSendFigures() sendFigures {
	return sendFigures{
		incidents: map[incident]int{}, recentLag: results.NewRecorder(secondDigits),
		sendLag: results.NewRecorder(runDigits), ownLag: results.NewRecorder(runDigits),
		encode: results.NewRecorder(runDigits), sizes: results.NewRecorder(runDigits),
	}
}

// record counts a batch, taking together the messages that share a due time.
func (f *sendFigures) record(notes []note, batch []transport.Message, sent bool, handedNs int64, window span) {
	for i := 0; i < len(notes); {
		dueNs, heartbeat := notes[i].dueNs, notes[i].heartbeat
		measured := window.holds(dueNs)
		var alike sentSecond
		for ; i < len(notes) && notes[i].dueNs == dueNs && notes[i].heartbeat == heartbeat; i++ {
			alike.offered++
			if !sent {
				continue
			}
			sizeBytes := int64(len(batch[i].Payload))
			alike.published++
			alike.ticks += int64(notes[i].ticks)
			alike.payloadBytes += sizeBytes
			if notes[i].ticks > 1 {
				f.messages.Conflated++
			}
			if measured {
				f.sizes.Record(sizeBytes)
			}
		}
		f.messages.Published += alike.published
		f.messages.Unsent += alike.offered - alike.published
		f.messages.Ticks += alike.ticks
		f.messages.PayloadBytes += alike.payloadBytes
		if measured && !heartbeat {
			at(&f.seconds, window.second(dueNs)).add(alike)
		}
		if measured && sent {
			f.recordLag(dueNs, handedNs, alike.published)
		}
	}
}

func (s *sentSecond) add(other sentSecond) {
	s.offered += other.offered
	s.published += other.published
	s.ticks += other.ticks
	s.payloadBytes += other.payloadBytes
}

func (f *sendFigures) recordLag(dueNs, handedNs, count int64) {
	lagNs := handedNs - dueNs
	f.lastHandedNs, f.lastDueNs = handedNs, max(f.lastDueNs, dueNs)
	f.sendLag.RecordN(lagNs, count)
	f.recentLag.RecordN(lagNs, count)
	if f.lag.mostlyBlocked(handedNs) {
		lagNs = 0
	}
	f.ownLag.RecordN(lagNs, count)
}

// lagAccount says whose fault lateness is. A spell runs from when a lane has something due until
// it next has nothing; lag in a spell that was spent mostly blocked is the broker's.
type lagAccount struct {
	spellStartNs, spellBlockedNs int64
	lastDoneNs                   int64
	behindNs, blockedNs          int64
}

// noticeablyBehind keeps the ordinary work of a lane that is on time out of the account.
const noticeablyBehind = 5 * time.Millisecond

func (a *lagAccount) caughtUp() { a.spellStartNs, a.spellBlockedNs = 0, 0 }

func (a *lagAccount) account(firstDueNs, doneNs, blockedNs int64) {
	if a.spellStartNs == 0 {
		a.spellStartNs = firstDueNs
	}
	spentNs := doneNs - max(a.lastDoneNs, firstDueNs)
	blockedNs = min(blockedNs, spentNs)
	a.spellBlockedNs += blockedNs
	if doneNs-firstDueNs > int64(noticeablyBehind) {
		a.behindNs += spentNs
		a.blockedNs += blockedNs
	}
	a.lastDoneNs = doneNs
}

func (a *lagAccount) mostlyBlocked(nowNs int64) bool {
	return a.spellStartNs != 0 && 2*a.spellBlockedNs > nowNs-a.spellStartNs
}

// ackMeter is the transport.Meter of a lane's connections.
type ackMeter struct {
	owner     *run
	blockedNs atomic.Int64
	ackMu     sync.Mutex
	acks      *results.Recorder
}

func newAckMeter(r *run) ackMeter { return ackMeter{owner: r, acks: results.NewRecorder(runDigits)} }

func (m *ackMeter) Blocked(wait time.Duration) { m.blockedNs.Add(int64(wait)) }

func (m *ackMeter) Acked(handedNs int64, count int) {
	if !m.owner.window.span().holds(handedNs) {
		return
	}
	tookNs := m.owner.clock.Now() - handedNs
	m.ackMu.Lock()
	m.acks.RecordN(tookNs, int64(count))
	m.ackMu.Unlock()
}
