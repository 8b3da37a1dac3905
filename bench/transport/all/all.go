// Package all registers every transport that tickstorm has, and the embedded NATS server. Import
// it for that effect, or import only the protocols that you need to keep your build small.
package all

import (
	// Each package registers its URL schemes.
	_ "github.com/tickstorm/tickstorm/bench/transport/amqp"
	_ "github.com/tickstorm/tickstorm/bench/transport/kafka"
	_ "github.com/tickstorm/tickstorm/bench/transport/mqtt"
	_ "github.com/tickstorm/tickstorm/bench/transport/nats"
	_ "github.com/tickstorm/tickstorm/bench/transport/pubsub"
	_ "github.com/tickstorm/tickstorm/bench/transport/redis"
	_ "github.com/tickstorm/tickstorm/bench/transport/sqs"
	_ "github.com/tickstorm/tickstorm/bench/transport/web"
)
