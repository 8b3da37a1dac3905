package mqtt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/testproxy"
	"github.com/tickstorm/tickstorm/bench/transport"
)

func publishPacket(qos byte, id uint16, payload string) *packets.Publish {
	return &packets.Publish{QoS: qos, PacketID: id, Topic: testTopic, Payload: []byte(payload)}
}

func TestMessagesAheadOfTheSubackAreKept(t *testing.T) {
	in, peer := scriptedSubscriber(t, packets.Connack{}, 0, "", publishPacket(0, 0, "0"), publishPacket(0, 0, "1"+strings.Repeat(" ", 9000)))
	payloads, _ := receive(t, in)
	peer.send(publishPacket(0, 0, "2"))
	expectNumbered(t, payloads, 0, 3)
}

func TestQoS2HandsOverOnceUntilReleased(t *testing.T) {
	in, peer := scriptedSubscriber(t, packets.Connack{}, 2, "")
	payloads, _ := receive(t, in)
	peer.send(publishPacket(2, 9, "0"), publishPacket(2, 9, "0"), &packets.Pubrel{PacketID: 9}, publishPacket(2, 9, "1"))
	expectNumbered(t, payloads, 0, 2)
	expectPacket[*packets.Pubrec](peer)
	expectPacket[*packets.Pubrec](peer)
	expectPacket[*packets.Pubcomp](peer)
	expectPacket[*packets.Pubrec](peer)
}

func TestARefusedOrDowngradedFilterEndsReceive(t *testing.T) {
	forBothClients(t, func(t *testing.T, client string) {
		for code, words := range map[byte]string{0x87: "subscription to a/b: not authorized", 0: "only QoS 0 on a/b"} {
			in, peer := scriptedSubscriber(t, packets.Connack{}, 1, client)
			_, ended := receive(t, in)
			must(t, in.Refilter([]string{"a/a", "a/b"}, nil))
			peer.send(&packets.Suback{PacketID: expectPacket[*packets.Subscribe](peer).PacketID, Reasons: []byte{1, code}})
			expectRefusal(t, await(t, ended), words)
		}
	})
}

func TestAWithheldSubackIsNamed(t *testing.T) {
	forBothClients(t, func(t *testing.T, client string) {
		opened := open(t, testproxy.Start(t, startBroker(t, "mqtt").URL(), testproxy.Faults{WithholdSuback: true}).URL(), 0, client)
		// The deadline grows until it is long enough to get past connecting.
		for wait := 100 * time.Millisecond; wait < patience; wait *= 2 {
			ctx, cancel := context.WithTimeout(t.Context(), wait)
			_, err := opened.Subscriber(ctx, transport.Client{ID: "in"}, wholeFeed)
			cancel()
			if errors.Is(err, context.DeadlineExceeded) && strings.Contains(err.Error(), "did not acknowledge the subscription") {
				return
			}
		}
		t.Error("the failed step was not named")
	})
}

func TestPingsGoOnWhileTheHandlerBlocksAndSilenceCountsOnlyAfterwards(t *testing.T) {
	t.Parallel()
	in, peer := scriptedSubscriber(t, packets.Connack{Properties: &packets.Properties{ServerKeepAlive: new(uint16(1))}}, 0, "")
	entered, release, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	go func() { ended <- in.Receive(func([]transport.Delivery) { close(entered); <-release }) }()
	peer.send(publishPacket(0, 0, "0"))
	await(t, entered)
	want := bytes.Repeat([]byte{packets.PINGREQ << 4, 0}, silentPings+2)
	_ = peer.SetReadDeadline(time.Now().Add(patience))
	if got, err := io.ReadAll(io.LimitReader(peer, int64(len(want)))); !bytes.Equal(got, want) {
		t.Errorf("received %x instead of pings: %v", got, err)
	}
	close(release)
	if err := await(t, ended); err == nil || !strings.Contains(err.Error(), "no answer to pings") {
		t.Errorf("a silent broker gave %v", err)
	}
}

func TestASubscriberWithAFullSocketStallsNobodyAndLosesNothing(t *testing.T) {
	t.Parallel()
	const count = 3000 // 24 MB, which is more than sockets hold
	url := startBroker(t, "mqtt").URL()
	payloads, _ := receive(t, subscriberOn(t, open(t, url+"?keepAlive=2s", 1, ""), "slow", wholeFeed))
	out, _ := publisherOn(t, open(t, url, 1, ""))
	must(t, send(t, out, numbered(0, count, 8000)))
	time.Sleep(3500 * time.Millisecond) // past the broker's allowance of one and a half keep-alives
	expectNumbered(t, payloads, 0, count)
}

func TestReconnectingAtOnceUnderTheSameIDKeepsTheSubscription(t *testing.T) {
	opened := open(t, startBroker(t, "mqtt").URL(), 0, "")
	out, _ := publisherOn(t, opened)
	for i := range 100 {
		in := subscriberOn(t, opened, "in", wholeFeed)
		payloads, _ := receive(t, in)
		must(t, send(t, out, numbered(i, 1, 0)))
		expectNumbered(t, payloads, i, 1)
		in.Close()
	}
}

func TestPersistentSessionsOnMochi(t *testing.T) {
	url := startBroker(t, "mqtt").URL()
	forBothClients(t, func(t *testing.T, client string) { checkPersistentSession(t, url, 1, client) })
	t.Run("3.1.1", func(t *testing.T) { checkPersistentSession(t, url+"?version=3.1.1", 2, "") })
}

func TestASessionResumedUnderLoadKeepsEveryMessageOnceAndInOrder(t *testing.T) {
	forBothClients(t, checkResumingUnderLoad)
}

func checkResumingUnderLoad(t *testing.T, client string) {
	const count, perConnection = 4000, 250
	opened := open(t, startBroker(t, "mqtt").URL(), 2, client)
	persistent := transport.Subscription{Filters: wholeFeed.Filters, Persistent: true}
	in := subscriberOn(t, opened, "in", persistent)
	out, _ := publisherOn(t, opened)
	go func() { _ = out.Publish(numbered(0, count, 0), 0) }()
	for next := 0; next < count && !t.Failed(); in = subscriberOn(t, opened, "in", persistent) {
		current, leaveAt := in, min(next+perConnection, count)
		limit := time.AfterFunc(patience, func() { current.Close() })
		must(t, in.Receive(func(batch []transport.Delivery) {
			for _, delivery := range batch {
				if string(delivery.Payload) != fmt.Sprint(next) && !t.Failed() {
					t.Errorf("received message %s, want %d", delivery.Payload, next)
				}
				next++
			}
			if next >= leaveAt {
				in.Close()
			}
		}))
		if !limit.Stop() {
			t.Errorf("message %d never came", next)
		}
	}
}

func checkPersistentSession(t *testing.T, url string, qos int, client string) {
	opened := open(t, url, qos, client)
	out, _ := publisherOn(t, opened)
	persistent := transport.Subscription{Filters: wholeFeed.Filters, Persistent: true}
	subscriberOn(t, opened, "away", persistent).Close()
	must(t, send(t, out, numbered(0, 1, 0)))
	in := subscriberOn(t, opened, "away", persistent)
	payloads, _ := receive(t, in)
	expectNumbered(t, payloads, 0, 1)
	in.Close()

	must(t, opened.Close(bounded(t)))
	left, err := opened.(*broker).connect(bounded(t), &session{client: transport.Client{ID: "away"}, persistent: true, opened: true}, nil)
	must(t, err)
	defer left.Close()
	if left.granted.sessionPresent {
		t.Error("the session outlived the transport")
	}
}

// flood writes messages to a subscriber until the connection ends, and ignores its answers.
func flood(peer scripted, qos byte) {
	var burst bytes.Buffer
	for id := range uint16(100) {
		_, _ = publishPacket(qos, id+1, strings.Repeat("x", 600)).WriteTo(&burst)
	}
	go func() { _, _ = io.Copy(io.Discard, peer.Conn) }()
	go func() {
		for err := error(nil); err == nil; {
			_, err = peer.Write(burst.Bytes())
		}
	}()
}

func TestReceivingDoesNotAllocate(t *testing.T) {
	in, peer := scriptedSubscriber(t, packets.Connack{}, 1, "")
	flood(peer, 1)
	batches := make(chan struct{})
	go func() {
		defer close(batches)
		_ = in.Receive(func([]transport.Delivery) { batches <- struct{}{} })
	}()
	testing.AllocsPerRun(50, func() { <-batches })
	if allocations := testing.AllocsPerRun(200, func() { <-batches }); allocations != 0 {
		t.Errorf("%v allocations a batch", allocations)
	}
	in.Close()
	for range batches { // lets Receive end
	}
}

func TestAnIdleSubscriberIsSmall(t *testing.T) {
	const count, limitBytes = 300, 25_000
	inUse := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc + stats.StackInuse)
	}
	opened, before := open(t, startBroker(t, "discard").URL(), 1, ""), inUse()
	for i := range count {
		receive(t, subscriberOn(t, opened, fmt.Sprint(i), wholeFeed))
	}
	each := (inUse() - before) / count
	if t.Logf("%d bytes each, with the broker's side", each); each > 2*limitBytes {
		t.Errorf("the two sides together take over %d bytes each", limitBytes)
	}
}

func BenchmarkReceive(b *testing.B) {
	for name, client := range map[string]string{"tickstorm": "", "paho": "paho"} {
		b.Run(name, func(b *testing.B) {
			in, peer := scriptedSubscriber(b, packets.Connack{}, 0, client)
			b.ReportAllocs()
			b.ResetTimer()
			flood(peer, 0)
			left := b.N
			must(b, in.Receive(func(batch []transport.Delivery) {
				if left -= len(batch); left <= 0 {
					in.Close()
				}
			}))
		})
	}
}
