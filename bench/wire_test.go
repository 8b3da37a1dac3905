package bench

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/transport"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// wire is a broker in memory. On the fake clock of synctest it takes no time at all, so every
// figure has one right value.
type wire struct {
	unordered, filtersInClient bool
	delay                      time.Duration
	// patient lets a run on the real clock finish its work, however busy the test machine is.
	patient    bool
	queueLimit int // messages for one subscriber, beyond which they are dropped
	// block says how long a Publish waits for the broker.
	block func(batch []transport.Message) time.Duration
	// route gives what to deliver in place of a message.
	route func(message transport.Delivery) []transport.Delivery

	mu   sync.Mutex
	taps []*tap
	turn int
}

func (w *wire) Describe() transport.Description {
	return transport.Description{Transport: results.Transport{Name: "wire", Ordered: !w.unordered}, FiltersInClient: w.filtersInClient}
}

func (w *wire) Close(context.Context) error { return nil }

type wirePublisher struct {
	*wire
	meter transport.Meter
}

func (w *wire) Publisher(_ context.Context, _ transport.Client, meter transport.Meter) (transport.Publisher, error) {
	return wirePublisher{w, meter}, nil
}

func (wirePublisher) Flush(context.Context) error { return nil }
func (wirePublisher) Close() error                { return nil }

func (p wirePublisher) Publish(batch []transport.Message, _ int64) error {
	if p.block != nil {
		wait := p.block(batch)
		time.Sleep(wait)
		p.meter.Blocked(wait)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, message := range batch {
		deliveries := []transport.Delivery{{Topic: message.Topic, Payload: bytes.Clone(message.Payload)}}
		if p.route != nil {
			deliveries = p.route(deliveries[0])
		}
		for _, delivery := range deliveries {
			p.deliver(delivery)
		}
	}
	return nil
}

func (w *wire) deliver(delivery transport.Delivery) {
	var receivers, sharers []*tap
	for _, t := range w.taps {
		switch {
		case !w.filtersInClient && !slices.ContainsFunc(t.Filters, func(filter string) bool { return openbook.Matches(filter, delivery.Topic) }):
		case t.Share != "":
			sharers = append(sharers, t)
		default:
			receivers = append(receivers, t)
		}
	}
	if w.turn++; len(sharers) > 0 {
		receivers = append(receivers, sharers[w.turn%len(sharers)])
	}
	for _, t := range receivers {
		if w.queueLimit > 0 && len(t.queue) >= w.queueLimit {
			continue
		}
		t.queue, t.dueAt = append(t.queue, delivery), append(t.dueAt, time.Now().Add(w.delay))
		t.changed.Signal()
	}
}

type tap struct {
	transport.Subscription
	wire    *wire
	changed *sync.Cond
	queue   []transport.Delivery
	dueAt   []time.Time
	closed  bool
}

func (w *wire) Subscriber(_ context.Context, _ transport.Client, subscription transport.Subscription) (transport.Subscriber, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := &tap{Subscription: subscription, wire: w, changed: sync.NewCond(&w.mu)}
	w.taps = append(w.taps, t)
	return t, nil
}

func (t *tap) Receive(handle func([]transport.Delivery)) error {
	for {
		t.wire.mu.Lock()
		for len(t.queue) == 0 && !t.closed {
			t.changed.Wait()
		}
		if t.closed {
			t.wire.mu.Unlock()
			return nil
		}
		count, dueAt := 1, t.dueAt[0]
		for count < min(len(t.queue), 100) && !t.dueAt[count].After(time.Now()) {
			count++
		}
		batch := t.queue[:count]
		t.queue, t.dueAt = t.queue[count:], t.dueAt[count:]
		t.wire.mu.Unlock()
		time.Sleep(time.Until(dueAt))
		handle(batch)
	}
}

func (t *tap) Refilter(add, remove []string) error {
	t.wire.mu.Lock()
	defer t.wire.mu.Unlock()
	t.Filters = append(slices.DeleteFunc(t.Filters, func(filter string) bool { return slices.Contains(remove, filter) }), add...)
	return nil
}

func (t *tap) Close() error {
	t.wire.mu.Lock()
	defer t.wire.mu.Unlock()
	t.closed, t.wire.taps = true, slices.DeleteFunc(t.wire.taps, func(other *tap) bool { return other == t })
	t.changed.Signal()
	return nil
}

func parse(t testing.TB, source string) *scenarios.Scenario {
	t.Helper()
	s, err := scenarios.Parse("test.yaml", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// runOn runs a scenario over a wire if there is one.
func runOn(ctx context.Context, w *wire, config Config) (*results.Result, error) {
	r, err := newRun(config)
	if err != nil {
		return nil, err
	}
	if w != nil {
		r.useWire(w)
	}
	return r.execute(ctx)
}

func (r *run) useWire(w *wire) {
	if w.patient {
		r.limits.overrun, r.limits.drain = 2*time.Minute, 2*time.Minute
	}
	for _, l := range r.lanes {
		l.sleep = time.Sleep
	}
	r.config.Target, r.publishRoute = "wire://", &route{Transport: w}
	r.subscribeRoute, r.embedded = r.publishRoute, "in-process" // so the process's CPU time is not judged
}

// simulate runs a scenario over a wire on a fake clock.
func simulate(t *testing.T, w *wire, source string) (result *results.Result) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { result = mustRun(t, w, Config{Scenario: parse(t, source)}) })
	if result == nil {
		t.FailNow()
	}
	return result
}

func mustRun(t *testing.T, w *wire, config Config) *results.Result {
	t.Helper()
	result, err := runOn(t.Context(), w, config)
	if err != nil {
		t.Fatal(err)
	}
	if m := result.Messages; m.Expected != m.Delivered+m.Lost || m.Recovered > m.Lost {
		t.Errorf("the ledger does not add up: %+v", m)
	}
	return result
}

func wantVerdict(t *testing.T, result *results.Result, want results.Verdict) {
	t.Helper()
	if result.Verdict != want {
		t.Errorf("verdict %s, want %s: %q\n%+v\n%+v", result.Verdict, want, result.Reasons, result.Messages, result.Book)
	}
}

func wantConverged(t *testing.T, book results.Book, want bool) {
	t.Helper()
	if book.Converged == nil || *book.Converged != want {
		t.Errorf("want converged %v: %+v", want, book)
	}
}

// wantExact allows for a verdict that only the load on the test machine decided.
func wantExact(t *testing.T, result *results.Result) {
	t.Helper()
	m := result.Messages
	if m.Delivered == 0 || m.Lost+m.Duplicated+m.Reordered+m.Corrupt+m.Unsent != 0 || len(result.Faults) > 0 {
		t.Errorf("the ledger is not clean: %+v %q", m, result.Reasons)
	}
	wantConverged(t, result.Book, true)
}

func percentile(t *testing.T, stages results.Stages, stage results.Stage, p float64) time.Duration {
	t.Helper()
	ns, enough := stages[stage].Percentile(p)
	if !enough {
		t.Fatalf("%s has too few samples for p%v", stage, p)
	}
	return time.Duration(ns)
}

func isOdds(topic []byte) bool { return bytes.HasSuffix(topic, []byte("/odds/change")) }
