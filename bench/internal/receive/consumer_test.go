package receive

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/internal/control"
	"github.com/tickstorm/tickstorm/bench/internal/history"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/bench/internal/send"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/wire"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
)

// rig joins a real sender to one consumer, with nothing in between.
type rig struct {
	*Subscribers
	sender *send.Sender
	feed   *send.Feed
	sent   int
}

func newRig(t *testing.T, source string, keep func(payload []byte) bool) *rig {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	r, deliveries := &rig{}, make([]transport.Delivery, 1)
	w := &wire.Broker{Bypass: func(batch []transport.Message) {
		for _, message := range batch {
			if r.sent++; keep(message.Payload) {
				deliveries[0] = transport.Delivery{Topic: message.Topic, Payload: message.Payload}
				r.groups[0].subscribers[0].handle(deliveries)
			}
		}
	}}
	s, err := scenarios.Parse("test.yaml", []byte(source))
	must(err)
	p, err := plan.New(plan.Settings{Scenario: s, Source: plan.Simulator{}, Worker: plan.Alone(), Endpoints: plan.Endpoints{Target: wire.URL, Transports: w.Schemes()}})
	must(err)
	p.Limits.HistoryBytes = 1 << 18 // so that it is soon full, as in a long run
	routes, err := p.PlannedRoutes(p.Worker.RunID)
	must(err)
	feeds, err := send.OpenFeeds(p, time.Now())
	must(err)
	c := control.New(clock.Portable())
	t.Cleanup(c.Stop)
	r.sender, err = send.New(p, feeds, routes.Publish, c)
	must(err)
	must(r.sender.Connect(t.Context()))
	r.feed, r.Subscribers = feeds.Own[0], New(p, Feed{PublisherIDs: feeds.PublisherIDs, Proves: true, Originals: &history.Finder{Own: r.sender.KeepHistory()}}, routes, c)
	c.Window.Open(c.Clock.Now(), 0, s.Duration)
	return r
}

func everything([]byte) bool { return true }

func TestMemoryOfFinishedFixturesIsBounded(t *testing.T) {
	r := newRig(t, "fixtures: 2\nsources: 1\nsports: [horse-racing]\nspeed: 5000\nconflate: 1m\nduration: 60s", func(payload []byte) bool {
		return !bytes.Contains(payload, []byte(`"x_last"`)) || payload[len(payload)/2]%2 != 0
	})
	r.sender.SendRound(math.MaxInt, synth.Closing)
	var result results.Result
	r.Report(&result, Sent{Tally: r.sender.Tally()})
	fixtures, kept := result.Book.Matched+result.Book.Damaged, len(r.consumers[0].streams.byKey)
	if fixtures < 150 || kept > 45 || result.Messages.Duplicated != 0 {
		t.Errorf("%d streams kept after %d fixtures: %+v", kept, fixtures, result.Messages)
	}
}

func TestSlowSubscriberIsInvalid(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "fixtures: 4\nsources: 1\nsports: [soccer]\nrate: 5000\nwarmup: 0\nduration: 1s", everything)
		// The decoder reads its clock around each Merge Patch, which makes a place to dawdle.
		r.workspaces.all[0].decoder.Clock = func() int64 {
			time.Sleep(100 * time.Millisecond)
			return r.control.Clock.Now()
		}
		r.sender.SendRound(math.MaxInt, synth.Closing)
		var result results.Result
		r.Report(&result, Sent{Tally: r.sender.Tally()})
		if result.Judge(); result.Verdict != results.Invalid || !strings.Contains(strings.Join(result.Reasons, " "), "was busy") {
			t.Errorf("%s: %q", result.Verdict, result.Reasons)
		}
	})
}

func TestTimeInTheSocketBehindAStalledDecoderIsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var waiting []transport.Delivery
		r := newRig(t, "fixtures: 4\nsources: 1\nsports: [soccer]\nrate: 1000\nwarmup: 0\nduration: 1s", func(payload []byte) bool {
			waiting = append(waiting, transport.Delivery{Payload: bytes.Clone(payload)})
			return false
		})
		r.sender.SendRound(1000, synth.Closing)
		stall := sync.OnceFunc(func() { time.Sleep(200 * time.Millisecond) })
		r.workspaces.all[0].decoder.Clock = func() int64 { stall(); return r.control.Clock.Now() }
		for read := range slices.Chunk(waiting, 5) {
			r.groups[0].subscribers[0].handle(read)
		}
		result := results.Result{Rate: results.Rate{Target: new(0.0)}}
		r.Report(&result, Sent{Tally: r.sender.Tally()})
		result.Judge()
		if late := result.Latency[results.EndToEnd].Max; result.Verdict != results.Invalid || !strings.Contains(result.Reasons[0], "stall") ||
			late != 200e6 || result.LessOwn[results.EndToEnd].Max != 0 {
			t.Errorf("%s with %d ns, %d of them not own: %q", result.Verdict, late, result.LessOwn[results.EndToEnd].Max, result.Reasons)
		}
	})
}

// Stamping, counting, applying and recording add no allocation to a tick's.
func TestTickPathAllocatesNothing(t *testing.T) {
	r := newRig(t, "{fixtures: 5, sports: [soccer], conflate: 0, rate: max, warmup: 0s, duration: 1h}", everything)
	sendOne := func() { r.sender.SendRound(1, synth.Live) }
	var ticks, allocating int
	for ticks < 500 {
		if r.sent < 5000 || !r.feed.InPlay() || r.feed.Pending.Ticks != 1 {
			sendOne()
		} else if ticks++; mallocsOf(sendOne) > 0 {
			allocating++
		}
	}
	// The book remembers each price the first time that it sees it.
	if delivered := r.Counts().Delivered; allocating > ticks/50 || delivered < 5500 {
		t.Errorf("%d of %d ticks allocated, and %d messages were delivered", allocating, ticks, delivered)
	}
}

// mallocsOf counts the allocations of one call, which AllocsPerRun would make twice.
func mallocsOf(call func()) float64 {
	warmedUp := false
	return testing.AllocsPerRun(1, func() {
		if warmedUp {
			call()
		}
		warmedUp = true
	})
}
