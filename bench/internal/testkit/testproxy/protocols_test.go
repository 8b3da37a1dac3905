package testproxy

import (
	"bytes"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench/broker"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/mqtt"
	"github.com/tickstorm/tickstorm/bench/transport/nats"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// path is a transport that goes through a proxy.
type path struct {
	transport.Transport
	*testing.T
	proxy *Proxy
}

// onEveryPath runs a test on each protocol and QoS. With headers, NATS sends HPUB and HMSG.
func onEveryPath(t *testing.T, faults Faults, test func(path)) {
	for kind, build := range map[string]transport.New{"mqtt": mqtt.New, "nats": nats.New} {
		for qos := range 2 {
			t.Run(fmt.Sprint(kind, qos), func(t *testing.T) {
				behind := must(broker.Start(kind, ""))
				t.Cleanup(behind.Close)
				proxy := Start(t, behind.URL(), faults)
				test(path{must(build(transport.Config{URL: must(url.Parse(proxy.URL())), QoS: qos, RunID: "test", Headers: qos == 1})), t, proxy})
			})
		}
	}
}

// subscribe returns a function that waits for the message "z", and lists each "topic=payload" up to it.
func (p path) subscribe(id string) (received func() string) {
	in := must(p.Subscriber(p.Context(), transport.Client{ID: id}, transport.Subscription{Filters: []string{openbook.WholeFeedFilter}}))
	p.Cleanup(func() { in.Close() })
	return func() (got string) {
		defer time.AfterFunc(40*time.Second, func() { in.Close() }).Stop()
		must(0, in.Receive(func(batch []transport.Delivery) {
			for _, delivery := range batch {
				if got += fmt.Sprintf("%s=%s ", delivery.Topic[len(openbook.Root):], delivery.Payload); string(delivery.Payload) == "z" {
					in.Close()
				}
			}
		}))
		return got
	}
}

func (p path) publisher() (publish func(letters string)) {
	out := must(p.Publisher(p.Context(), transport.Client{ID: "out"}, new(transporttest.Meter)))
	p.Cleanup(func() { out.Close() })
	return func(letters string) {
		for _, letter := range []byte(letters) {
			must(0, out.Publish([]transport.Message{{Topic: []byte(openbook.Root + "x"), Payload: []byte{letter}, Sequence: uint64(letter)}}, 0))
		}
	}
}

func TestAlterChangesAndDropsForOneSubscriber(t *testing.T) {
	onEveryPath(t, Faults{
		AlterPublish: func(m *Message) {
			if m.Client == "out" && string(m.Payload) == "c" {
				m.Payload = []byte("C")
			}
		},
		Alter: func(m *Message) bool {
			if m.Client == "chosen" && m.Payload[0] == 'a' {
				m.Topic, m.Payload = strings.Replace(m.Topic, "x", "other", 1), bytes.Repeat(m.Payload, 3)
			}
			return m.Client != "chosen" || m.Payload[0] != 'b'
		},
	}, func(p path) {
		chosen, spared := p.subscribe("chosen"), p.subscribe("spared")
		p.publisher()("abcz")
		if got := chosen() + "| " + spared(); got != "other=aaa x=C x=z | x=a x=b x=C x=z " {
			p.Errorf("received %q", got)
		}
	})
}

func TestPublishesAreTakenAtTheRate(t *testing.T) {
	onEveryPath(t, Faults{PublishesPerSecond: 20}, func(p path) {
		received, publish := p.subscribe("in"), p.publisher()
		start := time.Now()
		publish("abcz")
		if got, took := received(), time.Since(start); got != "x=a x=b x=c x=z " || took < 130*time.Millisecond {
			p.Errorf("received %q in %v", got, took)
		}
	})
}

func TestFreezeHoldsEverythingUntilResumed(t *testing.T) {
	const frozen = 100 * time.Millisecond
	onEveryPath(t, Faults{}, func(p path) {
		received, publish := p.subscribe("in"), p.publisher()
		start := time.Now()
		time.AfterFunc(frozen, p.proxy.Freeze())
		publish("z")
		if got, took := received(), time.Since(start); got != "x=z " || took < frozen {
			p.Errorf("received %q in %v", got, took)
		}
	})
}

func TestAConnectIsHeldBack(t *testing.T) {
	delays := map[string]time.Duration{"late": 100 * time.Millisecond}
	onEveryPath(t, Faults{ConnectDelay: func(client string) time.Duration { return delays[client] }}, func(p path) {
		start := time.Now()
		if p.subscribe("late"); time.Since(start) < delays["late"] {
			p.Errorf("connected in %v", time.Since(start))
		}
	})
}
