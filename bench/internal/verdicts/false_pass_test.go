//go:build brokers && linux

package verdicts

import (
	"bytes"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/testproxy"
	"github.com/tickstorm/tickstorm/results"
)

// Only the first four members of a group keep a book, so the fifth has nothing else to give a change away.
func TestEveryChangeAtTheFifthSubscriberIsCounted(t *testing.T) {
	t.Parallel()
	replace := func(old, with string) func(*testproxy.Message, bool) {
		return func(m *testproxy.Message, _ bool) { m.Payload = bytes.Replace(m.Payload, []byte(old), []byte(with), 1) }
	}
	for name, change := range map[string]func(m *testproxy.Message, price bool){
		"odds": func(m *testproxy.Message, price bool) {
			if price {
				alterOdds(m)
			}
		},
		"name":       replace(`"name":"Player `, `"name":"Umpire `),
		"provenance": replace(`"provenance":"official"`, `"provenance":"observed"`),
		"topic": func(m *testproxy.Message, price bool) {
			if price {
				m.Topic = strings.Replace(m.Topic, "/soccer/", "/tennis/", 1)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var path *relay
			o := steadily(func() *outcome {
				path = startRelay(t, mosquitto(t), testproxy.Faults{}, func(m *testproxy.Message, priceNumber int) bool {
					if strings.HasSuffix(m.Client, "-all-5") {
						change(m, priceNumber > 0)
					}
					return true
				})
				return launch(t, light, "run --subscribers 5 --target %s", path.URL()).outcome()
			})
			did := path.tally()
			o.check(did.altered > 0, "the relay altered nothing")
			o.is(results.Fail, results.ByBroker)
			o.counts(did.altered, did.altered)
			if name == "odds" {
				o.firstReasonNames(did.firstAlteredPrice()...)
			}
		})
	}
}

func TestABrokerThatFallsSilentFailsARunWithoutSubscribers(t *testing.T) {
	t.Parallel()
	var taken atomic.Int64
	o := steadily(func() *outcome {
		var proxy atomic.Pointer[testproxy.Proxy]
		prices := 0
		taken.Store(0)
		// A stall, unlike a freeze, lets through the answer to all that was taken, so the count is exact.
		proxy.Store(testproxy.Start(t, mosquitto(t), testproxy.Faults{AlterPublish: func(m *testproxy.Message) {
			taken.Add(1)
			if isPrice(m.Payload) {
				if prices++; prices == underWay {
					proxy.Load().Stall()
				}
			}
		}}))
		return launch(t, light, "run --qos 1 --subscribers 0 --rate 30 --target %s", proxy.Load().URL()).outcome()
	})
	o.is(results.Fail, results.ByBroker)
	want := o.Messages.Published - taken.Load()
	o.check(want > 0 && o.Messages.Unacknowledged == want, "%d are unacknowledged; the broker took %d of %d", o.Messages.Unacknowledged, taken.Load(), o.Messages.Published)
	o.aReasonSays("silent")
}

func TestAFrozenBrokerFailsARunWithoutSubscribers(t *testing.T) {
	t.Parallel()
	o := steadily(func() *outcome {
		flowing, prices := make(chan struct{}), 0
		proxy := testproxy.Start(t, natsServer(t), testproxy.Faults{AlterPublish: func(m *testproxy.Message) {
			if isPrice(m.Payload) {
				if prices++; prices == underWay {
					close(flowing)
				}
			}
		}})
		p := launch(t, light, "run --qos 1 --subscribers 0 --duration 2s --target %s", proxy.URL())
		p.await(flowing)
		proxy.Freeze()
		return p.outcome()
	})
	o.is(results.Fail, results.ByBroker)
	o.check(o.Messages.Unacknowledged > 0, "nothing is unacknowledged")
	o.aReasonSays("silent")
}

func TestRefetchedPricesCountAsLate(t *testing.T) {
	t.Parallel()
	o := steadily(func() *outcome {
		brokerURL := mosquitto(t)
		node := startRelay(t, brokerURL, testproxy.Faults{}, nil)
		p := launch(t, light, "run --recover --duration 2s --threshold endToEnd.p99<500ms --target %s --subscribe-to %s", brokerURL, node.URL())
		p.await(node.flowing)
		node.Close()
		return p.outcome()
	})
	o.is(results.Fail, results.ByBroker)
	o.check(o.Messages.Recovered > 0, "nothing was refetched")
	o.missesItsThreshold()
}

func TestAGroupThatReceivesNoPriceIsNamed(t *testing.T) {
	t.Parallel()
	const scenario = `{fixtures: 2, rate: 200, warmup: 0s, duration: 1s,
subscribers: [{name: sound}, {name: misspelt, count: 2, filters: ["openbook/v1/+/tenis/#"]}]}`
	for _, command := range []string{"run", "capacity --vary group:misspelt --max 8"} {
		t.Run(strings.Fields(command)[0], func(t *testing.T) {
			t.Parallel()
			o := launch(t, scenario, "%s --target %s", command, mosquitto(t)).outcome()
			o.isRefusedOrInvalid("misspelt")
			o.neverSays("at least")
		})
	}
}

func TestScriptedGoalsThatNeverHappenAreCounted(t *testing.T) {
	t.Parallel()
	const beforeKickOff = "{fixtures: 3, kickoff: together, speed: 10, warmup: 0s, duration: 1s, incidents: [{kind: goal, at: 300ms, count: 40}]}"
	launch(t, beforeKickOff, "run --target %s", mosquitto(t)).outcome().isRefusedOrInvalid("0 of 40")
}

func TestAFrozenRunIsInvalidWithoutAThreshold(t *testing.T) {
	t.Parallel()
	path := startRelay(t, mosquitto(t), testproxy.Faults{}, nil)
	p := launch(t, light, "run --duration 3s --target %s", path.URL())
	p.await(path.flowing)
	p.freeze(2 * time.Second)
	p.outcome().isInvalidForAStall()
}
