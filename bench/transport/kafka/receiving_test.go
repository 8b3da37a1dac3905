//go:build unix

package kafka_test

import (
	"context"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/wholerun"
	"github.com/tickstorm/tickstorm/bench/transport/kafka"
)

func BenchmarkReceivingKafka(b *testing.B) {
	wholerun.CompareReceiving(b, wholerun.Contest{
		New: kafka.New, QoS: 1, Deliveries: 200_000,
		Start: func(b *testing.B) wholerun.Server {
			return wholerun.Server{URL: "kafka://" + start(b, kfake.NumBrokers(1)).address}
		},
		Usual: func(b *testing.B, seat wholerun.Seat) {
			client, err := kgo.NewClient(kgo.SeedBrokers(seat.URL.Host), kgo.ConsumeTopics(seat.RunName("")))
			must(b, err)
			must(b, client.Ping(b.Context()))
			wholerun.Keep(func() error {
				fetches := client.PollFetches(context.Background())
				seat.Received(fetches.NumRecords())
				return fetches.Err()
			})
		},
	})
}
