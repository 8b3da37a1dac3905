package fleet

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/bench/internal/pull"
	"github.com/tickstorm/tickstorm/bench/internal/runner"
	"github.com/tickstorm/tickstorm/results"
)

// Work is one worker's whole life. It takes its orders from the environment and reports on out.
// Worker 0 returns the fleet's result, and the others return nil.
func Work(ctx context.Context, getenv func(string) string, out io.Writer) (*results.Result, error) {
	w := &worker{out: json.NewEncoder(out), lead: getenv(leadVariable), host: getenv(hostVariable), clock: clock.New()}
	var err error
	if w.orders, w.index, err = readOrders(getenv); err != nil {
		w.print(line{failure: failureOf(err)})
		return nil, err
	}
	if w.index != 0 {
		return nil, w.work(ctx)
	}
	result, err := w.leadFleet(ctx)
	if err != nil {
		w.print(line{failure: failureOf(err)})
		return nil, err
	}
	return result, w.printResult(result)
}

type worker struct {
	*orders
	index      int
	lead, host string
	clock      *clock.Clock
	conn       *nats.Conn
	progress   atomic.Pointer[bench.Progress]

	outMu sync.Mutex
	out   *json.Encoder
}

func (w *worker) print(value any) {
	w.outMu.Lock()
	defer w.outMu.Unlock()
	_ = w.out.Encode(value) // nobody is left to tell
}

func (w *worker) printResult(result *results.Result) error {
	var encoded bytes.Buffer
	err := result.WriteJSON(&encoded)
	if err == nil {
		w.print(json.RawMessage(encoded.Bytes()))
	}
	return err
}

func (w *worker) leadFleet(ctx context.Context) (*results.Result, error) {
	_, port, err := net.SplitHostPort(w.lead)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", leadVariable, err)
	}
	h, err := startHub(w.orders, w.host, port)
	if err != nil {
		return nil, err
	}
	defer h.close()
	w.lead = h.server.Addr().String()
	w.print(line{Listening: w.lead})
	var working sync.WaitGroup
	working.Go(func() {
		if err := w.work(ctx); err != nil {
			h.mu.Lock()
			defer h.mu.Unlock()
			h.members[0].gone, h.failure = true, cmp.Or(h.failure, failureOf(err))
			h.stop("worker 0 could not go on")
		}
	})
	h.watch(func(progress bench.Progress) { w.print(line{Progress: &progress}) })
	working.Wait()
	return h.outcome()
}

// work runs this worker's share and hands it in. It fails only if it cannot.
func (w *worker) work(outer context.Context) error {
	ctx, stop := context.WithCancelCause(outer)
	defer stop(nil)
	connected, disconnected := context.WithCancelCause(context.WithoutCancel(outer))
	defer disconnected(nil)
	defer context.AfterFunc(connected, func() { stop(context.Cause(connected)) })()
	if err := w.connect(ctx, func() { disconnected(errors.New("worker 0 was lost")) }); err != nil {
		return err
	}
	defer w.conn.Close()
	if _, err := w.conn.Subscribe(stopSubject, func(m *nats.Msg) { stop(errors.New(string(m.Data))) }); err != nil {
		return err
	}

	var in handIn
	part, err := w.run(ctx, connected, &in.UncertaintyNs)
	in.failure = failureOf(err)
	var message bytes.Buffer
	encoder := json.NewEncoder(&message)
	if err = encoder.Encode(in); err == nil && part != nil {
		err = encoder.Encode(part)
	}
	if err == nil {
		_, err = w.ask(connected, handInSubject, message.Bytes())
	}
	if err != nil && part != nil && w.index != 0 {
		return errors.Join(err, w.printResult(part))
	}
	return err
}

// connect waits for worker 0, whose pod may start later. After that a lost connection is final.
func (w *worker) connect(ctx context.Context, lost func()) (err error) {
	ctx, cancel := context.WithTimeout(ctx, w.StartTimeout)
	defer cancel()
	for {
		w.conn, err = nats.Connect(w.lead, nats.Token(w.token), nats.NoReconnect(), nats.ClosedHandler(func(*nats.Conn) { lost() }),
			nats.PingInterval(silenceLimit/2), nats.MaxPingsOutstanding(2))
		if err == nil {
			return nil
		}
		if errors.Is(err, nats.ErrAuthorization) {
			cancel()
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("reaching worker 0 at %s: %w", w.lead, err)
		case <-time.After(pulseInterval):
		}
	}
}

func (w *worker) subject(kind string) string { return kind + "." + strconv.Itoa(w.index) }

func (w *worker) ask(ctx context.Context, kind string, data []byte) (exchanged, error) {
	var answer exchanged
	reply, err := w.conn.RequestWithContext(ctx, w.subject(kind), data)
	if err != nil {
		return answer, cmp.Or(context.Cause(ctx), err)
	}
	if err = json.Unmarshal(reply.Data, &answer); err == nil && answer.Failure != "" {
		err = errors.New(answer.Failure)
	}
	return answer, err
}

func (w *worker) run(ctx, connected context.Context, uncertaintyNs *int64) (*results.Result, error) {
	settings, err := w.settings()
	if err != nil {
		return nil, err
	}
	go w.pulse(connected)
	joined, err := w.ask(ctx, joinSubject, nil)
	if err != nil {
		return nil, err
	}
	before, err := w.measureOffset(ctx)
	if err != nil {
		return nil, err
	}
	settings.Worker = plan.Worker{Index: w.index, Count: w.Workers, RunID: joined.RunID, Host: w.host}
	p, err := plan.New(settings)
	if err != nil {
		return nil, err
	}
	part, err := runner.Run(ctx, p, runner.Setting{
		Target: p.Target, Clock: w.clock.Shifted(time.Duration(before.offsetNs)), Network: pull.TCP{}, Fleet: throughHub{w, connected},
		Progress: func(progress bench.Progress) { w.progress.Store(&progress) },
	})
	if err != nil {
		return nil, err
	}
	*uncertaintyNs = before.errorNs
	// Without worker 0 there is no second reading, and the run is invalid anyway.
	if after, err := w.measureOffset(connected); err == nil {
		*uncertaintyNs = before.widenedBy(after)
	}
	return part, nil
}

// throughHub is the runner.Fleet of a worker, for as long as it is connected to the hub.
type throughHub struct {
	worker    *worker
	connected context.Context
}

func (h throughHub) Exchange(ctx context.Context, mine []byte) (others [][]byte, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(h.connected, func() { cancel(context.Cause(h.connected)) })()
	answer, err := h.worker.ask(ctx, exchangeSubject, mine)
	for index, part := range answer.Parts {
		if index != h.worker.index && part != nil {
			others = append(others, part)
		}
	}
	return others, err
}

func (throughHub) StartDelay() time.Duration { return 500 * time.Millisecond }

func (w *worker) pulse(connected context.Context) {
	for ticks := time.Tick(pulseInterval); ; {
		select {
		case <-connected.Done():
			return
		case <-ticks:
			encoded, _ := json.Marshal(w.progress.Load())        // plain data
			_ = w.conn.Publish(w.subject(pulseSubject), encoded) // a lost connection ends the run by itself
		}
	}
}

// reading is the hub's clock minus this worker's, give or take errorNs.
type reading struct{ offsetNs, errorNs int64 }

// widenedBy bounds the error of having used this reading until a later one was taken.
func (r reading) widenedBy(later reading) int64 {
	return max(r.errorNs, later.errorNs) + max(later.offsetNs-r.offsetNs, r.offsetNs-later.offsetNs)
}

// measureOffset keeps the quickest of several round trips. The hub read its clock at some point
// within the trip, so the middle is wrong by at most half of it, however lopsided the path.
func (w *worker) measureOffset(ctx context.Context) (reading, error) {
	const trips = 50
	ctx, cancel := context.WithTimeout(ctx, 3*silenceLimit)
	defer cancel()
	best := reading{errorNs: math.MaxInt64}
	for range trips {
		sentNs := w.clock.Now()
		reply, err := w.conn.RequestWithContext(ctx, timeSubject, nil)
		halfTripNs := (w.clock.Now() - sentNs) / 2
		if err != nil {
			return best, fmt.Errorf("measuring the clock's offset: %w", err)
		}
		hubNs, err := strconv.ParseInt(string(reply.Data), 10, 64)
		if err != nil {
			return best, err
		}
		if halfTripNs < best.errorNs {
			best = reading{hubNs - sentNs - halfTripNs, halfTripNs}
		}
	}
	return best, nil
}
