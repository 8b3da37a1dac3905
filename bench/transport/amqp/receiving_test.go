//go:build brokers && unix

package amqp_test

import (
	"testing"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/testserver"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/wholerun"
	"github.com/tickstorm/tickstorm/bench/transport/amqp"
)

// BenchmarkReceivingAMQP gives the usual client tickstorm's prefetch, and lets it acknowledge as seldom.
func BenchmarkReceivingAMQP(b *testing.B) {
	const prefetch = 1000
	wholerun.CompareReceiving(b, wholerun.Contest{
		New: amqp.New, Deliveries: 40_000,
		Start: func(b *testing.B) wholerun.Server {
			return wholerun.Server{URL: "amqp://" + testserver.RabbitMQ(b).AMQP}
		},
		Usual: func(b *testing.B, seat wholerun.Seat) {
			channel := rabbit{testserver.Rabbit{AMQP: seat.URL.Host}}.stockChannel(b, "")
			queue, err := channel.QueueDeclare("", false, true, true, false, nil)
			must(b, err)
			must(b, channel.QueueBind(queue.Name, "openbook.v1.#", seat.RunName(""), false, nil))
			must(b, channel.Qos(prefetch, 0, false))
			deliveries, err := channel.Consume(queue.Name, "", false, false, false, false, nil)
			must(b, err)
			wholerun.Keep(func() error {
				for delivery := range deliveries {
					if seat.Received(1); delivery.DeliveryTag%(prefetch/4) == 0 {
						_ = delivery.Ack(true) // a failure ends the deliveries too
					}
				}
				return amqp091.ErrClosed
			})
		},
	})
}
