// Package transport is the seam between the measurement and a broker. A transport only moves
// bytes: pacing, clocks and counting belong to the caller.
//
// To add a protocol, implement Transport, name its URL scheme in bench.Endpoints.Transports or
// with Register, and check it with package transporttest.
package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"net/netip"
	"net/url"
	"time"

	"github.com/tickstorm/tickstorm/results"
)

// ErrRefused is wrapped by errors that trying again will not cure: a refused login, subscription
// or publish, or a message beyond the broker's limits.
var ErrRefused = errors.New("refused")

// Config is what a transport is built from.
type Config struct {
	URL         *url.URL // without credentials; its query holds the transport's own options
	QoS         int
	RunID       string      // unique to a run and shared by its workers; goes into the names of what is created
	TopicPrefix string      // put before every OpenBook topic and filter, and removed on receipt
	Headers     bool        // repeat each message's identity in the transport's own metadata
	TLS         *tls.Config // the user's CA and client certificate; nil for the system's defaults
	Login       Login       // for creating and removing topics, queues and streams
	Client      string      // "paho" for the stock MQTT client
	// SourceAddrs are dealt to connections in turn, to go past the ports of one address.
	SourceAddrs []netip.Addr
}

// Login is a user name and its secret.
type Login struct {
	User, Password string
}

// New checks a Config and builds its transport, without touching the network. It refuses a QoS
// that the transport cannot give and any option that it does not know.
type New func(Config) (Transport, error)

// Transport is one broker, reached one way. Its methods may be called concurrently.
type Transport interface {
	Describe() Description
	// Publisher connects a publisher. The context bounds connecting only.
	Publisher(ctx context.Context, client Client, meter Meter) (Publisher, error)
	// Subscriber connects and subscribes, and returns once the broker has confirmed it. All of a
	// run's first subscribers are made before its first publisher. The context bounds connecting only.
	Subscriber(ctx context.Context, client Client, subscription Subscription) (Subscriber, error)
	// Close removes the queues, streams and topics that this value created, and nothing else.
	Close(ctx context.Context) error
}

// Description is what a transport says about itself.
type Description struct {
	results.Transport
	// FiltersInClient says that subscribers may be handed messages outside their filters, which
	// the caller then discards.
	FiltersInClient bool
	// Protocol is AsyncAPI's name for it, such as "mqtt", and ProtocolVersion its version.
	Protocol, ProtocolVersion string
	// Address gives the native address that an OpenBook topic is published to. Levels that are
	// AsyncAPI parameters, such as {fixtureId}, are kept as they are.
	Address func(topic string) string
	// ChannelBinding and OperationBinding are AsyncAPI's, by protocol, for what an address does not say.
	ChannelBinding, OperationBinding map[string]any
	// HeaderNames lists the metadata sent with each message.
	HeaderNames []string
}

// Client is the identity of one connection.
type Client struct {
	ID string // unique within the broker; the same again when the client reconnects
	Login
}

// Message is one message to publish. Topic and Key never change and may be kept; Payload is
// valid only during Publish.
type Message struct {
	Topic    []byte // in OpenBook's spelling
	Key      []byte // messages with one key must stay in order
	Payload  []byte
	Sequence uint64
}

// Meter hears what only a transport can see. Any goroutine may call it.
type Meter interface {
	// Blocked reports a wait for the broker: a full socket, or no room for more unacknowledged
	// messages. Time spent working in the client is not blocked time.
	Blocked(wait time.Duration)
	// Acked reports that the broker acknowledged count messages of the Publish call with this mark.
	Acked(mark int64, count int)
}

// Publisher is one publishing connection, used by one goroutine. It never reconnects by itself
// behind the caller's back: after an error the caller closes it and makes another.
type Publisher interface {
	// Publish starts the batch on its way at once, in order. It waits for acknowledgements only
	// when too many are outstanding. A failure may be reported by a later call.
	Publish(batch []Message, mark int64) error
	// Flush waits until everything published has been written and, where the protocol can tell,
	// has reached the broker.
	Flush(ctx context.Context) error
	// Close may be called from any goroutine, more than once, and makes a blocked Publish return.
	Close() error
}

// Subscription says what a subscriber receives.
type Subscription struct {
	Filters    []string // MQTT-style, over OpenBook topics; none covers another
	Share      string   // subscribers with the same non-empty name split the messages
	Persistent bool     // the broker keeps the subscription while Client.ID is away, where it can
}

// Delivery is one received message, valid until the handler returns.
type Delivery struct {
	Topic   []byte // in OpenBook's spelling; empty where the transport does not carry it
	Payload []byte
	// Retained marks an old message that an MQTT broker kept for new subscribers.
	Retained bool
}

// Subscriber is one subscribing connection.
type Subscriber interface {
	// Receive hands over what each read brings as soon as the read returns, one call at a time,
	// and acknowledges it afterwards. A handler that blocks holds the broker back, and does not
	// cost the connection its keep-alive. Receive returns nil after Close, else why the connection ended.
	Receive(handle func(batch []Delivery)) error
	// Refilter adds and removes filters without waiting for the broker's answer, so the handler
	// may call it. A refusal ends Receive.
	Refilter(add, remove []string) error
	// Close may be called from any goroutine, more than once.
	Close() error
}
