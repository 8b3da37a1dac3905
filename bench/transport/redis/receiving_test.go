//go:build brokers && unix

package redis_test

import (
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/testserver"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/wholerun"
	"github.com/tickstorm/tickstorm/bench/transport/redis"
)

// startPatient starts a server that drops no subscriber for falling behind.
func startPatient(b *testing.B) wholerun.Server {
	return wholerun.Server{URL: "redis://" + testserver.Redis(b, "client-output-buffer-limit pubsub 0 0 0").Address()}
}

func BenchmarkReceivingRedisPubSub(b *testing.B) {
	wholerun.CompareReceiving(b, wholerun.Contest{New: redis.New, Deliveries: 200_000, Start: startPatient, Usual: func(b *testing.B, seat wholerun.Seat) {
		ctx := b.Context()
		in := goredis.NewClient(&goredis.Options{Addr: seat.URL.Host}).PSubscribe(ctx, "openbook/v1/*")
		_, err := in.Receive(ctx)
		must(b, err)
		wholerun.Keep(func() error {
			_, err := in.ReceiveMessage(ctx)
			seat.Received(1)
			return err
		})
	}})
}

func BenchmarkReceivingRedisStream(b *testing.B) {
	wholerun.CompareReceiving(b, wholerun.Contest{New: redis.New, QoS: 1, Deliveries: 200_000, Start: startPatient, Usual: func(b *testing.B, seat wholerun.Seat) {
		ctx, client, stream := b.Context(), goredis.NewClient(&goredis.Options{Addr: seat.URL.Host}), seat.RunName("")
		must(b, client.XGroupCreate(ctx, stream, seat.Name, "$").Err())
		read := &goredis.XReadGroupArgs{Group: seat.Name, Consumer: seat.Name, Streams: []string{stream, ">"}, Count: 1000}
		wholerun.Keep(func() error {
			streams, err := client.XReadGroup(ctx, read).Result()
			if err != nil {
				return err
			}
			ids := make([]string, len(streams[0].Messages))
			for i, entry := range streams[0].Messages {
				ids[i] = entry.ID
			}
			seat.Received(len(ids))
			return client.XAck(ctx, stream, seat.Name, ids...).Err()
		})
	}})
}
