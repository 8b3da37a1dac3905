package testproxy

import (
	"net/url"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench/broker"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/mqtt"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// through publishes each letter through a proxy, and receives until it has a count of letters or is cut.
func through(t *testing.T, faults Faults, letters string, count int, meanwhile func(*Proxy, *broker.Broker, func())) (received string, err error) {
	behind := must(broker.Start("mqtt", ""))
	t.Cleanup(behind.Close)
	proxy := Start(t, behind.URL(), faults)
	opened := must(mqtt.New(transport.Config{URL: must(url.Parse(proxy.URL()))}))
	in := must(opened.Subscriber(t.Context(), transport.Client{ID: "in"}, transport.Subscription{Filters: []string{"#"}}))
	defer in.Close()
	defer time.AfterFunc(40*time.Second, func() { in.Close() }).Stop()
	out := must(opened.Publisher(t.Context(), transport.Client{ID: "out"}, new(transporttest.Meter)))
	defer out.Close()
	meanwhile(proxy, behind, func() {
		for _, letter := range []byte(letters) {
			must(0, out.Publish([]transport.Message{{Topic: []byte("t"), Payload: []byte{letter}}}, 0))
		}
	})
	err = in.Receive(func(batch []transport.Delivery) {
		for _, delivery := range batch {
			received += string(delivery.Payload)
		}
		if len(received) >= count {
			in.Close()
		}
	})
	return received, err
}

func justPublish(_ *Proxy, _ *broker.Broker, publish func()) { publish() }

func TestRewriteDropsDuplicatesAndSwaps(t *testing.T) {
	var held []byte
	got, err := through(t, Faults{Rewrite: func(_ string, payload []byte) [][]byte {
		switch payload[0] {
		case 'a':
			return nil
		case 'b':
			return [][]byte{payload, payload}
		case 'c':
			held = payload
			return nil
		}
		return [][]byte{payload, held}
	}}, "abcd", 4, justPublish)
	if got != "bbdc" {
		t.Errorf("received %q: %v", got, err)
	}
}

func TestDelayAndRateHoldMessagesBack(t *testing.T) {
	var start time.Time
	got, err := through(t, Faults{Delay: 100 * time.Millisecond, MessagesPerSecond: 20}, "abcde", 5, func(_ *Proxy, _ *broker.Broker, publish func()) {
		start = time.Now()
		publish()
	})
	if took := time.Since(start); got != "abcde" || took < 300*time.Millisecond {
		t.Errorf("received %q in %v: %v", got, took, err)
	}
}

func TestStallHoldsPublishesUntilResumed(t *testing.T) {
	got, err := through(t, Faults{}, "ab", 2, func(proxy *Proxy, behind *broker.Broker, publish func()) {
		defer proxy.Stall()()
		publish()
		time.Sleep(50 * time.Millisecond)
		if messages, _ := behind.Counts(); messages > 0 {
			t.Errorf("%d messages got through", messages)
		}
	})
	if got != "ab" {
		t.Errorf("received %q: %v", got, err)
	}
}

func TestCutEndsConnections(t *testing.T) {
	if _, err := through(t, Faults{}, "", 1, func(proxy *Proxy, _ *broker.Broker, _ func()) { proxy.Cut() }); err == nil {
		t.Error("the subscriber was not cut")
	}
}
