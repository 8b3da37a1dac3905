// Package amqp carries a feed through a RabbitMQ topic exchange, with a queue for each subscriber.
package amqp

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
)

const (
	namePunctuation = "._:/"
	maxNameBytes    = 255 // of an exchange, a queue or a routing key
)

type broker struct {
	config   transport.Config
	dialer   *transport.Dialer
	settings map[string]string

	vhost, exchange  string
	existing         bool // the user named the exchange, so it is neither created nor removed
	queueType        string
	onDisk           bool
	window, prefetch int

	ownedExchanges, ownedQueues transport.Owned

	mu            sync.Mutex
	exchangeReady bool
}

func init() {
	transport.Register(New, "amqp", "amqps")
}

// New builds the transport for amqp:// and amqps://. The URL's path is the virtual host.
func New(config transport.Config) (transport.Transport, error) {
	if config.QoS == 2 {
		return nil, errors.New("amqp:// has no QoS 2, because RabbitMQ may deliver twice: use QoS 0 or 1")
	}
	secure, port := config.URL.Scheme == "amqps", "5672"
	if secure {
		port = "5671"
	}
	options := transport.ReadOptions(config.URL)
	b := &broker{
		config:    config,
		dialer:    transport.NewDialer(config, port, secure),
		vhost:     cmp.Or(strings.TrimPrefix(config.URL.Path, "/"), "/"),
		exchange:  options.String("exchange", ""),
		queueType: options.Choice("queue", "classic", "quorum"),
		prefetch:  options.Int("prefetch", 1000, 1, 65535),
	}
	if b.queueType == "quorum" {
		b.onDisk = options.Choice("storage", "disk") == "disk"
	} else {
		b.onDisk = options.Choice("storage", "memory", "disk") == "disk"
	}
	if config.QoS > 0 {
		b.window = options.Int("window", 4096, 1, 1_000_000)
	}
	b.existing = b.exchange != ""
	b.exchange = cmp.Or(b.exchange, config.RunName(namePunctuation))
	var err error
	if b.settings, err = options.Settings(); err != nil {
		return nil, err
	}
	for _, name := range []string{b.vhost, b.exchange, b.queueName(transport.Client{}, transport.Subscription{})} {
		if len(name) > maxNameBytes {
			return nil, fmt.Errorf("%q is longer than the %d bytes that AMQP allows a name", name, maxNameBytes)
		}
	}
	return b, nil
}

func (b *broker) Describe() transport.Description {
	guarantee := "at most once (no confirms)"
	if b.config.QoS > 0 {
		guarantee = fmt.Sprintf("at least once (confirms, %s queues, storage=%s)", b.queueType, b.settings["storage"])
	}
	return transport.Description{
		Transport: results.Transport{Name: "amqp", URL: b.config.URL.String(), Guarantee: guarantee, Ordered: true, Settings: b.settings},
		Protocol:  b.config.URL.Scheme, ProtocolVersion: "0.9.1",
		Address: func(topic string) string { return transport.Dotted(b.config.TopicPrefix + topic) },
		ChannelBinding: map[string]any{"amqp": map[string]any{
			"is": "routingKey", "exchange": map[string]any{"name": b.exchange, "type": "topic", "vhost": b.vhost},
		}},
		HeaderNames: b.config.HeaderNames(),
	}
}

func (b *broker) queueName(client transport.Client, subscription transport.Subscription) string {
	return b.config.RunName(namePunctuation) + subscription.ReaderSuffix(client)
}

func checkKey(key string) error {
	if len(key) > maxNameBytes {
		return transport.Refusedf("routing key %q is longer than the %d bytes that AMQP allows", key, maxNameBytes)
	}
	return nil
}
