// Package mqtt speaks MQTT 5 and 3.1.1 over TCP, TLS and WebSocket. Its own client moves many
// packets to a system call in both directions; the stock paho client is the alternative.
package mqtt

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/mqttwire"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
)

var schemes = map[string]struct {
	port, protocol    string
	secure, webSocket bool
}{
	"mqtt":  {port: "1883", protocol: "mqtt"},
	"tcp":   {port: "1883", protocol: "mqtt"},
	"mqtts": {port: "8883", protocol: "secure-mqtt", secure: true},
	"ssl":   {port: "8883", protocol: "secure-mqtt", secure: true},
	"ws":    {port: "80", protocol: "mqtt", webSocket: true},
	"wss":   {port: "443", protocol: "secure-mqtt", secure: true, webSocket: true},
}

var guarantees = [3]string{"QoS 0: at most once", "QoS 1: at least once", "QoS 2: exactly once"}

// broker is the transport.
type broker struct {
	config   transport.Config
	dialer   *transport.Dialer
	settings map[string]string

	version       mqttwire.Version
	qos           byte
	inflight      int
	keepAlive     time.Duration
	sessionExpiry time.Duration

	connections    atomic.Int64
	receiveMaximum atomic.Int64 // the broker's, once a publisher has heard it

	mu       sync.Mutex
	sessions map[string]*session // the persistent ones, by client id
}

func init() {
	transport.Register(New, slices.Collect(maps.Keys(schemes))...)
}

// New builds the transport for an mqtt, mqtts, tcp, ssl, ws or wss URL.
func New(config transport.Config) (transport.Transport, error) {
	scheme := schemes[config.URL.Scheme]
	b := &broker{
		config:   config,
		dialer:   transport.NewDialer(config, scheme.port, scheme.secure),
		version:  mqttwire.V5,
		qos:      byte(config.QoS),
		sessions: map[string]*session{},
	}
	options := transport.ReadOptions(config.URL)
	inflight := 1024
	if options.Choice("version", "5", "3.1.1") == "3.1.1" {
		b.version = mqttwire.V311
		if b.qos == 2 {
			inflight = 20 // 3.1.1 cannot announce a limit, and this is the one that brokers tend to have
		}
	}
	b.inflight = options.Int("window", inflight, 1, math.MaxUint16)
	b.keepAlive = options.Duration("keepAlive", 30*time.Second, time.Second, math.MaxUint16*time.Second)
	b.sessionExpiry = options.Duration("sessionExpiry", 10*time.Minute, time.Second, 24*time.Hour)
	var err error
	if b.settings, err = options.Settings(); err != nil {
		return nil, err
	}
	b.settings["client"] = "batched"
	if b.usesPaho() {
		b.settings["client"] = "paho"
	}
	switch {
	case b.version != mqttwire.V5 && b.usesPaho():
		return nil, errors.New("the paho client speaks only MQTT 5: use the default client for 3.1.1")
	case b.version != mqttwire.V5 && config.Headers:
		return nil, errors.New("MQTT 3.1.1 has no user properties to carry headers: use version 5")
	case !scheme.webSocket && strings.Trim(config.URL.Path, "/") != "":
		return nil, fmt.Errorf("a %s:// URL takes no path: use a topic prefix to move the topics, or ws:// for WebSocket", config.URL.Scheme)
	}
	return b, nil
}

func (b *broker) usesPaho() bool { return b.config.Client == "paho" }

func (b *broker) Describe() transport.Description {
	settings := maps.Clone(b.settings)
	if limit := b.receiveMaximum.Load(); limit > 0 {
		settings["brokerReceiveMaximum"] = strconv.FormatInt(limit, 10)
	}
	return transport.Description{
		Transport: results.Transport{
			Name: "mqtt", URL: b.config.URL.String(), Guarantee: guarantees[b.qos],
			Ordered: true, ExactlyOnce: b.qos == 2, Settings: settings,
		},
		Protocol:         schemes[b.config.URL.Scheme].protocol,
		ProtocolVersion:  settings["version"],
		Address:          func(topic string) string { return b.config.TopicPrefix + topic },
		OperationBinding: map[string]any{"mqtt": map[string]any{"qos": b.qos, "retain": false}},
		HeaderNames:      b.config.HeaderNames(),
	}
}

func (b *broker) Publisher(ctx context.Context, client transport.Client, meter transport.Meter) (transport.Publisher, error) {
	if b.usesPaho() {
		return b.newPahoPublisher(ctx, client, meter)
	}
	return b.newPublisher(ctx, client, meter)
}

func (b *broker) Subscriber(ctx context.Context, client transport.Client, subscription transport.Subscription) (transport.Subscriber, error) {
	session := b.session(client, subscription)
	if b.usesPaho() {
		return b.newPahoSubscriber(ctx, session, subscription.Filters)
	}
	return b.newSubscriber(ctx, session, subscription.Filters)
}

// newWindow bounds a publisher by its option and by the broker's Receive Maximum.
func (b *broker) newWindow(granted grant, meter transport.Meter) (window *transport.Window, size int) {
	size = b.inflight
	if granted.receiveMaximum > 0 && b.qos > 0 {
		b.receiveMaximum.Store(int64(granted.receiveMaximum))
		size = min(size, granted.receiveMaximum)
	}
	return transport.NewWindow(size, meter), size
}
