package send

import (
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/internal/control"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
)

// figures is what one lane has measured.
type figures struct {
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

func newFigures() figures {
	return figures{
		incidents: map[incident]int{}, recentLag: results.NewRecorder(control.SecondDigits),
		sendLag: results.NewRecorder(control.RunDigits), ownLag: results.NewRecorder(control.RunDigits),
		encode: results.NewRecorder(control.RunDigits), sizes: results.NewRecorder(control.RunDigits),
	}
}

// record counts a batch, taking together the messages that share a due time.
func (f *figures) record(notes []encoded, batch []transport.Message, sent bool, handedNs int64, window clock.Span) {
	for i := 0; i < len(notes); {
		dueNs, heartbeat := notes[i].dueNs, notes[i].heartbeat
		measured := window.Holds(dueNs)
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
			clock.At(&f.seconds, window.Second(dueNs)).add(alike)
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

func (f *figures) recordLag(dueNs, handedNs, count int64) {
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
