package receive

import (
	"sync"

	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/internal/control"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/results"
)

// workspace is what a consumer borrows to handle one batch: a decoder and the histograms, which are
// too large to keep for each connection. There is at most one a core.
type workspace struct {
	mu           sync.Mutex
	decoder      *book.Decoder
	groups       []groupFigures
	untilSampled int
	// decoded remembers messages by their hashes. Its length is a power of two.
	decoded []message

	busyNs, freeSinceNs int64 // busyNs is in the window

	// These belong to the borrower.
	figures *groupFigures
	window  clock.Span
	chunk   [chunkMessages]message
	streams [chunkMessages]*stream // of the chunk, where they were looked up ahead
	fetched uint64                 // keeps the compiler from dropping reads
	samples []sample

	// seconds holds the samples that the monitor has not yet taken.
	seconds          map[int]*results.Recorder
	current          *results.Recorder
	currentSecond    int
	spare            []*results.Recorder
	counts           []receivedSecond
	lastAppliedNs    int64 // of the window's messages
	longestTransitNs int64 // of the whole run's
}

// receivedSecond counts first deliveries, heartbeats aside, by due time and by arrival.
type receivedSecond struct{ delivered, arrived int64 }

// groupFigures is what one workspace has measured for one group.
type groupFigures struct {
	messages results.Ledger
	// lessOwn holds the samples of stages without the time that tickstorm caused.
	stages, lessOwn [len(stageNames)]*results.Recorder
}

type stage int

const (
	endToEnd stage = iota
	own
	staleness
	heartbeatLatency
	transit
	receiveWait
	apply
	mergePatch
	recovery
	connect
)

var stageNames = [...]results.Stage{
	endToEnd: results.EndToEnd, own: results.Own, heartbeatLatency: results.Heartbeat,
	staleness: results.Staleness, transit: results.Transit, receiveWait: results.ReceiveWait,
	apply: results.Apply, mergePatch: results.MergePatch, recovery: results.Recovery, connect: results.Connect,
}

func (f *groupFigures) record(stage stage, sampleNs, count int64) {
	record(&f.stages[stage], sampleNs, count)
}

func (f *groupFigures) recordWithOwn(stage stage, sampleNs, ownNs, count int64) {
	record(&f.stages[stage], sampleNs, count)
	record(&f.lessOwn[stage], max(sampleNs-ownNs, 0), count)
}

func record(recorder **results.Recorder, sampleNs, count int64) {
	if *recorder == nil {
		*recorder = results.NewRecorder(control.RunDigits)
	}
	(*recorder).RecordN(sampleNs, count)
}

func histograms(recorders *[len(stageNames)]*results.Recorder) (stages results.Stages) {
	for stage, recorder := range recorders {
		if recorder != nil {
			stages.Add(stageNames[stage], recorder.Histogram())
		}
	}
	return stages
}

func newWorkspace(p *plan.Plan, c *clock.Clock, remembered int) *workspace {
	w := &workspace{decoder: book.NewDecoder(p.Codec), groups: make([]groupFigures, len(p.Groups)), seconds: map[int]*results.Recorder{}}
	w.decoder.Clock, w.decoded = c.Now, make([]message, remembered)
	return w
}

type workspaces struct {
	all []*workspace
	// last remembers, for each core, the workspace that is in its cache.
	last sync.Pool
}

// borrow locks the workspace that this core last used, or else any that is free.
func (ws *workspaces) borrow(preferred int) *workspace {
	if w, _ := ws.last.Get().(*workspace); w != nil && w.mu.TryLock() {
		return w
	}
	for _, w := range ws.all {
		if w.mu.TryLock() {
			return w
		}
	}
	w := ws.all[preferred%len(ws.all)]
	w.mu.Lock()
	return w
}

func (ws *workspaces) giveBack(w *workspace) {
	w.mu.Unlock()
	ws.last.Put(w)
}

func (ws *workspaces) counts() (total results.Ledger) {
	for _, w := range ws.all {
		w.mu.Lock()
		for i := range w.groups {
			total.Add(w.groups[i].messages)
		}
		w.mu.Unlock()
	}
	return total
}

func (w *workspace) recordInSecond(second int, endToEndNs, count int64) {
	if w.current == nil || second != w.currentSecond {
		w.current, w.currentSecond = w.seconds[second], second
		if w.current == nil {
			if last := len(w.spare) - 1; last >= 0 {
				w.current, w.spare = w.spare[last], w.spare[:last]
			} else {
				w.current = results.NewRecorder(control.SecondDigits)
			}
			w.seconds[second] = w.current
		}
	}
	w.current.RecordN(endToEndNs, count)
}

// takeSeconds does its slow work with the workspace free.
func (w *workspace) takeSeconds(before int, each func(second int, samples results.Histogram)) {
	taken := map[int]*results.Recorder{}
	w.mu.Lock()
	for second, recorder := range w.seconds {
		if second < before {
			taken[second], w.current = recorder, nil
			delete(w.seconds, second)
		}
	}
	w.mu.Unlock()
	for second, recorder := range taken {
		each(second, recorder.Histogram())
		recorder.Reset()
		w.mu.Lock()
		w.spare = append(w.spare, recorder)
		w.mu.Unlock()
	}
}
