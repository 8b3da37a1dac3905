package bench

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tickstorm/tickstorm/bench/broker"
	"github.com/tickstorm/tickstorm/bench/internal/transport"
	"github.com/tickstorm/tickstorm/bench/internal/transport/schemes"
	"github.com/tickstorm/tickstorm/scenarios"
)

// route is a transport together with the identities used on it.
type route struct {
	transport.Transport
	urlLogin transport.Login
	logins   map[string]Login
	runID    string
}

// NewRunID makes an id that tells a run's messages, clients and queues from any other run's.
func NewRunID() string { return strings.ToLower(rand.Text()[:8]) }

// route builds the transport for a URL, without connecting.
func (e *Endpoints) route(rawURL string, qos int, runID string) (*route, error) {
	parsed, urlLogin, err := schemes.ParseURL(rawURL)
	if err != nil {
		return nil, err
	}
	r := &route{urlLogin: urlLogin, logins: e.Logins, runID: runID}
	r.Transport, err = schemes.New(transport.Config{
		URL: parsed, QoS: qos, RunID: runID, TopicPrefix: e.TopicPrefix, Headers: e.Headers, TLS: e.TLS,
		Login: r.client(0, PublisherRole).Login, Client: e.Client, SourceAddrs: e.SourceAddrs,
	})
	return r, err
}

// routes builds the transports to publish and to subscribe on, which may be one and the same.
func (e *Endpoints) routes(targetURL string, qos int, runID string) (publish, subscribe *route, err error) {
	publish, err = e.route(targetURL, qos, runID)
	if err != nil || e.SubscribeTo == "" {
		return publish, publish, err
	}
	if subscribe, err = e.route(e.SubscribeTo, qos, runID); err != nil {
		return nil, nil, fmt.Errorf("where to subscribe: %w", err)
	}
	return publish, subscribe, nil
}

// client gives the identity of a connection from its index and its roles, most specific first.
func (r *route) client(index int, roles ...string) transport.Client {
	candidates := make([]Login, 0, len(roles)+2)
	for _, role := range roles {
		candidates = append(candidates, r.logins[role])
	}
	var login Login
	for _, next := range append(candidates, Login{User: r.urlLogin.User, Password: r.urlLogin.Password}, r.logins[AnyRole]) {
		login = Login{cmp.Or(login.User, next.User), cmp.Or(login.Password, next.Password), cmp.Or(login.ClientID, next.ClientID)}
	}
	numbered := func(template string) string { return strings.ReplaceAll(template, "{n}", strconv.Itoa(index+1)) }
	return transport.Client{
		ID:    numbered(cmp.Or(login.ClientID, "tickstorm-"+r.runID+"-"+roles[0]+"-{n}")),
		Login: transport.Login{User: numbered(login.User), Password: numbered(login.Password)},
	}
}

// Embedded says which broker to start for the target, if any.
func (e *Endpoints) Embedded() (kind string, embedded bool) {
	return strings.CutPrefix(cmp.Or(e.Target, "embedded:mqtt"), "embedded:")
}

// plannedTarget is the target's URL before anything has started, when an embedded broker has no
// port of its own yet.
func (e *Endpoints) plannedTarget(s *scenarios.Scenario) (string, error) {
	switch kind, embedded := e.Embedded(); {
	case !embedded:
		return e.Target, nil
	case kind == "discard" && s.SubscriberCount() > 0 && e.SubscribeTo == "":
		return "", errors.New("embedded:discard delivers nothing, so it needs --subscribers 0")
	case kind == "mqtt" || kind == "discard":
		return "mqtt://127.0.0.1", nil
	case kind == "nats":
		return "nats://127.0.0.1", nil
	default:
		return "", errors.New("the embedded brokers are embedded:mqtt, embedded:nats and embedded:discard")
	}
}

func (e *Endpoints) plannedRoutes(s *scenarios.Scenario, runID string) (publish, subscribe *route, err error) {
	target, err := e.plannedTarget(s)
	if err != nil {
		return nil, nil, err
	}
	return e.routes(target, s.QoS, runID)
}

func startInProcess(_ context.Context, kind string) (url string, stop func(), err error) {
	started, err := broker.Start(kind, "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	return started.URL(), started.Close, nil
}

// checkRoles refuses a login that would go unused, and client ids that would knock each other off.
func (e *Endpoints) checkRoles(s *scenarios.Scenario) error {
	counts := map[string]int{AnyRole: 0, SubscriberRole: 0, PublisherRole: s.Publishers}
	for _, g := range s.Subscribers {
		counts[g.Name] = g.Count
	}
	named := &route{logins: e.Logins}
	owners := map[string]string{}
	for _, role := range slices.Sorted(maps.Keys(e.Logins)) {
		if _, known := counts[role]; !known {
			return fmt.Errorf("there is a login for %q, which is not %s, %s or one of the scenario's groups", role, PublisherRole, SubscriberRole)
		}
	}
	for _, role := range slices.Sorted(maps.Keys(counts)) {
		roles := []string{role, SubscriberRole}
		if role == PublisherRole {
			roles = roles[:1]
		}
		for index := range min(counts[role], 2) {
			id := named.client(index, roles...).ID
			if owner, taken := owners[id]; taken {
				return fmt.Errorf("the client id %q would be used twice, by %s and %s: put {n} in it, and give each role its own", id, owner, role)
			}
			owners[id] = role
		}
	}
	return nil
}
