package send

import (
	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/internal/control"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
)

// figures is what one lane has measured.
type figures struct {
	messages  results.Messages // the whole run's
	seconds   []sentSecond
	handed    sentSecond // during the window, whenever they were due
	incidents map[incident]int
	lag       lagAccount

	lastHandedNs, lastDueNs                  int64 // of the window's messages
	sendLag, ownLag, pushBack, encode, sizes *results.Recorder
	recentLag                                *results.Recorder // for the live display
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
		pushBack: results.NewRecorder(control.RunDigits), encode: results.NewRecorder(control.RunDigits), sizes: results.NewRecorder(control.RunDigits),
	}
}

// record counts a batch, taking together the messages that share a due time.
func (f *figures) record(all []encoded, batch []transport.Message, sent bool, handedNs int64, window clock.Span) {
	for i := 0; i < len(all); {
		dueNs, heartbeat := all[i].dueNs, all[i].heartbeat
		measured := window.Holds(dueNs)
		var alike sentSecond
		for ; i < len(all) && all[i].dueNs == dueNs && all[i].heartbeat == heartbeat; i++ {
			alike.offered++
			if !sent {
				continue
			}
			sizeBytes := int64(len(batch[i].Payload))
			alike.published++
			alike.ticks += int64(all[i].ticks)
			alike.payloadBytes += sizeBytes
			if all[i].ticks > 1 {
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
		if !heartbeat && window.Holds(handedNs) {
			f.handed.add(alike)
		}
		if measured && sent {
			f.recordLag(&all[i-1], handedNs, alike.published)
		}
	}
}

func (s *sentSecond) add(other sentSecond) {
	s.offered += other.offered
	s.published += other.published
	s.ticks += other.ticks
	s.payloadBytes += other.payloadBytes
}

func (f *figures) recordLag(e *encoded, handedNs, count int64) {
	lagNs := handedNs - e.dueNs
	f.lastHandedNs, f.lastDueNs = handedNs, max(f.lastDueNs, e.dueNs)
	f.sendLag.RecordN(lagNs, count)
	f.recentLag.RecordN(lagNs, count)
	f.ownLag.RecordN(lagNs-e.waitNs, count)
	f.pushBack.RecordN(e.waitNs, count)
}

// lagAccount sums the time that a lane was behind, and the part of it that it was blocked by the broker.
type lagAccount struct {
	toleranceNs, lastDoneNs int64
	behindNs, blockedNs     int64
}

func (a *lagAccount) account(firstDueNs, doneNs, blockedNs int64) {
	if doneNs-firstDueNs > a.toleranceNs {
		spentNs := doneNs - max(a.lastDoneNs, firstDueNs)
		a.behindNs += spentNs
		a.blockedNs += min(blockedNs, spentNs)
	}
	a.lastDoneNs = doneNs
}
