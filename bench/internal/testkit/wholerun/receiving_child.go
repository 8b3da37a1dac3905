//go:build unix

package wholerun

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

const (
	// profilesVariable names a folder for the CPU profile of each flood.
	profilesVariable = "TICKSTORM_PROFILES"
	// ballastBytes keeps a client with a tiny heap from collecting garbage far more often than a run does.
	ballastBytes = 64 << 20
)

// child is the subscribing process of one round.
type child struct {
	order
	b      *testing.B
	parent *gob.Encoder

	unasked int          // messages of the flood
	awaited atomic.Int64 // deliveries of the wave
	began   time.Duration
	spent   chan time.Duration
}

// obey receives one flood, reports its CPU time and ends the process.
func (c Contest) obey(b *testing.B, given order) {
	ballast := make([]byte, ballastBytes)
	me := &child{order: given, b: b, parent: gob.NewEncoder(os.NewFile(3, "parent")), spent: make(chan time.Duration, 1)}
	config := c.config(b, given.Server, cmp.Or(given.SubscribeTo, given.URL), given.RunID)
	if c.SubscribeNew == nil {
		c.SubscribeNew = c.New
	}
	if given.Side == wholePath {
		me.run(c, config)
	} else {
		if given.Side == transportOnly {
			c.Usual = c.subscribeBare
		}
		for i := range given.Subscribers {
			c.Usual(b, Seat{config, fmt.Sprint(given.RunID, "-", i), me.received})
		}
		me.askForFlood(given.Messages)
	}
	me.ask(step{CPUTime: <-me.spent})
	runtime.KeepAlive(ballast)
	os.Exit(0)
}

func (c Contest) subscribeBare(b *testing.B, seat Seat) {
	broker, err := c.SubscribeNew(seat.Config)
	must(b, err)
	in, err := broker.Subscriber(b.Context(), transport.Client{ID: seat.Name, Login: seat.Login}, transport.Subscription{Filters: []string{openbook.Root + "#"}})
	must(b, err)
	Keep(func() error { return in.Receive(func(batch []transport.Delivery) { seat.Received(len(batch)) }) })
}

// Keep calls a subscriber's receive again and again in the background. An error ends the round.
func Keep(receive func() error) {
	go func() {
		for {
			if err := receive(); err != nil {
				panic(err)
			}
		}
	}()
}

func (c *child) run(contest Contest, subscribing transport.Config) {
	scenario, err := scenarios.Builtin("firehose")
	must(c.b, err)
	load := parse(c.b, fmt.Sprintf("rate: %d\nwarmup: 0\nduration: 1s\nsubscribers: %d", c.Messages, c.Subscribers), contest.QoS)
	scenario.QoS, scenario.Rate, scenario.Warmup, scenario.Duration, scenario.Subscribers = load.QoS, load.Rate, load.Warmup, load.Duration, load.Subscribers
	config := aim(bench.Config{Scenario: scenario}, transporttest.Target{URL: c.URL, SubscribeTo: c.SubscribeTo, Login: c.Login})
	scheme, _, _ := strings.Cut(c.URL, ":")
	config.TLS, config.Transports = subscribing.TLS, transport.Schemes{scheme: c.dam(contest.New)}
	config.Transports[subscribing.URL.Scheme] = c.dam(contest.SubscribeNew)
	result, err := bench.Run(c.b.Context(), config)
	must(c.b, err)
	// The verdict is left out, because messages that were held back are late.
	m, converged := result.Messages, result.Book.Converged
	if m.Delivered == 0 || m.Delivered != m.Expected || m.Lost+m.Duplicated+m.Corrupt+m.Foreign != 0 || converged == nil || !*converged {
		c.b.Fatalf("the ledger is not exact: %+v %+v %q", m, result.Book, result.Reasons)
	}
}

func (c *child) ask(next step) {
	if err := c.parent.Encode(next); err != nil {
		panic(err)
	}
}

func (c *child) askForFlood(messages int) {
	runtime.GC()
	if folder := os.Getenv(profilesVariable); folder != "" {
		file, err := os.Create(filepath.Join(folder, strings.ReplaceAll(c.b.Name(), "/", "-")+"-"+string(c.Side)+".pprof"))
		must(c.b, err)
		must(c.b, pprof.StartCPUProfile(file))
	}
	c.began, c.unasked = cpuTime(), messages
	c.askForWave()
}

func (c *child) askForWave() {
	messages := min(c.unasked, waveMessages)
	c.unasked -= messages
	c.awaited.Store(int64(messages * c.Subscribers))
	c.ask(step{Wave: true})
}

func (c *child) received(count int) {
	switch left := c.awaited.Add(-int64(count)); {
	case left > 0 || left+int64(count) <= 0:
	case c.unasked > 0:
		c.askForWave()
	default:
		spent := cpuTime() - c.began
		pprof.StopCPUProfile()
		c.spent <- spent
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a wrong argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// dammed is a transport whose subscribers are counted, and whose publisher is the parent's.
type dammed struct {
	transport.Transport
	child  *child
	config transport.Config
}

func (c *child) dam(build transport.New) transport.New {
	return func(config transport.Config) (transport.Transport, error) {
		built, err := build(config)
		return dammed{built, c, config}, err
	}
}

func (d dammed) Subscriber(ctx context.Context, client transport.Client, subscription transport.Subscription) (transport.Subscriber, error) {
	in, err := d.Transport.Subscriber(ctx, client, subscription)
	return countedSubscriber{in, d.child}, err
}

type countedSubscriber struct {
	transport.Subscriber
	child *child
}

func (s countedSubscriber) Receive(handle func([]transport.Delivery)) error {
	return s.Subscriber.Receive(func(batch []transport.Delivery) {
		handle(batch)
		s.child.received(len(batch))
	})
}

func (d dammed) Publisher(_ context.Context, _ transport.Client, meter transport.Meter) (transport.Publisher, error) {
	d.child.ask(step{ConnectAs: d.config.RunID})
	return &holdingPublisher{dammed: d, meter: meter}, nil
}

// holdingPublisher passes on the probe and the opening. From the first price on it holds everything
// back until the run's last Flush, when the sending side has no work left.
type holdingPublisher struct {
	dammed
	meter transport.Meter
	held  []transport.Message
}

func (p *holdingPublisher) Publish(batch []transport.Message, mark int64) error {
	var passed []transport.Message
	for _, message := range batch {
		if message.Payload = bytes.Clone(message.Payload); p.held != nil || bytes.HasSuffix(message.Topic, []byte("/odds/change")) {
			p.held = append(p.held, message)
		} else {
			passed = append(passed, message)
		}
	}
	if passed != nil {
		p.child.ask(step{Publish: passed})
	}
	if p.config.QoS > 0 {
		p.meter.Acked(mark, len(batch))
	}
	return nil
}

func (p *holdingPublisher) Flush(context.Context) error {
	if count := len(p.held); count > 0 {
		p.child.ask(step{Keep: p.held})
		p.held = nil
		p.child.askForFlood(count)
	}
	return nil
}

func (*holdingPublisher) Close() error { return nil }
