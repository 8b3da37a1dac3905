// Package nats speaks core NATS at QoS 0 and JetStream above. Connections and the
// JetStream API are nats.go's. Publishers frame their own messages onto its socket, because
// nats.go cannot write a batch at once without waiting for the server's answer, and core subscribers
// take theirs off it.
package nats

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync/atomic"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
)

// messageIDHeader is what JetStream removes duplicates by.
const messageIDHeader = "Nats-Msg-Id"

var guarantees = [3]string{
	"core NATS: at most once",
	"JetStream, acknowledged both ways: at least once",
	"JetStream with message ids and confirmed acknowledgements: exactly once",
}

// broker is the transport.
type broker struct {
	config   transport.Config
	dialer   *transport.Dialer
	settings map[string]string
	tlsMode  string
	inflight int
	backlog  int     // how many messages a JetStream subscriber may be sent ahead of its handler
	stream   *stream // nil for core NATS

	subscribers atomic.Int64 // of core NATS, which share a budget of read buffers
}

func init() {
	transport.Register(New, "nats")
}

// New builds the transport for a nats URL.
func New(config transport.Config) (transport.Transport, error) {
	options := transport.ReadOptions(config.URL)
	b := &broker{
		config:   config,
		dialer:   transport.NewDialer(config, "4222", true),
		tlsMode:  options.Choice("tls", tlsIfAsked, tlsRequired, tlsFirst),
		inflight: 1,
	}
	if config.QoS > 0 {
		b.inflight = options.Int("window", 4000, 1, 100_000)
		b.backlog = options.Int("maxAckPending", 1000, 1, 100_000)
		b.stream = newStream(b, options)
	}
	var err error
	if b.settings, err = options.Settings(); err != nil {
		return nil, errors.Join(err, jetStreamHint(config.QoS))
	}
	if strings.Trim(config.URL.Path, "/") != "" {
		return nil, errors.New("a nats:// URL takes no path: use a topic prefix to move the subjects")
	}
	if b.stream != nil && b.stream.borrowed { // these are then the stream's own
		delete(b.settings, "storage")
		delete(b.settings, "replicas")
		delete(b.settings, "maxMiB")
	}
	return b, nil
}

func jetStreamHint(qos int) error {
	if qos > 0 {
		return nil
	}
	return errors.New("JetStream's options need QoS 1 or 2")
}

func (b *broker) Describe() transport.Description {
	names := b.config.HeaderNames()
	if b.sendsIDs() {
		names = append(names, messageIDHeader)
	}
	return transport.Description{
		Transport: results.Transport{
			Name: "nats", URL: b.config.URL.String(), Guarantee: guarantees[b.config.QoS],
			Ordered: true, ExactlyOnce: b.config.QoS == 2, Settings: maps.Clone(b.settings),
		},
		Protocol:    "nats",
		Address:     func(topic string) string { return transport.Dotted(b.config.TopicPrefix + topic) },
		HeaderNames: names,
	}
}

func (b *broker) Subscriber(ctx context.Context, client transport.Client, subscription transport.Subscription) (transport.Subscriber, error) {
	if b.stream == nil {
		return b.subscribeToCore(ctx, client, subscription)
	}
	return b.subscribeToStream(ctx, client, subscription)
}

// queueGroup is empty unless the subscription is shared.
func (b *broker) queueGroup(client transport.Client, subscription transport.Subscription) string {
	if subscription.Share == "" {
		return ""
	}
	return b.name() + subscription.ReaderSuffix(client)
}

func (b *broker) sendsIDs() bool { return b.config.Headers || b.config.QoS == 2 }

func (b *broker) subject(filter string) string {
	return transport.DottedFilter(b.config.TopicPrefix+filter, ">")
}

// name starts the name of each stream, consumer and queue group of this run.
func (b *broker) name() string { return b.config.RunName("_") }
