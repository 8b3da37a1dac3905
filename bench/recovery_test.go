package bench

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/testproxy"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/wire"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
)

func TestRecoveryMendsTheBookButDoesNotHideLoss(t *testing.T) {
	result := simulate(t, &wire.Broker{Route: dropOdds(50, 20)}, fewFixtures+"rate: 2000\nwarmup: 0\nduration: 1s\nsubscribers: [{recover: true}]")
	wantConverged(t, result.Book, true)
	if m := result.Messages; m.Lost != 20 || m.Recovered != 20 || m.Duplicated != 0 || result.Verdict == results.Pass {
		t.Errorf("%s: %+v", result.Verdict, m)
	}
	if result.Latency[results.Recovery].Count() == 0 {
		t.Error("recovery was not timed")
	}
}

const comingsAndGoings = `
fixtures: 6
sources: 1
sports: [soccer, horse-racing]
publishers: 2
rate: 3000
warmup: 0
duration: 3s
subscribers:
  - {name: steady}
  - {name: late, count: 3, joinAt: 500ms, joinOver: 1s}
  - {name: late-fans, count: 5, follow: 2, joinAt: 1s, joinOver: 1s, recover: true}
  - {name: dropped, count: 4, recover: true, reconnects: [{at: 1s, for: 500ms, share: 0.5}]}
  - {name: dropped-fans, count: 4, follow: 3, recover: true, reconnects: [{at: 1s, for: 300ms, share: 1}]}
  - {name: away-at-the-end, recover: true, reconnects: [{at: 2500ms, for: 500ms, share: 1}]}
`

func TestJoinersAndReturnersConverge(t *testing.T) {
	result := simulate(t, &wire.Broker{}, comingsAndGoings)
	steady := result.Groups[0].Messages.Expected
	for _, group := range result.Groups {
		m := group.Messages
		wantConverged(t, group.Book, true)
		if m.Unrecovered() != 0 || m.Duplicated != 0 || (m.Lost > 0) != group.Scripted {
			t.Errorf("group %s: %+v", group.Name, m)
		}
		if group.Name == "late" && (m.Expected == 0 || m.Expected >= 3*steady) {
			t.Errorf("late joiners expected %d, and a steady subscriber %d", m.Expected, steady)
		}
	}
	var dropped int
	for _, outage := range result.Outages {
		if outage.Who == "dropped" && outage.Scripted {
			dropped += outage.Connections
		}
	}
	if dropped != 2 || len(result.Faults) > 0 {
		t.Errorf("outages %+v, faults %v", result.Outages, result.Faults)
	}
}

func TestOutageBeyondRetentionIsMendedBySnapshot(t *testing.T) {
	// The 10,000 missed messages are far more than is kept, so only a snapshot can mend the book.
	result := simulate(t, &wire.Broker{}, "fixtures: 4\nsources: 1\nsports: [horse-racing, tennis]\nrate: 5000\nwarmup: 0\nduration: 3s\n"+
		"subscribers: [{recover: true, reconnects: [{at: 300ms, for: 2s, share: 1}]}]", func(l *plan.Limits) { l.RetainedBytes = 16 << 10 })
	wantConverged(t, result.Book, true)
	if m := result.Messages; m.Lost < 9000 || m.Recovered != m.Lost {
		t.Errorf("%+v", m)
	}
}

func TestCutConnectionsComeBack(t *testing.T) {
	t.Parallel()
	proxy := testproxy.Start(t, embeddedBroker(t).URL(), testproxy.Faults{})
	result := runWithMishap(t, proxy.URL(), "subscribers: [{count: 2, recover: true}]", proxy.Cut)
	wantOutageMended(t, result)
}

// runWithMishap does something to the broker early in the measured window.
func runWithMishap(t *testing.T, target, subscribers string, mishap func()) *results.Result {
	t.Helper()
	done := false
	return mustRun(t, nil, Config{
		Scenario: parse(t, fewFixtures+"rate: 1000\nwarmup: 0\nduration: 4s\n"+subscribers), Endpoints: Endpoints{Target: target},
		Progress: func(p Progress) {
			if p.Step == "measuring" && !done {
				done = true
				mishap()
			}
		},
	})
}

func wantOutageMended(t *testing.T, result *results.Result) {
	t.Helper()
	wantConverged(t, result.Book, true)
	if m := result.Messages; m.Lost == 0 || m.Recovered != m.Lost || len(result.Outages) < 2 || result.Groups[0].Disconnects < 2 {
		t.Errorf("%+v\n%+v", m, result.Outages)
	}
	if !strings.Contains(strings.Join(result.Reasons, " "), "without the broker") {
		t.Errorf("reasons %q", result.Reasons)
	}
}

func TestDeadBrokerFailsTheRun(t *testing.T) {
	t.Parallel()
	dying := embeddedBroker(t)
	result := runWithMishap(t, dying.URL(), "", dying.Close)
	wantVerdict(t, result, results.Fail)
	if !strings.Contains(result.Reasons[0], "the broker went away") {
		t.Errorf("reasons %q", result.Reasons)
	}
}

func TestScriptedSlownessStaysOutOfTheHeadline(t *testing.T) {
	result := simulate(t, &wire.Broker{}, fewFixtures+`
rate: 1000
warmup: 0
duration: 10s
thresholds: [endToEnd.p99<1ms]
subscribers:
  - {name: healthy}
  - {name: slow, slow: 2ms}
  - {name: paused, pauses: [{at: 2s, for: 3s}]}
`)
	wantVerdict(t, result, results.Pass)
	wantExact(t, result)
	for i, want := range []time.Duration{0, 5 * time.Second, 3 * time.Second} {
		if worst := time.Duration(result.Groups[i].Latency[results.EndToEnd].Max); (worst - want).Abs() > 20*time.Millisecond {
			t.Errorf("group %s waited up to %v, want %v", result.Groups[i].Name, worst, want)
		}
	}
}

func TestListenServesMetricsAndDiscovery(t *testing.T) {
	t.Parallel()
	pages, lastMetrics := map[string]string{}, ""
	mustRun(t, nil, Config{Scenario: parse(t, fewFixtures+"rate: 500\nwarmup: 0\nduration: 3s"), Listen: ":0", Progress: func(p Progress) {
		if p.EndToEnd.Count() == 0 || !strings.HasPrefix(p.Listening, "127.0.0.1:") {
			return
		}
		for _, path := range []string{"/metrics", "/discovery.json"} {
			if response, err := http.Get("http://" + p.Listening + path); err == nil {
				body, _ := io.ReadAll(response.Body)
				if pages[path] += string(body); path == "/metrics" {
					lastMetrics = string(body)
				}
				_ = response.Body.Close()
			}
		}
	}})
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(lastMetrics))
	if err != nil || len(families["tickstorm_messages_total"].GetMetric()) != 8 {
		t.Errorf("Prometheus reads %v from the metrics: %v", families, err)
	}
	for path, want := range map[string]string{"/metrics": `percentile="p50"`, "/discovery.json": "tickstorm-1"} {
		if !strings.Contains(pages[path], want) {
			t.Errorf("%s lacks %s:\n%s", path, want, pages[path])
		}
	}
}

func TestClosingDigestsWaitForABacklog(t *testing.T) {
	// The window ends with 900 messages in a queue of 1,000, and the closing digests are 300 more.
	result := simulate(t, &wire.Broker{QueueLimit: 1000, Delay: 500 * time.Millisecond},
		"fixtures: 300\nsources: 1\nsports: [tennis]\nrate: 1800\nwarmup: 0\nduration: 1s")
	wantExact(t, result)
}

func TestFollowerOutrunByItsFixturesIsNotTheBrokersFault(t *testing.T) {
	result := simulate(t, &wire.Broker{}, "fixtures: 1\nsources: 1\nsports: [horse-racing]\nrate: 1000\nwarmup: 0\nduration: 20s\n"+
		"subscribers: [{name: prompt, follow: 1}, {name: paused, follow: 1, pauses: [{at: 1s, for: 18s}]}]")
	wantVerdict(t, result, results.Invalid)
	if result.Groups[0].Messages.Lost != 0 || len(result.Faults) != 1 || !strings.Contains(result.Reasons[0], `"paused" fell a whole fixture behind`) {
		t.Errorf("%+v %q", result.Groups[0].Messages, result.Reasons)
	}
}

func TestRefetchedMessagesThatTheBrokerStillDeliversAreNotLost(t *testing.T) {
	w, detoured := &wire.Broker{Unordered: true}, false
	w.Route = func(d transport.Delivery) []transport.Delivery {
		if detoured || !isOdds(d.Topic) {
			return []transport.Delivery{d}
		}
		detoured = true
		time.AfterFunc(400*time.Millisecond, func() { w.Deliver(d) })
		return nil
	}
	result := simulate(t, w, fewFixtures+"rate: 200\nwarmup: 0\nduration: 200ms\nsubscribers: [{recover: true}]")
	wantConverged(t, result.Book, true)
	if m := result.Messages; m.Lost != 0 || m.Reordered != 1 {
		t.Errorf("%+v", m)
	}
}

func TestSubscribersWhoJoinAsTheWindowEndsAreWaitedFor(t *testing.T) {
	result := simulate(t, &wire.Broker{}, fewFixtures+"rate: 500\nwarmup: 0\nduration: 300ms\n"+
		"subscribers: [{}, {count: 40, books: 40, joinAt: 299ms}]")
	wantExact(t, result)
	if late := result.Groups[1]; late.Book.Keepers != 40 || late.Latency[results.Connect].Count() != 40 {
		t.Errorf("%+v after %d connections", late.Book, late.Latency[results.Connect].Count())
	}
}

func TestConsumerStalledBeyondTheKeepAliveStaysConnected(t *testing.T) {
	t.Parallel()
	result := mustRun(t, nil, Config{
		Scenario: parse(t, fewFixtures+"qos: 1\nrate: 50\nwarmup: 0\nduration: 4s\n"+
			"subscribers: [{name: slow, slow: 1m}, {name: paused, pauses: [{at: 0, for: 4s}]}]"),
		Endpoints: Endpoints{Target: embeddedBroker(t).URL() + "?keepAlive=2s"},
	})
	wantExact(t, result)
	if len(result.Outages) > 0 || result.Latency[results.EndToEnd].Max < int64(3*time.Second) {
		t.Errorf("outages %+v, with a stall of %d ns", result.Outages, result.Latency[results.EndToEnd].Max)
	}
}
