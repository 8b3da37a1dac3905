//go:build brokers && linux

package verdicts

import (
	"fmt"
	"io"
	"math"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/tickstorm/tickstorm/bench/internal/mqttwire"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/testproxy"
	"github.com/tickstorm/tickstorm/results"
)

var overlapping = []string{"openbook/v1/+/soccer/#", "openbook/v1/+/+/fixture/+/odds/#"}

func TestTheSlowConsumerScenarioPassesOnDefaultMosquitto(t *testing.T) {
	t.Parallel()
	steadily(func() *outcome { return launch(t, "slow-consumer", "run --target %s", mosquitto(t)).outcome() }).passes()
}

func TestANarrowPathFailsForPushBack(t *testing.T) {
	t.Parallel()
	o := steadily(func() *outcome {
		path := testproxy.Start(t, mosquitto(t), testproxy.Faults{PublishesPerSecond: 300})
		return launch(t, light, "run --rate 3000 --warmup 1s --duration 2s --qos 1 --target %s", path.URL()).outcome()
	})
	o.is(results.Fail, results.ByBroker)
	o.check(o.Generator.BlockedNs > 0, "no push-back was measured")
	o.neverSays("check the filters")
}

// retain leaves a message on an MQTT broker for every later subscriber.
func retain(t *testing.T, brokerURL, topic, payload string) {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(brokerURL, "mqtt://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	connect := mqttwire.AppendControl(nil, packets.Connect, mqttwire.V311, packets.Packet{
		Connect: packets.ConnectParams{ProtocolName: []byte("MQTT"), ClientIdentifier: "somebody", Clean: true},
	})
	publish := (&mqttwire.Publish{QoS: 1, ID: 1, Topic: []byte(topic), Payload: []byte(payload)}).Append(nil, mqttwire.V311)
	const retainFlag, answerBytes = 1, 4
	publish[0] |= retainFlag
	for _, request := range [][]byte{connect, publish} {
		if _, err = conn.Write(request); err == nil {
			_, err = io.ReadFull(conn, make([]byte, answerBytes))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestSomebodysRetainedMessageIsForeign(t *testing.T) {
	t.Parallel()
	brokerURL := mosquitto(t)
	retain(t, brokerURL, "openbook/v1/acme/status", "online")
	o := steadily(func() *outcome { return launch(t, light, "run --subscribers 2 --target %s", brokerURL).outcome() })
	o.passes()
	o.counts(0, 0)
	o.check(o.Messages.Foreign == 2, "%d are foreign; want one for each subscriber", o.Messages.Foreign)
}

// copyCounter is a relay that counts the prices which a client gets more than once.
func copyCounter(t *testing.T, brokerURL string) (path *relay, copies func() int64) {
	var count int64
	seen := map[string]bool{}
	path = startRelay(t, brokerURL, testproxy.Faults{}, func(m *testproxy.Message, _ int) bool {
		key := m.Client + string(m.Payload)
		if seen[key] && open(m.Payload).Object == "odds" {
			count++
		}
		seen[key] = true
		return true
	})
	return path, func() int64 {
		path.mu.Lock()
		defer path.mu.Unlock()
		return count
	}
}

func TestACopyForEachMatchingFilterIsNoDuplicate(t *testing.T) {
	t.Parallel()
	scenario := `{fixtures: 2, rate: 200, warmup: 0s, duration: 1s, subscribers: [{filters: ["` + strings.Join(overlapping, `", "`) + `"]}]}`
	path, copies := copyCounter(t, mosquitto(t))
	o := steadily(func() *outcome { return launch(t, scenario, "run --qos 2 --target %s", path.URL()).outcome() })
	o.check(copies() > 0, "the broker sent no copies")
	o.passes()
	o.counts(0, 0)
}

func TestAStreamThatCannotBeRemovedIsANote(t *testing.T) {
	t.Parallel()
	o := steadily(func() *outcome {
		path := testproxy.Start(t, natsServer(t), refuseStreamRequests("STREAM.DELETE"))
		return launch(t, light, "run --qos 1 --target %s", path.URL()).outcome()
	})
	o.passes()
	o.check(len(o.Leftovers) == 1 && strings.Contains(o.Leftovers[0].String(), o.RunID), "the leftovers are %+v", o.Leftovers)
	o.check(strings.Contains(o.summary, "Note:") && strings.Contains(o.summary, o.RunID), "no note names the stream")
}

func TestARunThatCouldNotStartNamesWhatItLeft(t *testing.T) {
	t.Parallel()
	path := testproxy.Start(t, natsServer(t), refuseStreamRequests("STREAM.DELETE", "CONSUMER.CREATE"))
	o := launch(t, light, "run --qos 1 --target %s", path.URL()).outcome()
	o.check(o.exitCode == exitCouldNotStart && strings.Contains(o.summary, "could not be removed"), "it does not say what it left")
}

func TestWaitingForALostMessageStaysOutOfTheFigures(t *testing.T) {
	t.Parallel()
	o := steadily(func() *outcome {
		return launch(t, light, "run --duration 2s --target %s?ordered=false", startLossyGateway(t)).outcome()
	})
	o.is(results.Fail, results.ByBroker)
	o.counts(1, 0)
	o.check(time.Duration(o.WindowNs) == 2*time.Second && len(o.Series) == 2, "the window is %v, in %d seconds", time.Duration(o.WindowNs), len(o.Series))
	for _, rate := range []float64{o.Rate.Achieved, o.Rate.Delivered} {
		o.check(math.Abs(rate / *o.Rate.Target - 1) < 0.1, "the rates are %+v", o.Rate)
	}
}

func TestHeartbeatsAreTimedApartFromPrices(t *testing.T) {
	t.Parallel()
	const scenario = "{fixtures: 10, rate: 100, warmup: 0s, duration: 1500ms, heartbeat: 200ms, subscribers: [{count: 30, follow: 1}]}"
	var path *relay
	var delivered []envelope
	o := steadily(func() *outcome {
		delivered = nil
		path = startRelay(t, mosquitto(t), testproxy.Faults{}, func(m *testproxy.Message, _ int) bool {
			delivered = append(delivered, open(m.Payload))
			return true
		})
		defer path.Close()
		return launch(t, scenario, "run --target %s", path.URL()).outcome()
	})
	o.passes()
	var heartbeats, others int64
	for _, e := range delivered {
		switch since := e.DatePublished.Sub(o.StartedAt); {
		case since < 0 || since >= time.Duration(o.WindowNs):
		case e.Action == "heartbeat":
			heartbeats++
		default:
			others++
		}
	}
	apart, prices := o.Latency[results.Heartbeat].Count(), o.Latency[results.EndToEnd].Count()
	o.check(heartbeats > 0 && apart == heartbeats && prices == others, "it timed %d heartbeats of %d, and %d others of %d", apart, heartbeats, prices, others)
}

func TestAJoinerThatIsSlowToConnectIsWaitedFor(t *testing.T) {
	t.Parallel()
	const scenario = "{fixtures: 2, rate: 100, warmup: 0s, duration: 8s, subscribers: [{name: early}, {name: late, joinAt: 200ms}]}"
	const connecting = 6 * time.Second
	o := steadily(func() *outcome {
		path := testproxy.Start(t, mosquitto(t), testproxy.Faults{ConnectDelay: func(client string) time.Duration {
			if strings.Contains(client, "-late-") {
				return connecting
			}
			return 0
		}})
		return launch(t, scenario, "run --target %s", path.URL()).outcome()
	})
	o.passes()
	late := o.Groups[1]
	o.check(late.Messages.Delivered > 0 && time.Duration(late.Latency[results.Connect].Max) >= connecting, "the late group has %+v", late.Messages)
}

func TestASlowButSteadyOpeningIsWaitedFor(t *testing.T) {
	t.Parallel()
	for qos := range 2 {
		t.Run(fmt.Sprint("qos", qos), func(t *testing.T) {
			t.Parallel()
			o := steadily(func() *outcome {
				path := testproxy.Start(t, mosquitto(t), testproxy.Faults{PublishesPerSecond: 30})
				return launch(t, light, "run --fixtures 10 --rate 10 --duration 2s --qos %d --target %s", qos, path.URL()).outcome()
			})
			o.passes()
			o.counts(0, 0)
		})
	}
}
