package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	_ "github.com/tickstorm/tickstorm/bench/transport/web"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/bench/broker"
	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/testproxy"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
)

// TestMain makes the test binary a worker when it is started as one.
func TestMain(m *testing.M) {
	if os.Getenv(ordersVariable) == "" {
		os.Exit(m.Run())
	}
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	if os.Getenv(LifelineVariable) != "" {
		go func() { _, _ = io.Copy(io.Discard, os.Stdin); cancel() }()
	}
	if _, err := Work(ctx, os.Getenv, os.Stdout); err != nil {
		os.Exit(2)
	}
}

func brokerURL(t *testing.T) string {
	t.Helper()
	started, err := broker.Start("mqtt", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(started.Close)
	return started.URL()
}

func configFor(t *testing.T, target, source string) bench.Config {
	t.Helper()
	s, err := scenarios.Parse("test.yaml", []byte("fixtures: 4\nsources: 1\nsports: [tennis, soccer]\npublishers: 4\nwarmup: 0\n"+source))
	if err != nil {
		t.Fatal(err)
	}
	return bench.Config{Scenario: s, Endpoints: bench.Endpoints{Target: target}}
}

func local(workers int) Fleet { return Fleet{Workers: workers, Command: []string{os.Args[0]}} }

func wantExact(t *testing.T, result *results.Result) {
	t.Helper()
	m := result.Messages
	if m.Delivered == 0 || m.Expected != m.Delivered+m.Recovered || m.Duplicated+m.Foreign+m.Unsent != 0 || len(result.Faults) > 0 ||
		result.Book.Converged == nil || !*result.Book.Converged {
		t.Errorf("%q\n%+v\n%+v", result.Reasons, m, result.Book)
	}
}

func TestAnyNumberOfWorkersSendsTheSameMessages(t *testing.T) {
	t.Parallel()
	ofThisRun := regexp.MustCompile(`"x_(run|sent|seal)":"\w+"|"(sequence|basedOn|references)":\[?\d+|\d{4}-\d\d-\d\dT[\d:.]+Z`)
	sent := func(workers int) map[string]bool {
		var mu sync.Mutex
		messages := map[string]bool{}
		proxy := testproxy.Start(t, brokerURL(t), testproxy.Faults{Rewrite: func(topic string, payload []byte) [][]byte {
			mu.Lock()
			defer mu.Unlock()
			messages[topic+ofThisRun.ReplaceAllString(string(payload), "")] = true
			return [][]byte{payload}
		}})
		result, err := local(workers).Run(t.Context(), configFor(t, proxy.URL(), "speed: 30\nduration: 1s\nsubscribers: [{count: 2, books: 2}]"))
		if err != nil {
			t.Fatal(err)
		}
		if wantExact(t, result); result.Fleet.Workers != workers || result.Book.Keepers != 2 {
			t.Errorf("%+v %+v", result.Fleet, result.Book)
		}
		mu.Lock()
		defer mu.Unlock()
		return maps.Clone(messages)
	}
	if one, four := sent(1), sent(4); len(one) < 100 || !maps.Equal(one, four) {
		t.Errorf("one worker sent %d messages, and four sent %d or different ones", len(one), len(four))
	}
}

func TestSubscribersRecoverFromOtherWorkers(t *testing.T) {
	t.Parallel()
	result, err := local(3).Run(t.Context(), configFor(t, brokerURL(t), `rate: 400
duration: 2s
subscribers:
  - {name: late, count: 3, follow: 2, joinAt: 500ms}
  - {name: dropped, count: 3, recover: true, reconnects: [{at: 500ms, for: 500ms, share: 1}]}
  - {name: pool, count: 2, shared: true}`))
	if err != nil {
		t.Fatal(err)
	}
	if wantExact(t, result); result.Messages.Recovered == 0 {
		t.Errorf("%+v", result.Messages)
	}
}

// startWorkers runs workers in this process, one for each skew, and returns worker 0's result.
func startWorkers(t *testing.T, f Fleet, config bench.Config, skews ...time.Duration) *results.Result {
	t.Helper()
	o, err := f.orders(config)
	if err != nil {
		t.Fatal(err)
	}
	newWorker := func(index int, lead string, out io.Writer) *worker {
		return &worker{orders: o, index: index, lead: lead, host: "127.0.0.1", clock: clock.New().Shifted(skews[index]), out: json.NewEncoder(out)}
	}
	printed, out := io.Pipe()
	var others sync.WaitGroup
	others.Go(func() {
		var first line
		_ = json.NewDecoder(printed).Decode(&first)
		for index := 1; index < len(skews); index++ {
			others.Go(func() { _ = newWorker(index, first.Listening, io.Discard).work(t.Context()) })
		}
		_, _ = io.Copy(io.Discard, printed)
	})
	result, err := newWorker(0, "127.0.0.1:0", out).leadFleet(t.Context())
	_ = out.Close()
	if others.Wait(); err != nil {
		t.Fatal(err)
	}
	return result
}

func TestSkewedClocksAreCorrected(t *testing.T) {
	t.Parallel()
	const path = 5 * time.Millisecond
	proxy := testproxy.Start(t, brokerURL(t), testproxy.Faults{Delay: path})
	result := startWorkers(t, local(2), configFor(t, proxy.URL(), "rate: 400\nduration: 1s\nsubscribers: 2"), 50*time.Millisecond, -50*time.Millisecond)
	wantExact(t, result)
	// Uncorrected, a quarter of the samples would be near -95 ms.
	quickest, bound := time.Duration(result.Latency[results.Transit].Min), time.Duration(result.Fleet.ClockUncertaintyNs)
	if bound <= 0 || quickest < path-bound || quickest > 50*time.Millisecond {
		t.Errorf("the quickest delivery took %v, give or take %v, on a path of %v", quickest, bound, path)
	}
}

func TestDriftWidensTheUncertainty(t *testing.T) {
	if got := (reading{1000, 30}).widenedBy(reading{800, 20}); got != 230 {
		t.Errorf("uncertainty %d, want 230", got)
	}
}

func wantInvalid(t *testing.T, result *results.Result, naming string) {
	t.Helper()
	if result.Verdict != results.Invalid || !strings.Contains(result.Reasons[0], naming) {
		t.Errorf("%s: %q, want invalid naming %q", result.Verdict, result.Reasons, naming)
	}
}

func TestWorkerThatNeverArrivesIsNamed(t *testing.T) {
	t.Parallel()
	f := Fleet{Workers: 3, StartTimeout: 2 * time.Second}
	wantInvalid(t, startWorkers(t, f, configFor(t, brokerURL(t), ""), 0, 0), "Worker 2 did not arrive")
}

func TestWorkerThatDiesIsNamedAndTheRestIsKept(t *testing.T) {
	for victim, naming := range map[int]string{0: "Worker 0 was lost", 2: "Worker 2 died"} {
		t.Run(naming, func(t *testing.T) {
			t.Parallel()
			o, err := local(3).orders(configFor(t, brokerURL(t), "rate: 200\nduration: 10m\nsubscribers: 3"))
			if err != nil {
				t.Fatal(err)
			}
			workers := &processes{command: []string{os.Args[0]}, orders: o}
			defer func() { _ = workers.remove() }()
			if err := workers.start(t.Context()); err != nil {
				t.Fatal(err)
			}
			result, err := collect(t.Context(), workers, o, func(progress bench.Progress) {
				if progress.Elapsed > time.Second {
					workers.children[victim].Kill()
				}
			})
			if err != nil {
				t.Fatal(err)
			}
			if wantInvalid(t, result, naming); result.Latency[results.EndToEnd].Count() < 200 || result.Messages.Lost < 0 {
				t.Errorf("the others' data is missing: %+v", result.Messages)
			}
		})
	}
}

func TestInterruptedFleetKeepsWhatWasMeasured(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	config := configFor(t, brokerURL(t), "rate: 200\nduration: 10m")
	config.Progress = func(progress bench.Progress) {
		if progress.Elapsed > time.Second {
			cancel()
		}
	}
	result, err := local(2).Run(ctx, config)
	if err != nil {
		t.Fatal(err)
	}
	if wantInvalid(t, result, "interrupted"); result.Latency[results.EndToEnd].Count() < 100 {
		t.Errorf("%+v", result.Messages)
	}
}

func TestAbsentBrokerIsAnError(t *testing.T) {
	t.Parallel()
	gone, err := broker.Start("mqtt", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	gone.Close()
	if _, err := local(2).Run(t.Context(), configFor(t, gone.URL(), "")); err == nil || !strings.Contains(err.Error(), "connecting") {
		t.Errorf("error %v", err)
	}
}

func TestFleetsOwnLimitIsNotTheBrokers(t *testing.T) {
	t.Parallel()
	config := configFor(t, brokerURL(t), "")
	config.Scenario.Fixtures = 1_000_000
	for _, f := range []Fleet{local(2), {Workers: 2, Command: []string{filepath.Join(t.TempDir(), "absent")}}} {
		if _, err := f.Run(t.Context(), config); !errors.Is(err, transport.ErrExhausted) {
			t.Errorf("%s: error %v", f.Command, err)
		}
	}
}

func TestLossOnCoresThatLocalWorkersFillIsInvalid(t *testing.T) {
	for share, want := range map[float64]results.Verdict{0.5: results.Fail, 0.95: results.Invalid} {
		merged := &results.Result{
			Format: results.Format, Workload: results.Workload{Subscribers: 4}, Rate: results.Rate{Target: new(100.0), Achieved: 100, Delivered: 400},
			Generator: results.Generator{SubscriberShare: share / 4, CPUCores: share * float64(runtime.GOMAXPROCS(0))},
		}
		late := results.NewRecorder(3)
		late.RecordN(int64(10*time.Millisecond), 400)
		merged.Latency.Add(results.Own, late.Histogram())
		merged.Latency.Add(results.EndToEnd, late.Histogram())
		merged.Messages.Ledger = results.Ledger{Expected: 401, Delivered: 400, Lost: 1}
		merged.Judge()
		printed, _ := json.Marshal(merged)
		result, err := Fleet{Workers: 4, Command: []string{"echo", string(printed)}}.Run(t.Context(), configFor(t, brokerURL(t), ""))
		if err != nil || result.Verdict != want {
			t.Errorf("at %v of the cores: %v, %+v", share, err, result)
		}
	}
}

func TestControlChannelNeedsTheToken(t *testing.T) {
	t.Parallel()
	h, err := startHub(&orders{Workers: 1, token: "right"}, "127.0.0.1", "0")
	if err != nil {
		t.Fatal(err)
	}
	defer h.close()
	stranger := &worker{orders: &orders{token: "wrong", StartTimeout: time.Minute}, lead: h.server.Addr().String()}
	if err := stranger.connect(t.Context(), func() {}); err == nil || !strings.Contains(err.Error(), "Authorization") {
		t.Errorf("error %v", err)
	}
}

func TestPrintedManifestsHoldNoSecretAndKeepTextAsText(t *testing.T) {
	config := configFor(t, "mqtt://user:in-the-url@broker:1883", "name: $(TICKSTORM_FLEET_TOKEN)")
	config.SubscribeTo = "json+ws://gateway/feed?query.token=in-an-option&send=in-a-greeting&ordered=false"
	config.Logins = map[string]bench.Login{bench.AnyRole: {Password: "in-a-flag"}}
	manifests, err := Fleet{Workers: 2, Kubernetes: &Kubernetes{Image: "image"}, TLS: TLS{Key: "in-a-file"}}.Manifests(config)
	if err != nil {
		t.Fatal(err)
	}
	for _, unwanted := range []string{"in-the-url", "in-an-option", "in-a-greeting", "in-a-flag", "in-a-file", "$(TICKSTORM", "kind: Secret"} {
		if bytes.Contains(manifests, []byte(unwanted)) {
			t.Errorf("the manifests hold %s", unwanted)
		}
	}
	o, err := local(2).orders(config)
	if err != nil {
		t.Fatal(err)
	}
	if workers, _ := o.settings(); workers.SubscribeTo != config.SubscribeTo || o.SubscribeTo != "json+ws://gateway/feed?ordered=false" {
		t.Errorf("the workers get %s, and the manifests %s", workers.SubscribeTo, o.SubscribeTo)
	}
}
