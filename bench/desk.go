package bench

import (
	"sync"

	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/results"
)

// applySampling spreads the cost of the extra clock reading that receiveWait and apply need.
const applySampling = 7

// desk is where a subscriber sits to handle a batch: a decoder and the histograms, which are too
// large to keep for each connection. There is at most one a core.
type desk struct {
	mu           sync.Mutex
	decoder      *book.Decoder
	groups       []receiveFigures
	untilSampled int

	// seconds holds the samples that the collector has not yet taken.
	seconds       map[int]*results.Recorder
	current       *results.Recorder
	currentSecond int
	spare         []*results.Recorder
	counts        []receivedSecond
	lastAppliedNs int64 // of the window's messages
}

// receivedSecond counts first deliveries, heartbeats aside, by due time and by arrival.
type receivedSecond struct{ delivered, arrived int64 }

// receiveFigures is what one desk has measured for one group.
type receiveFigures struct {
	messages results.Ledger
	stages   [receiveStageCount]*results.Recorder
}

type receiveStage int

const (
	endToEnd receiveStage = iota
	staleness
	transit
	receiveWait
	apply
	mergePatch
	recovery
	connect
	receiveStageCount
)

var receiveStageNames = [receiveStageCount]results.Stage{
	results.EndToEnd, results.Staleness, results.Transit, results.ReceiveWait, results.Apply, results.MergePatch,
	results.Recovery, results.Connect,
}

func (f *receiveFigures) record(stage receiveStage, sampleNs int64) {
	if f.stages[stage] == nil {
		f.stages[stage] = results.NewRecorder(runDigits)
	}
	f.stages[stage].Record(sampleNs)
}

func newDesk(r *run) *desk {
	d := &desk{
		decoder: book.NewDecoder(r.config.Codec), groups: make([]receiveFigures, len(r.scenario.Subscribers)),
		seconds: map[int]*results.Recorder{},
	}
	d.decoder.Clock = r.clock.Now
	return d
}

// sit locks a desk: the preferred one, or else any that is free.
func (r *run) sit(preferred int) *desk {
	for i := range r.desks {
		if d := r.desks[(preferred+i)%len(r.desks)]; d.mu.TryLock() {
			return d
		}
	}
	d := r.desks[preferred%len(r.desks)]
	d.mu.Lock()
	return d
}

func (d *desk) recordInSecond(second int, endToEndNs int64) {
	if d.current == nil || second != d.currentSecond {
		d.current, d.currentSecond = d.seconds[second], second
		if d.current == nil {
			if last := len(d.spare) - 1; last >= 0 {
				d.current, d.spare = d.spare[last], d.spare[:last]
			} else {
				d.current = results.NewRecorder(secondDigits)
			}
			d.seconds[second] = d.current
		}
	}
	d.current.Record(endToEndNs)
}

// collect hands over the samples of the seconds before a given one. Latecomers start a second
// afresh, and the parts are merged in the end. The slow work happens with the desk free.
func (d *desk) collect(before int, each func(second int, samples results.Histogram)) {
	taken := map[int]*results.Recorder{}
	d.mu.Lock()
	for second, recorder := range d.seconds {
		if second < before {
			taken[second], d.current = recorder, nil
			delete(d.seconds, second)
		}
	}
	d.mu.Unlock()
	for second, recorder := range taken {
		each(second, recorder.Histogram())
		recorder.Reset()
		d.mu.Lock()
		d.spare = append(d.spare, recorder)
		d.mu.Unlock()
	}
}
