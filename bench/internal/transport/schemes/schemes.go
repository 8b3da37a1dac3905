// Package schemes chooses a transport by its URL.
package schemes

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tickstorm/tickstorm/bench/internal/transport"
	"github.com/tickstorm/tickstorm/bench/internal/transport/amqp"
	"github.com/tickstorm/tickstorm/bench/internal/transport/kafka"
	"github.com/tickstorm/tickstorm/bench/internal/transport/mqtt"
	"github.com/tickstorm/tickstorm/bench/internal/transport/nats"
	"github.com/tickstorm/tickstorm/bench/internal/transport/pubsub"
	"github.com/tickstorm/tickstorm/bench/internal/transport/redis"
	"github.com/tickstorm/tickstorm/bench/internal/transport/sqs"
	"github.com/tickstorm/tickstorm/bench/internal/transport/web"
)

var table = map[string]transport.New{
	"nats":  nats.New,
	"mqtt":  mqtt.New,
	"mqtts": mqtt.New,
	"tcp":   mqtt.New,
	"ssl":   mqtt.New,
	"ws":    mqtt.New,
	"wss":   mqtt.New,

	"kafka":    kafka.New,
	"kafkas":   kafka.New,
	"amqp":     amqp.New,
	"amqps":    amqp.New,
	"redis":    redis.New,
	"rediss":   redis.New,
	"sqs":      sqs.New,
	"pubsub":   pubsub.New,
	"http":     web.NewHTTP,
	"https":    web.NewHTTP,
	"json+ws":  web.NewWebSocket,
	"json+wss": web.NewWebSocket,
}

// New builds the transport for a Config's URL, without touching the network.
func New(config transport.Config) (transport.Transport, error) {
	build, ok := table[config.URL.Scheme]
	if !ok {
		return nil, unknownScheme(config.URL.Scheme)
	}
	if config.QoS < 0 || config.QoS > 2 {
		return nil, fmt.Errorf("QoS is %d, and must be 0, 1 or 2", config.QoS)
	}
	if config.Client != "" && config.Client != "paho" {
		return nil, fmt.Errorf("unknown client %q: use paho, or leave it out", config.Client)
	}
	if prefix := config.TopicPrefix; strings.ContainsAny(prefix, "+#{}") || strings.HasPrefix(prefix, "$") ||
		strings.ContainsFunc(prefix, unicode.IsControl) || !utf8.ValidString(prefix) {
		return nil, fmt.Errorf("topic prefix %q may not start with $, or hold +, #, braces or control characters", prefix)
	}
	return build(config)
}

// Names lists the schemes in order.
func Names() []string {
	return slices.Sorted(maps.Keys(table))
}

func unknownScheme(scheme string) error {
	return fmt.Errorf("unknown URL scheme %q: use one of %s", scheme, strings.Join(Names(), ", "))
}
