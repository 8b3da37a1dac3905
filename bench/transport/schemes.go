package transport

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Schemes maps URL schemes, in lower case, to the transports that serve them. Its methods also
// know every registered scheme, so a nil map has just those.
type Schemes map[string]New

var (
	registeredMu sync.Mutex
	registered   = Schemes{}
)

// Register makes a transport serve some URL schemes throughout the program. A protocol's package
// calls it from init, so that importing the package is enough.
func Register(build New, schemes ...string) {
	registeredMu.Lock()
	defer registeredMu.Unlock()
	for _, scheme := range schemes {
		registered[scheme] = build
	}
}

// packageOf names the package below this one that registers each of tickstorm's own schemes.
var packageOf = map[string]string{
	"mqtt": "mqtt", "mqtts": "mqtt", "tcp": "mqtt", "ssl": "mqtt", "ws": "mqtt", "wss": "mqtt",
	"nats": "nats", "kafka": "kafka", "kafkas": "kafka", "amqp": "amqp", "amqps": "amqp",
	"redis": "redis", "rediss": "redis", "sqs": "sqs", "pubsub": "pubsub",
	"http": "web", "https": "web", "json+ws": "web", "json+wss": "web",
}

func (s Schemes) withRegistered() Schemes {
	registeredMu.Lock()
	defer registeredMu.Unlock()
	all := maps.Clone(registered)
	maps.Copy(all, s)
	return all
}

// Names lists the schemes in order.
func (s Schemes) Names() []string { return slices.Sorted(maps.Keys(s.withRegistered())) }

// Find gives a scheme's transport. If its package was not imported, the error has the line to add.
func (s Schemes) Find(scheme string) (New, error) {
	if build := s.withRegistered()[scheme]; build != nil {
		return build, nil
	}
	if name, ours := packageOf[scheme]; ours {
		return nil, fmt.Errorf(`this program does not include the %s:// transport; add the line: import _ "github.com/tickstorm/tickstorm/bench/transport/%s"`, scheme, name)
	}
	return nil, fmt.Errorf("unknown URL scheme %q: use one of %s", scheme, strings.Join(s.Names(), ", "))
}

// New builds the transport for a Config's URL, without touching the network.
func (s Schemes) New(config Config) (Transport, error) {
	build, err := s.Find(config.URL.Scheme)
	if err != nil {
		return nil, err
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
