// Package embedded lists the kinds of broker that need nothing installed. The package that holds a
// kind's server registers it, so that a program links only the servers that it imports.
package embedded

import (
	"fmt"
	"strings"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// The names of the kinds.
const (
	MQTT    = "mqtt"
	NATS    = "nats"
	Discard = "discard"
)

// Kind is one kind of embedded broker.
type Kind struct {
	Name, Scheme string
	UsualPort    string
	Delivers     bool
	// Start listens at a host and port.
	Start func(address string) (Server, error)
}

// Server is a running broker.
type Server struct {
	Address string
	Counts  func() (messages, bytes int64)
	Stop    func()
}

var kinds = []*Kind{
	{Name: MQTT, Scheme: "mqtt", UsualPort: "1883", Delivers: true},
	{Name: NATS, Scheme: "nats", UsualPort: "4222", Delivers: true},
	{Name: Discard, Scheme: "mqtt", UsualPort: "1883"},
}

// Register gives a kind its server. It is called from init.
func Register(name string, start func(address string) (Server, error)) {
	for _, kind := range kinds {
		if kind.Name == name {
			kind.Start = start
		}
	}
}

// Find looks a kind up by name.
func Find(name string) (Kind, error) {
	var names []string
	for _, kind := range kinds {
		if kind.Name != name {
			names = append(names, kind.Name)
			continue
		}
		if kind.Start == nil { // the server comes with its transport, so that error names the import
			_, err := transport.Schemes{}.Find(kind.Scheme)
			return *kind, err
		}
		return *kind, nil
	}
	return Kind{}, fmt.Errorf("unknown kind of broker %q: the embedded brokers are embedded:%s", name, strings.Join(names, ", embedded:"))
}
