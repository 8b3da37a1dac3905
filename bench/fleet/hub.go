package fleet

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/results"
)

// The control channel's subjects. A worker adds its index to those that it sends on.
const (
	timeSubject     = "time"
	joinSubject     = "join"
	pulseSubject    = "pulse"
	exchangeSubject = "exchange"
	handInSubject   = "hand-in"
	stopSubject     = "stop"

	pulseInterval   = 500 * time.Millisecond
	silenceLimit    = 10 * time.Second
	maxMessageBytes = 64 << 20
)

// exchanged answers a join or an exchange, once every worker that is left has asked.
type exchanged struct {
	RunID   string
	Parts   [][]byte
	Failure string
}

// handIn is the first line of a worker's last message. Its result follows, if it has one, and is
// kept outside so that it is parsed only once.
type handIn struct {
	failure // why it could not start
	// UncertaintyNs bounds the error of its clock against the hub's.
	UncertaintyNs int64
}

// hub is the meeting point in worker 0. It never retries or replaces anything: a worker that
// falls silent stops the run.
type hub struct {
	orders *orders
	server *server.Server
	conn   *nats.Conn
	runID  string
	done   chan struct{}

	mu      sync.Mutex
	members []member
	total   *results.Result
	missing []results.Fault // one for each worker that was lost
	failure failure         // the first reason that a worker could not start
	stopped string          // why the run was stopped
}

type member struct {
	heard         time.Time // zero until it arrives
	joined        bool
	gone          bool // it has handed in, or is lost
	waiting       *nats.Msg
	progress      bench.Progress
	uncertaintyNs int64
}

func startHub(o *orders, host, port string) (*hub, error) {
	number, _ := strconv.Atoi(port)
	h := &hub{orders: o, runID: plan.NewRunID(), done: make(chan struct{}), members: make([]member, o.Workers)}
	var err error
	h.server, err = server.NewServer(&server.Options{
		Host: host, Port: cmp.Or(number, server.RANDOM_PORT), Authorization: o.token, NoLog: true, NoSigs: true,
		MaxPayload: maxMessageBytes, MaxPending: 4 * maxMessageBytes,
	})
	if err != nil {
		return nil, err
	}
	if h.server.Start(); !h.server.ReadyForConnections(5 * time.Second) {
		h.server.Shutdown()
		return nil, fmt.Errorf("the control channel could not listen on %s", net.JoinHostPort(host, port))
	}
	if h.conn, err = nats.Connect("", nats.InProcessServer(h.server), nats.Token(o.token)); err != nil {
		h.server.Shutdown()
		return nil, err
	}
	reference := clock.New()
	_, err = h.conn.Subscribe(timeSubject, func(m *nats.Msg) { _ = m.Respond(strconv.AppendInt(nil, reference.Now(), 10)) })
	// Each kind has its own queue, so that a pulse never waits behind the merging of many results.
	for _, kind := range []string{joinSubject, pulseSubject, exchangeSubject, handInSubject} {
		var workers *nats.Subscription
		if err == nil {
			workers, err = h.conn.Subscribe(kind+".*", h.receive)
		}
		if err == nil {
			err = workers.SetPendingLimits(-1, 16*maxMessageBytes)
		}
	}
	if err = cmp.Or(err, h.conn.Flush()); err != nil {
		h.close()
		return nil, err
	}
	return h, nil
}

func (h *hub) close() {
	// A worker hangs up once it has heard that its part arrived. Cut off sooner, it would report a failure.
	for deadline := time.Now().Add(silenceLimit / 2); h.server.NumClients() > 1 && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	h.conn.Close()
	h.server.Shutdown()
	h.server.WaitForShutdown()
}

func (h *hub) receive(m *nats.Msg) {
	kind, number, _ := strings.Cut(m.Subject, ".")
	index, err := strconv.Atoi(number)
	if err != nil || index < 0 || index >= len(h.members) {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	from := &h.members[index]
	if from.gone || kind == joinSubject && from.joined {
		respond(m, exchanged{Failure: fmt.Sprintf("worker %d has been given up, or has started twice", index)})
		return
	}
	from.heard = time.Now()
	switch kind {
	case pulseSubject:
		_ = json.Unmarshal(m.Data, &from.progress) // progress is only for show
	case joinSubject, exchangeSubject:
		from.joined, from.waiting = true, m
	case handInSubject:
		h.accept(index, m)
	}
	h.answer()
}

func respond(m *nats.Msg, answer exchanged) {
	encoded, _ := json.Marshal(answer) // plain data
	_ = m.Respond(encoded)             // a worker that hears nothing falls silent in turn
}

func (h *hub) accept(index int, m *nats.Msg) {
	var in handIn
	var part *results.Result
	first, rest, _ := bytes.Cut(m.Data, []byte("\n"))
	err := json.Unmarshal(first, &in)
	if err == nil && len(rest) > 0 {
		part, err = results.Read(bytes.NewReader(rest))
	}
	if err != nil {
		h.lose(results.Fault{Kind: results.WorkerUnreadable, Worker: index, Detail: err.Error()})
		return
	}
	h.total = merge(h.total, part)
	h.members[index].uncertaintyNs = in.UncertaintyNs
	if in.Failure != "" && h.stopped == "" {
		h.failure = failureOf(fmt.Errorf("worker %d: %w", index, in.err()))
		h.stop(h.failure.Failure)
	}
	h.members[index].gone = true
	respond(m, exchanged{})
}

func (h *hub) lose(fault results.Fault) {
	h.members[fault.Worker].gone, h.missing = true, append(h.missing, fault)
	h.stop(fmt.Sprintf("worker %d was lost", fault.Worker))
}

func (h *hub) stop(why string) {
	if h.stopped == "" {
		h.stopped = why
		_ = h.conn.Publish(stopSubject, []byte(why)) // a worker that misses it hears at its next exchange
	}
}

// answer releases the workers that are waiting, once no other can still come.
func (h *hub) answer() {
	if slices.ContainsFunc(h.members, func(m member) bool { return !m.gone && m.waiting == nil }) {
		return
	}
	answer, left := exchanged{RunID: h.runID, Parts: make([][]byte, len(h.members))}, 0
	for index, m := range h.members {
		if m.gone {
			answer.Failure = cmp.Or(h.stopped, fmt.Sprintf("worker %d left early", index))
		} else {
			answer.Parts[index], left = m.waiting.Data, left+1
		}
	}
	encoded, _ := json.Marshal(answer) // plain data
	for index := range h.members {
		if m := &h.members[index]; !m.gone {
			_ = m.waiting.Respond(encoded)
			m.waiting = nil
		}
	}
	select {
	case <-h.done:
	default:
		if left == 0 {
			close(h.done)
		}
	}
}

// watch reports the fleet's progress and gives up on silent workers, until all are gone. Once the
// run has been stopped it waits for no new ones.
func (h *hub) watch(report func(bench.Progress)) {
	began := time.Now()
	for ticks := time.Tick(pulseInterval); ; {
		select {
		case <-h.done:
			return
		case <-ticks:
		}
		h.mu.Lock()
		total := bench.Progress{Step: "waiting for workers", Total: h.orders.Scenario.End()}
		for index, m := range h.members {
			switch {
			case m.gone:
			case m.heard.IsZero() && h.members[0].gone && h.missing == nil:
				h.members[index].gone = true
			case m.heard.IsZero() && time.Since(began) > h.orders.StartTimeout:
				h.lose(results.Fault{Kind: results.WorkerAbsent, Worker: index, WaitNs: int64(h.orders.StartTimeout)})
			case !m.heard.IsZero() && time.Since(m.heard) > silenceLimit:
				h.lose(results.Fault{Kind: results.WorkerSilent, Worker: index, WaitNs: int64(silenceLimit)})
			}
			total.Step, total.Elapsed = cmp.Or(m.progress.Step, total.Step), max(total.Elapsed, m.progress.Elapsed)
			total.Messages.Add(m.progress.Messages)
			total.EndToEnd.Merge(m.progress.EndToEnd)
			total.SendLag.Merge(m.progress.SendLag)
		}
		h.answer()
		h.mu.Unlock()
		report(total)
	}
}

// outcome is the judged result, or why the run could not start.
func (h *hub) outcome() (*results.Result, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.total == nil && h.missing == nil {
		return nil, cmp.Or(h.failure, failure{Failure: "the fleet was stopped before it started"}).err()
	}
	if h.total != nil {
		// A latency spans two clocks, and at worst they are the two least certain.
		slices.SortFunc(h.members, func(a, b member) int { return cmp.Compare(b.uncertaintyNs, a.uncertaintyNs) })
		h.total.Fleet = &results.Fleet{}
		if len(h.members) > 1 {
			h.total.Fleet.ClockUncertaintyNs = h.members[0].uncertaintyNs + h.members[1].uncertaintyNs
		}
	}
	if h.failure.Failure != "" {
		h.missing = append(h.missing, results.Fault{Kind: results.PartMissing, Detail: h.failure.Failure})
	}
	return h.orders.conclude(h.total, h.missing), nil
}
