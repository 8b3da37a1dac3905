// Package bench measures a feed on its way through a broker: it paces, publishes, receives,
// applies, counts and times. Run is the entry point.
package bench

import (
	"context"
	"crypto/tls"
	"net/netip"
	"time"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
)

// Config says what to run and where. Only Scenario is required.
type Config struct {
	Scenario *scenarios.Scenario
	Endpoints
	Codec synth.Codec
	// PublisherID names the publishers on the wire; "{n}" is the number from 1.
	PublisherID string
	// Replay, when set, makes each publisher's feed in place of the simulator.
	Replay *Replay
	// StartBroker starts the embedded broker of a kind, "mqtt" or "nats". The default runs it in
	// this process, where it shares the garbage collector with the measurement.
	StartBroker func(ctx context.Context, kind string) (url string, stop func(), err error)
	// Listen is where to serve /metrics, /asyncapi.json and the publishers' pull side. A bare
	// ":port" means loopback.
	Listen string
	// DrainLimit bounds the wait for deliveries after the window. The default is 30 s.
	DrainLimit time.Duration
	// Progress is called a few times a second from one goroutine.
	Progress func(Progress)
	// Worker, when set, makes this run one share of a fleet's.
	Worker *Worker
}

// Endpoints says where the brokers are and how to log in.
type Endpoints struct {
	Target      string // a URL, or "embedded:mqtt" (the default) or "embedded:nats"
	SubscribeTo string // where to subscribe, if not the target
	Client      string // "paho" for the stock MQTT client
	TopicPrefix string
	Headers     bool   // repeat each message's identity in the transport's metadata
	Region      string // shown in the AsyncAPI document
	TLS         *tls.Config
	SourceAddrs []netip.Addr
	// Logins holds an identity for each role: AnyRole, PublisherRole, SubscriberRole or a group's
	// name. For each field the most specific role that sets it wins, then the URL, then AnyRole.
	Logins map[string]Login
}

// The roles of Endpoints.Logins, besides the names of groups.
const (
	AnyRole        = ""
	PublisherRole  = "publishers"
	SubscriberRole = "subscribers"
)

// Login is a connection's identity. In each field "{n}" is the connection's number from 1.
type Login struct {
	User, Password, ClientID string
}

// Replay is a recording to drive in place of the simulator. The run ends with the recording, or
// with the scenario's duration if that comes first.
type Replay struct {
	Name string
	Feed func(publisher int, options synth.Options) (*synth.Feed, error)
	// Skipped, when set, counts the bad records that the feeds passed over.
	Skipped func() int
}

// Progress is a run's state so far.
type Progress struct {
	Step      string        // "connecting", "probing", "opening", "warming up", "measuring" or "draining"
	Listening string        // the address that Config.Listen resolved to
	Elapsed   time.Duration // on the run's clock, which starts with the warm-up
	Total     time.Duration
	Messages  results.Messages // Expected, Lost and Unsent are known only at the end
	// EndToEnd and SendLag are the latest whole second's samples, in nanoseconds.
	EndToEnd, SendLag results.Histogram
}
