package mqtt

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

func TestPublisherKeepsToReceiveMaximum(t *testing.T) {
	forBothClients(t, func(t *testing.T, client string) {
		url, connections := scriptedBroker(t, packets.Connack{Properties: &packets.Properties{ReceiveMaximum: new(uint16(3))}})
		opened := open(t, url, 1, client)
		out, meter := publisherOn(t, opened)
		peer, sent := await(t, connections), make(chan error, 1)
		go func() { sent <- send(t, out, numbered(0, 5, 0)) }()
		next := func() uint16 { return expectPacket[*packets.Publish](peer).PacketID }
		first, second, third := next(), next(), next()
		if _, err := peer.next(100 * time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("a fourth message was sent with three outstanding: %v", err)
		}
		peer.send(&packets.Puback{PacketID: third}, &packets.Puback{PacketID: second}, &packets.Puback{PacketID: first})
		peer.send(&packets.Puback{PacketID: next()})
		peer.send(&packets.Puback{PacketID: next()})
		must(t, await(t, sent))
		if limit := opened.Describe().Settings["brokerReceiveMaximum"]; meter.Count(0) != 5 || meter.Waited() == 0 || limit != "3" {
			t.Errorf("%d acknowledged, blocked for %v, limit recorded as %q", meter.Count(0), meter.Waited(), limit)
		}
	})
}

func TestAnIDIsNotReusedWhileItIsOutstanding(t *testing.T) {
	url, connections := scriptedBroker(t, packets.Connack{})
	out, _ := publisherOn(t, open(t, url+"?window=2", 1, ""))
	peer := await(t, connections)
	go func() { _ = out.Publish(numbered(0, 6, 0), 0) }()
	held := expectPacket[*packets.Publish](peer).PacketID
	for range 5 {
		id := expectPacket[*packets.Publish](peer).PacketID
		if id == held {
			t.Fatalf("id %d was used twice", id)
		}
		peer.send(&packets.Puback{PacketID: id})
	}
}

func TestTheBrokersLimitsAreNamed(t *testing.T) {
	forBothClients(t, func(t *testing.T, client string) {
		for words, connack := range map[string]packets.Connack{
			"at most QoS 1": {Properties: &packets.Properties{MaximumQOS: new(byte(1))}},
			`login of client "out": bad user name or password`: {ReasonCode: 0x86},
		} {
			url, _ := scriptedBroker(t, connack)
			_, err := open(t, url, 2, client).Publisher(bounded(t), transport.Client{ID: "out"}, new(transporttest.Meter))
			expectRefusal(t, err, words)
		}

		const framingBytes = 3 + 2 + len(testTopic) + 1
		url, _ := scriptedBroker(t, packets.Connack{Properties: &packets.Properties{MaximumPacketSize: new(uint32(500))}})
		out, _ := publisherOn(t, open(t, url, 0, client))
		must(t, out.Publish(numbered(0, 1, 499-framingBytes), 0))
		expectRefusal(t, send(t, out, numbered(0, 1, 500-framingBytes)), "501 bytes on "+testTopic)
	})
}

func TestARefusedPublishIsNamed(t *testing.T) {
	forBothClients(t, func(t *testing.T, client string) {
		for qos, refusal := range []func(id uint16) packets.Packet{
			func(uint16) packets.Packet { return &packets.Disconnect{ReasonCode: 0x87} },
			func(id uint16) packets.Packet { return &packets.Puback{PacketID: id, ReasonCode: 0x87} },
			func(id uint16) packets.Packet { return &packets.Pubrec{PacketID: id, ReasonCode: 0x87} },
		} {
			url, connections := scriptedBroker(t, packets.Connack{})
			out, meter := publisherOn(t, open(t, url, qos, client))
			must(t, out.Publish(numbered(0, 1, 0), 0))
			peer := await(t, connections)
			peer.send(refusal(expectPacket[*packets.Publish](peer).PacketID))
			var err error
			for ctx := bounded(t); err == nil && ctx.Err() == nil; time.Sleep(time.Millisecond) {
				err = out.Flush(ctx)
			}
			expectRefusal(t, err, "not authorized")
			if qos > 0 && !strings.Contains(err.Error(), testTopic) || meter.Count(0) > 0 {
				t.Errorf("%v, with %d acknowledged", err, meter.Count(0))
			}
		}
	})
}

func TestPublishingDoesNotAllocate(t *testing.T) {
	if testing.Short() {
		t.Skip("short runs use the race detector, under which sync.Pool drops buffers")
	}
	sink := startBroker(t, "discard")
	for qos := range 3 {
		out, _ := publisherOn(t, open(t, sink.URL(), qos, ""))
		batch := numbered(0, 100, 600)
		publish := func() {
			if err := out.Publish(batch, 0); err != nil {
				t.Fatal(err)
			}
		}
		testing.AllocsPerRun(50, publish)
		if allocations := testing.AllocsPerRun(200, publish); allocations != 0 {
			t.Errorf("QoS %d: %v allocations a batch", qos, allocations)
		}
	}
}

func TestTheDiscardingBrokerCountsExactly(t *testing.T) {
	forBothClients(t, func(t *testing.T, client string) {
		sink := startBroker(t, "discard")
		subscriberOn(t, open(t, sink.URL(), 2, client), "in", wholeFeed)
		for qos := 1; qos <= 2; qos++ {
			out, _ := publisherOn(t, open(t, sink.URL(), qos, client))
			must(t, send(t, out, numbered(1000, 3000, 96)))
		}
		if messages, bytes := sink.Counts(); messages != 6000 || bytes != 600_000 {
			t.Errorf("counted %d messages of %d bytes", messages, bytes)
		}
	})
}

// BenchmarkPublish sends constant bytes into the sink, so it shows the client's cost alone.
func BenchmarkPublish(b *testing.B) {
	sink, batch := startBroker(b, "discard"), numbered(0, 100, 600)
	for qos, level := range []string{"qos0", "qos1", "qos2"} {
		b.Run(level+"/tickstorm", func(b *testing.B) {
			out, _ := publisherOn(b, open(b, sink.URL(), qos, ""))
			b.ReportAllocs()
			b.ResetTimer()
			for left := b.N; left > 0; left -= len(batch) {
				must(b, out.Publish(batch[:min(left, len(batch))], 0))
			}
			must(b, out.Flush(b.Context()))
		})
		b.Run(level+"/paho", func(b *testing.B) {
			client := stockClient(b, hostOf(sink.URL()), transport.Login{}, nil)
			b.ReportAllocs()
			for b.Loop() {
				message := &paho.Publish{QoS: byte(qos), Topic: testTopic, Payload: batch[0].Payload}
				if _, err := client.PublishWithOptions(b.Context(), message, paho.PublishOptions{Method: paho.PublishMethod_AsyncSend}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
