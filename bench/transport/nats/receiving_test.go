//go:build unix

package nats_test

import (
	"testing"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tickstorm/tickstorm/bench/broker"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/wholerun"
	"github.com/tickstorm/tickstorm/bench/transport/nats"
)

// BenchmarkReceivingJetStream gives the usual client a push consumer like tickstorm's, and lets one
// acknowledgement cover a quarter of what may be pending.
func BenchmarkReceivingJetStream(b *testing.B) {
	const pending = 1000
	check := func(b *testing.B, err error) {
		if b.Helper(); err != nil {
			b.Fatal(err)
		}
	}
	wholerun.CompareReceiving(b, wholerun.Contest{
		New: nats.New, QoS: 1, Deliveries: 100_000,
		Start: func(b *testing.B) wholerun.Server {
			server, err := broker.Start("nats", "")
			check(b, err)
			b.Cleanup(server.Close)
			return wholerun.Server{URL: server.URL() + "?storage=memory"}
		},
		Usual: func(b *testing.B, seat wholerun.Seat) {
			client, err := natsgo.Connect(seat.URL.Host)
			check(b, err)
			api, err := jetstream.New(client)
			check(b, err)
			consumer, err := api.CreatePushConsumer(b.Context(), seat.RunName(""), jetstream.ConsumerConfig{
				DeliverSubject: natsgo.NewInbox(), AckPolicy: jetstream.AckAllPolicy, MaxAckPending: pending,
			})
			check(b, err)
			count := 0
			_, err = consumer.Consume(func(message jetstream.Msg) {
				seat.Received(1)
				if count++; count%(pending/4) == 0 {
					_ = message.Ack() // without it the round times out
				}
			})
			check(b, err)
			check(b, client.Flush())
		},
	})
}
