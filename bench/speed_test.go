package bench

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/transport"
	"github.com/tickstorm/tickstorm/synth"
)

// pipe is a transport that costs nothing: it hands each batch to a function, if it has one.
type pipe struct {
	*wire
	to func(batch []transport.Message)
}

type pipePublisher struct {
	wirePublisher
	to func(batch []transport.Message)
}

func (p pipe) Publisher(context.Context, transport.Client, transport.Meter) (transport.Publisher, error) {
	return pipePublisher{to: p.to}, nil
}

func (p pipePublisher) Publish(batch []transport.Message, _ int64) error {
	if p.to != nil {
		p.to(batch)
	}
	return nil
}

func runInto(t testing.TB, p pipe, scenario string) *run {
	r, err := newRun(Config{Scenario: parse(t, scenario)})
	if err != nil {
		t.Fatal(err)
	}
	p.wire = &wire{}
	r.useWire(p.wire)
	r.publishRoute.Transport = p
	return r
}

// BenchmarkPublishers runs unpaced into nothing. An operation is a message.
func BenchmarkPublishers(b *testing.B) {
	for _, publishers := range []int{1, 2} {
		b.Run(strconv.Itoa(publishers), func(b *testing.B) {
			var rates float64
			for b.Loop() {
				scenario := fmt.Sprintf("{fixtures: 500, sources: 3, conflate: 0, publishers: %d, subscribers: 0, rate: max, warmup: 500ms, duration: 2s}", publishers)
				result, err := runInto(b, pipe{}, scenario).execute(b.Context())
				if err != nil {
					b.Fatal(err)
				}
				rates += result.Rate.Achieved
			}
			b.ReportMetric(float64(time.Second)*float64(b.N)/rates, "ns/op")
		})
	}
}

// Pacing, stamping, counting, applying and recording add no allocation to a tick's.
func TestTickPathAllocatesNothing(t *testing.T) {
	var r *run
	deliveries := make([]transport.Delivery, 1)
	r = runInto(t, pipe{to: func(batch []transport.Message) {
		deliveries[0] = transport.Delivery{Topic: batch[0].Topic, Payload: batch[0].Payload}
		r.consumers[0].consume(deliveries, r.clock.Now())
	}}, "{fixtures: 5, sports: [soccer], conflate: 0, rate: max, warmup: 0s, duration: 1h}")
	defer r.kill(nil)
	p := r.publishers[0]
	if err := p.connect(t.Context()); err != nil {
		t.Fatal(err)
	}
	r.ordered = true
	r.window.open(r.clock.Now(), 0, time.Hour)
	window, dueNs := r.window.span(), r.clock.Now()
	send := func() {
		p.lane.encode(p, dueNs, window)
		p.lane.seal(p)
		p.lane.send(p, window)
	}
	var ticks, allocating int
	for sent := 0; ticks < 500; sent++ {
		if sent < 5000 || p.next.Phase != synth.Live || p.next.Ticks != 1 {
			send()
		} else if ticks++; mallocsOf(send) > 0 {
			allocating++
		}
		p.next = p.feed.Next()
	}
	// The book remembers each price the first time that it sees it.
	if c := r.consumers[0]; allocating > ticks/50 || c.delivered < 5500 {
		t.Errorf("%d of %d ticks allocated, and %d messages were delivered", allocating, ticks, c.delivered)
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
