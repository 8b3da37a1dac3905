package mqtt

import (
	"context"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/tickstorm/tickstorm/bench/internal/tcpserver"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

const (
	patience  = 40 * time.Second
	testTopic = "openbook/v1/tickstorm-1/soccer/fixture/f-000123/odds/change"
)

var wholeFeed = transport.Subscription{Filters: []string{"openbook/v1/#"}}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await[T any](t testing.TB, values <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-values:
	case <-time.After(patience):
		t.Fatal("gave up waiting")
	}
	return value
}

func bounded(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func expectRefusal(t *testing.T, err error, words string) {
	t.Helper()
	if !errors.Is(err, transport.ErrRefused) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want a refusal with %q", err, words)
	}
}

func forBothClients(t *testing.T, test func(t *testing.T, client string)) {
	t.Run("batched", func(t *testing.T) { test(t, "") })
	t.Run("paho", func(t *testing.T) { test(t, "paho") })
}

func open(t testing.TB, rawURL string, qos int, client string) transport.Transport {
	t.Helper()
	parsed, err := url.Parse(rawURL)
	must(t, err)
	opened, err := New(transport.Config{URL: parsed, QoS: qos, RunID: "run", Client: client})
	must(t, err)
	return opened
}

func publisherOn(t testing.TB, on transport.Transport) (transport.Publisher, *transporttest.Meter) {
	t.Helper()
	meter := new(transporttest.Meter)
	out, err := on.Publisher(bounded(t), transport.Client{ID: "out"}, meter)
	must(t, err)
	t.Cleanup(func() { out.Close() })
	return out, meter
}

func subscriberOn(t testing.TB, on transport.Transport, id string, subscription transport.Subscription) transport.Subscriber {
	t.Helper()
	in, err := on.Subscriber(bounded(t), transport.Client{ID: id}, subscription)
	must(t, err)
	t.Cleanup(func() { in.Close() })
	return in
}

// receive passes on each payload, blocking until it is taken, and then how Receive ended.
func receive(t testing.TB, in transport.Subscriber) (payloads <-chan string, ended <-chan error) {
	each, result := make(chan string), make(chan error, 1)
	go func() {
		result <- in.Receive(func(batch []transport.Delivery) {
			for _, delivery := range batch {
				select {
				case each <- string(delivery.Payload):
				case <-t.Context().Done():
				}
			}
		})
	}()
	return each, result
}

// numbered makes messages whose payloads count up, padded with spaces.
func numbered(first, count, paddingBytes int) []transport.Message {
	batch := make([]transport.Message, count)
	for i := range batch {
		batch[i] = transport.Message{Topic: []byte(testTopic), Payload: []byte(strconv.Itoa(first+i) + strings.Repeat(" ", paddingBytes))}
	}
	return batch
}

func expectNumbered(t *testing.T, payloads <-chan string, first, count int) {
	t.Helper()
	for want := first; want < first+count; want++ {
		if got := strings.TrimSpace(await(t, payloads)); got != strconv.Itoa(want) {
			t.Fatalf("received message %s, want %d", got, want)
		}
	}
}

func send(t testing.TB, out transport.Publisher, batch []transport.Message) error {
	if err := out.Publish(batch, 0); err != nil {
		return err
	}
	return out.Flush(bounded(t))
}

// scripted is the broker's end of a connection, played by a test with paho's codec.
type scripted struct {
	net.Conn
	t testing.TB
}

// scriptedBroker answers each CONNECT, then hands the connection to the test.
func scriptedBroker(t testing.TB, connack packets.Connack) (url string, connections <-chan scripted) {
	accepted := make(chan scripted, 4)
	server, err := tcpserver.Listen("127.0.0.1:0", func(conn net.Conn) {
		if _, err := packets.ReadPacket(conn); err == nil {
			_, _ = connack.WriteTo(conn)
			accepted <- scripted{conn, t}
			<-t.Context().Done()
		}
	})
	must(t, err)
	t.Cleanup(server.Close)
	return "mqtt://" + server.Address(), accepted
}

func (s scripted) send(all ...packets.Packet) {
	for _, packet := range all {
		_, _ = packet.WriteTo(s.Conn)
	}
}

// next reads the next packet that is not a ping.
func (s scripted) next(wait time.Duration) (*packets.ControlPacket, error) {
	_ = s.SetReadDeadline(time.Now().Add(wait))
	defer s.SetReadDeadline(time.Time{}) //nolint:errcheck // fails only once closed
	for {
		if packet, err := packets.ReadPacket(s.Conn); err != nil || packet.Type != packets.PINGREQ {
			return packet, err
		}
	}
}

func expectPacket[P packets.Packet](s scripted) P {
	s.t.Helper()
	packet, err := s.next(patience)
	must(s.t, err)
	content, ok := packet.Content.(P)
	if !ok {
		s.t.Fatalf("received %s, want %T", packet, content)
	}
	return content
}

// scriptedSubscriber subscribes, with some packets sent ahead of the SUBACK.
func scriptedSubscriber(t testing.TB, connack packets.Connack, qos byte, client string, early ...packets.Packet) (transport.Subscriber, scripted) {
	url, connections := scriptedBroker(t, connack)
	subscribed := make(chan scripted, 1)
	go func() {
		peer := <-connections
		if request, err := peer.next(patience); err == nil {
			peer.send(append(early, &packets.Suback{PacketID: request.PacketID(), Reasons: []byte{qos}})...)
		}
		subscribed <- peer
	}()
	return subscriberOn(t, open(t, url, int(qos), client), "in", wholeFeed), await(t, subscribed)
}
