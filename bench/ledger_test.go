package bench

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/tickstorm/tickstorm/bench/broker"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/testproxy"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/wire"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

func embeddedBroker(t *testing.T) *broker.Broker {
	t.Helper()
	started, err := broker.Start("mqtt", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(started.Close)
	return started
}

func throughProxy(t *testing.T, faults testproxy.Faults, source string) *results.Result {
	t.Helper()
	proxy := testproxy.Start(t, embeddedBroker(t).URL(), faults)
	return mustRun(t, nil, Config{Scenario: parse(t, source), Endpoints: Endpoints{Target: proxy.URL()}})
}

const oneFixture = "fixtures: 1\nsources: 1\nsports: [soccer]\nconflate: 0\nwarmup: 0\n"

func TestPlantedFaultsAreCountedExactly(t *testing.T) {
	t.Parallel()
	var seen int
	var held []byte
	rewrite := func(topic string, payload []byte) [][]byte {
		if held != nil && strings.Contains(topic, "/fixture/") {
			defer func() { held = nil }()
			return [][]byte{payload, held}
		}
		if !isOdds([]byte(topic)) {
			return [][]byte{payload}
		}
		switch seen++; seen {
		case 10, 20, 21, 22, 30, 40, 50:
			return nil
		case 11, 31, 41, 51, 61:
			return [][]byte{payload, payload}
		case 15, 35, 55:
			held = payload
			return nil
		case 17:
			return [][]byte{payload[:len(payload)-1]}
		case 37:
			return [][]byte{[]byte("not JSON")}
		}
		return [][]byte{payload}
	}
	result := throughProxy(t, testproxy.Faults{Rewrite: rewrite}, oneFixture+"rate: 500\nduration: 1s")
	m := result.Messages
	if want := (results.Ledger{Expected: m.Expected, Delivered: m.Expected - 9, Lost: 9, Duplicated: 5, Reordered: 3, Corrupt: 2}); m.Ledger != want {
		t.Errorf("ledger %+v, want %+v", m.Ledger, want)
	}
	if result.Verdict == results.Pass {
		t.Error("loss passed")
	}
}

var oddsValue = regexp.MustCompile(`"odds":"[0-9.]+"`)

// The digest is a second line of defence, so this relay mends the seal.
func TestPriceAlteredBeforeADigestDiverges(t *testing.T) {
	t.Parallel()
	altered := false
	rewrite := func(topic string, payload []byte) [][]byte {
		if !altered && bytes.Contains(payload, []byte(`"x_sum"`)) && oddsValue.Match(payload) {
			altered, payload = true, oddsValue.ReplaceAll(payload, []byte(`"odds":"987.6"`))
			openbook.PutSeal([]byte(topic), payload, 0)
		}
		return [][]byte{payload}
	}
	result := throughProxy(t, testproxy.Faults{Rewrite: rewrite}, oneFixture+"rate: 2000\nduration: 1s\nthresholds: [lost<=10]")
	wantConverged(t, result.Book, false)
	if result.Book.Diverged != 1 || result.Messages.Lost != 0 {
		t.Errorf("%+v %+v", result.Book, result.Messages)
	}
}

func TestLossAtTheTailCounts(t *testing.T) {
	const source = fewFixtures + "rate: 1000\nwarmup: 0\nduration: 1s"
	left := simulate(t, &wire.Broker{}, source).Messages.Published - 100
	result := simulate(t, &wire.Broker{Route: func(d transport.Delivery) []transport.Delivery {
		if left--; left < 0 {
			return nil
		}
		return []transport.Delivery{d}
	}}, source)
	wantVerdict(t, result, results.Fail)
	wantConverged(t, result.Book, false)
	if result.Messages.Lost != 100 {
		t.Errorf("lost %d, want 100", result.Messages.Lost)
	}
}

// dropOdds loses every nth odds message, up to a number of them.
func dropOdds(nth, most int) func(transport.Delivery) []transport.Delivery {
	seen := 0
	return func(d transport.Delivery) []transport.Delivery {
		if isOdds(d.Topic) {
			if seen++; seen%nth == 0 && seen/nth <= most {
				return nil
			}
		}
		return []transport.Delivery{d}
	}
}

func TestLossThresholdExcusesTheFixturesThatItHit(t *testing.T) {
	const source = fewFixtures + "rate: 1000\nduration: 2s\nthresholds: [lost<=10]"
	wantVerdict(t, simulate(t, &wire.Broker{Route: dropOdds(100, 10)}, source), results.Pass)
	wantVerdict(t, simulate(t, &wire.Broker{Route: dropOdds(100, 11)}, source), results.Fail)
}

func TestNoDeliveriesNeverPass(t *testing.T) {
	result := simulate(t, &wire.Broker{Route: func(d transport.Delivery) []transport.Delivery {
		if !bytes.Contains(d.Payload, []byte(`"x_n":`)) {
			return []transport.Delivery{d}
		}
		return nil
	}}, fewFixtures+"rate: 100\nduration: 1s\nthresholds: [endToEnd.p99<1s, lost<=1000000]")
	wantVerdict(t, result, results.Fail)
}

func TestProbeNamesWhatIsWrong(t *testing.T) {
	extras := regexp.MustCompile(`"x_[a-z]+":"[^"]*",`)
	for want, route := range map[string]func(transport.Delivery) []transport.Delivery{
		"did not reach": func(transport.Delivery) []transport.Delivery { return nil },
		"strips them": func(d transport.Delivery) []transport.Delivery {
			return []transport.Delivery{{Topic: d.Topic, Payload: extras.ReplaceAll(d.Payload, nil)}}
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			if _, err := runOn(t.Context(), &wire.Broker{Route: route}, Config{Scenario: parse(t, fewFixtures)}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("error %v, want %q", err, want)
			}
		})
	}
}

func TestUnacknowledgedSubscriptionIsNamed(t *testing.T) {
	t.Parallel()
	proxy := testproxy.Start(t, embeddedBroker(t).URL(), testproxy.Faults{WithholdSuback: true})
	config := Config{Scenario: parse(t, fewFixtures), Endpoints: Endpoints{Target: proxy.URL()}}
	if _, err := runOn(t.Context(), nil, config, func(l *plan.Limits) { l.Connect /= 10 }); err == nil || !strings.Contains(err.Error(), "subscrib") {
		t.Errorf("error %v", err)
	}
}

func TestTwoRunsShareABroker(t *testing.T) {
	t.Parallel()
	config := Config{Scenario: parse(t, fewFixtures+"rate: 300\nwarmup: 0\nduration: 2s"), Endpoints: Endpoints{Target: embeddedBroker(t).URL()}}
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() {
			result, err := Run(t.Context(), config)
			if err != nil {
				t.Error(err)
				return
			}
			if wantExact(t, result); result.Messages.Foreign == 0 {
				t.Error("the other run went unseen")
			}
		})
	}
	both.Wait()
}

const everyKindOfGroup = `
fixtures: 4
sources: 1
sports: [horse-racing, horse-racing, horse-racing, soccer]
publishers: 3
conflate: 1m
speed: 1000
warmup: 0
duration: 5s
subscribers:
  - {name: all, count: 2}
  - {name: soccer, filters: ["openbook/v1/+/soccer/#", "openbook/v1/+/soccer/fixture/+/odds/#"]}
  - {name: odds, filters: ["openbook/v1/+/+/fixture/+/odds/change"]}
  - {name: fans, count: 6, follow: 2, books: 3}
  - {name: pool, count: 3, shared: true}
`

func TestEveryKindOfGroupHasAnExactLedger(t *testing.T) {
	var byBroker []results.Group
	for _, w := range []*wire.Broker{{}, {FiltersInClient: true}} {
		result := simulate(t, w, everyKindOfGroup)
		wantVerdict(t, result, results.Pass)
		wantExact(t, result)
		for i, group := range result.Groups {
			if checked := group.Name != "odds" && group.Name != "pool"; checked != (group.Book.Converged != nil) {
				t.Errorf("group %s: %+v", group.Name, group.Book)
			}
			if byBroker != nil && group.Messages != byBroker[i].Messages {
				t.Errorf("group %s: %+v filtered in the client, %+v by the broker", group.Name, group.Messages, byBroker[i].Messages)
			}
		}
		if fans := result.Groups[3]; fans.Book.Matched <= 3*2*2 {
			t.Errorf("followers did not move on: %+v", fans.Book)
		}
		byBroker = result.Groups
	}
}

func TestUnorderedTransportIsAppliedInOrder(t *testing.T) {
	var pile []transport.Delivery
	reverseFives := func(d transport.Delivery) (out []transport.Delivery) {
		if pile = append([]transport.Delivery{d}, pile...); len(pile) == 5 || !isOdds(d.Topic) {
			out, pile = pile, nil
		}
		return out
	}
	result := simulate(t, &wire.Broker{Unordered: true, Route: reverseFives}, oneFixture+"rate: 1000\nduration: 2s")
	wantVerdict(t, result, results.Pass)
	wantConverged(t, result.Book, true)
	if result.Messages.Reordered < 500 || result.Latency[results.EndToEnd].Count() != 2000 {
		t.Errorf("%+v with %d samples", result.Messages, result.Latency[results.EndToEnd].Count())
	}
}
