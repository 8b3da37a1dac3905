//go:build unix

package wholerun

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

const (
	roundLimit    = 3 * time.Minute
	batchMessages = 100
	// A wave fits in the sockets, and in what any transport may have unacknowledged.
	waveMessages = 1000
	// settling is shared among a round's waves, for the server to send each before the subscribers wake.
	settling = time.Second
	// orderVariable holds a child's order, and is what tells a benchmark that it is in the child.
	orderVariable = "TICKSTORM_RECEIVING_ORDER"
)

// Contest is a transport's subscribers against those of the protocol's usual client.
type Contest struct {
	New, SubscribeNew transport.New // SubscribeNew is set where subscribers use another transport
	QoS               int
	// Deliveries is about how many to time in a round, over all subscribers. Give a slow server fewer.
	Deliveries int
	// Start starts the server. It is not called in the subscribing process.
	Start func(b *testing.B) Server
	// Usual subscribes one usual client, and leaves it receiving until the process ends.
	Usual func(b *testing.B, seat Seat)
}

// Server says how to reach a contest's broker.
type Server struct {
	URL, SubscribeTo string // SubscribeTo is empty if it is the same
	Login            transport.Login
	AuthorityPEM     []byte // for TLS
}

// Seat is what one usual client needs. Whatever the run creates is there already, and empty.
type Seat struct {
	transport.Config // the subscribing side's
	Name             string
	Received         func(count int)
}

type side string

const (
	wholePath     side = "tickstorm"
	transportOnly side = "transport"
	usualClient   side = "baseline"
)

// order tells a child process what to receive.
type order struct {
	Server
	Side                  side
	RunID                 string
	Subscribers, Messages int
}

// step is one thing that a child asks of its parent.
type step struct {
	ConnectAs string // a run's id
	Publish   []transport.Message
	Keep      []transport.Message
	Wave      bool          // publish the next wave of what was kept
	CPUTime   time.Duration // of the flood; the last step
}

// CompareReceiving reports deliveries a CPU second, at 1 and 20 subscribers: of a whole run with an
// exact ledger, of its transport alone, and of usual clients that only count. Each side is a
// process on one thread, and is timed only while this one floods it with the same messages, so
// neither start-up, publishing nor the server is in any figure. It is stopped while each wave of
// the flood gathers: a client that keeps up with a slower server would only time the kernel's wake-ups.
func CompareReceiving(b *testing.B, contest Contest) {
	var given order
	var server Server
	encoded, isChild := os.LookupEnv(orderVariable)
	if isChild {
		must(b, json.Unmarshal([]byte(encoded), &given))
	} else {
		server = contest.Start(b)
	}
	for _, subscribers := range []int{1, 20} {
		b.Run(fmt.Sprint("subscribers=", subscribers), func(b *testing.B) {
			if isChild {
				contest.obey(b, given)
			}
			var deliveries float64
			seconds := map[side]float64{}
			for b.Loop() {
				var flood []transport.Message
				for _, each := range []side{wholePath, transportOnly, usualClient} {
					round := order{server, each, strings.ToLower(rand.Text()[:10]), subscribers, contest.Deliveries / subscribers}
					seconds[each] += contest.play(b, round, &flood).Seconds()
				}
				deliveries += float64(len(flood) * subscribers)
			}
			b.ReportMetric(0, "ns/op")
			for each, spent := range seconds {
				b.ReportMetric(deliveries/spent, string(each)+"/cpu-s")
			}
			b.ReportMetric(seconds[usualClient]/seconds[wholePath], "ratio")
		})
	}
}

// play publishes for one child, and returns its CPU time. The whole run makes the flood, and the others are sent it again.
func (c Contest) play(b *testing.B, round order, flood *[]transport.Message) time.Duration {
	ctx, cancel := context.WithTimeout(b.Context(), roundLimit)
	defer cancel()
	var closers []func()
	defer func() {
		for _, closeOne := range slices.Backward(closers) {
			closeOne()
		}
	}()
	connect := func(runID string) transport.Publisher {
		broker, err := c.New(c.config(b, round.Server, round.URL, runID))
		must(b, err)
		closers = append(closers, func() { _ = broker.Close(ctx) }) // the child may have removed it all
		out, err := broker.Publisher(ctx, transport.Client{ID: runID + "-flood", Login: round.Login}, new(transporttest.Meter))
		must(b, err)
		closers = append(closers, func() { out.Close() })
		return out
	}
	var out transport.Publisher
	if round.Side != wholePath {
		out, round.Messages = connect(round.RunID), len(*flood)
	}
	publish := func(messages []transport.Message) {
		for batch := range slices.Chunk(messages, batchMessages) {
			must(b, out.Publish(batch, 0))
		}
		must(b, out.Flush(ctx))
	}
	process, steps, await := startChild(ctx, b, round)
	closers = append(closers, func() {
		cancel()
		await()
	})
	for sent := 0; ; {
		var next step
		if err := steps.Decode(&next); err != nil {
			b.Fatalf("the %s side stopped (%v): %s", round.Side, err, await())
		}
		switch {
		case next.ConnectAs != "":
			out = connect(next.ConnectAs)
		case next.Publish != nil:
			publish(next.Publish)
		case next.Keep != nil:
			*flood = next.Keep
		case next.Wave:
			wave := (*flood)[sent:min(sent+waveMessages, len(*flood))]
			sent += len(wave)
			must(b, process.Signal(syscall.SIGSTOP))
			publish(wave)
			time.Sleep(settling * time.Duration(len(wave)) / time.Duration(len(*flood)))
			must(b, process.Signal(syscall.SIGCONT))
		default:
			closers = closers[:len(closers)-1]
			await()
			return next.CPUTime
		}
	}
}

// startChild runs this same benchmark in another process. await returns how it ended and what it printed.
func startChild(ctx context.Context, b *testing.B, round order) (process *os.Process, steps *gob.Decoder, await func() string) {
	encoded, err := json.Marshal(round)
	must(b, err)
	fromChild, toParent, err := os.Pipe()
	must(b, err)
	defer toParent.Close()
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(b.Name()), "/", "$/^") + "$"
	child := exec.CommandContext(ctx, os.Args[0], "-test.run=^$", "-test.bench="+pattern)
	var output strings.Builder
	child.Env = append(os.Environ(), orderVariable+"="+string(encoded), "GOMAXPROCS=1")
	child.Stdout, child.Stderr, child.ExtraFiles = &output, &output, []*os.File{toParent}
	must(b, child.Start())
	return child.Process, gob.NewDecoder(fromChild), sync.OnceValue(func() string {
		defer fromChild.Close()
		return fmt.Sprintln(child.Wait(), &output)
	})
}

func (c Contest) config(b *testing.B, server Server, rawURL, runID string) transport.Config {
	address, err := url.Parse(rawURL)
	must(b, err)
	config := transport.Config{URL: address, QoS: c.QoS, RunID: runID, Login: server.Login}
	if server.AuthorityPEM != nil {
		config.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
		config.TLS.RootCAs.AppendCertsFromPEM(server.AuthorityPEM)
	}
	return config
}
