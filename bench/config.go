// Package bench measures a feed on its way through a broker: it paces, publishes, receives,
// applies, counts and times. Run is the entry point.
//
// This package brings MQTT and the embedded MQTT broker. For another protocol, import its package
// under bench/transport, or bench/transport/all for every one.
package bench

import (
	"context"
	"crypto/tls"
	"net/netip"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/monitor"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/bench/transport"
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
}

func (c Config) settings() plan.Settings {
	settings := plan.Settings{
		Scenario: c.Scenario, Endpoints: plan.Endpoints(c.Endpoints), Source: plan.Simulator{}, Codec: c.Codec,
		PublisherID: c.PublisherID, Listen: c.Listen, DrainLimit: c.DrainLimit, Worker: plan.Alone(),
	}
	if c.Replay != nil {
		settings.Source = plan.Recording{Name: c.Replay.Name, Open: c.Replay.Feed, Skipped: c.Replay.Skipped}
	}
	return settings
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
	// Transports adds protocols of your own, by URL scheme.
	Transports transport.Schemes
}

// Embedded says which broker to start for the target, if any.
func (e Endpoints) Embedded() (kind string, embedded bool) { return plan.Endpoints(e).Embedded() }

// The roles of Endpoints.Logins, besides the names of groups.
const (
	AnyRole        = plan.AnyRole
	PublisherRole  = plan.PublisherRole
	SubscriberRole = plan.SubscriberRole
)

// Login is a connection's User, Password and ClientID. In each, "{n}" is the connection's number from 1.
type Login = plan.Login

// Replay is a recording to drive in place of the simulator. The run ends with the recording, or
// with the scenario's duration if that comes first.
type Replay struct {
	Name string
	Feed func(publisher int, options synth.Options) (*synth.Feed, error)
	// Skipped, when set, counts the bad records that the feeds passed over.
	Skipped func() int
}

// Progress is a run's state so far: its Step, such as "measuring"; the address that Config.Listen
// resolved to, as Listening; its Elapsed and Total time; its counts of Messages; and the latest
// whole second's EndToEnd and SendLag samples.
type Progress = monitor.Progress
