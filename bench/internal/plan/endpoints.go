package plan

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/tickstorm/tickstorm/bench/internal/embedded"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
)

// Endpoints has the fields of bench.Endpoints, which documents them and converts to it.
type Endpoints struct {
	Target, SubscribeTo, Client, TopicPrefix string
	Headers                                  bool
	Region                                   string
	TLS                                      *tls.Config
	SourceAddrs                              []netip.Addr
	Logins                                   map[string]Login
	Transports                               transport.Schemes
}

// The roles that logins are given to, besides the names of groups.
const (
	AnyRole        = ""
	PublisherRole  = results.Publishers
	SubscriberRole = "subscribers"
)

// Login is a connection's identity. In each field "{n}" is the connection's number from 1.
type Login struct {
	User, Password, ClientID string
}

// Route is a transport together with the identities used on it.
type Route struct {
	transport.Transport
	rawURL   string
	urlLogin transport.Login
	logins   map[string]Login
	runID    string
}

// Describe is what the transport says of itself, with the secrets of its URL masked.
func (r *Route) Describe() transport.Description {
	description := r.Transport.Describe()
	description.URL = transport.MaskURL(description.URL)
	return description
}

// ShownUser is the user of the first connection in some roles, masked if it is a token.
func (r *Route) ShownUser(roles ...string) string {
	return transport.MaskUser(r.rawURL, r.Client(0, roles...).Login)
}

// Routes are the ways to publish and to subscribe, which may be one and the same.
type Routes struct{ Publish, Subscribe *Route }

// Ordered reports whether both ends keep each fixture's order.
func (r Routes) Ordered() bool { return r.Publish.Describe().Ordered && r.Subscribe.Describe().Ordered }

// Close removes what the transports created.
func (r Routes) Close(ctx context.Context) error {
	err := r.Subscribe.Close(ctx)
	if r.Publish != r.Subscribe {
		err = errors.Join(err, r.Publish.Close(ctx))
	}
	return err
}

// Route builds the transport for a URL, without connecting.
func (e Endpoints) Route(rawURL string, qos int, runID string) (*Route, error) {
	parsed, urlLogin, err := e.Transports.ParseURL(rawURL)
	if err != nil {
		return nil, err
	}
	r := &Route{rawURL: rawURL, urlLogin: urlLogin, logins: e.Logins, runID: runID}
	r.Transport, err = e.Transports.New(transport.Config{
		URL: parsed, QoS: qos, RunID: runID, TopicPrefix: e.TopicPrefix, Headers: e.Headers, TLS: e.TLS,
		Login: r.Client(0, PublisherRole).Login, Client: e.Client, SourceAddrs: e.SourceAddrs,
	})
	return r, err
}

// Routes builds the transports, given the URL that the target has turned out to have.
func (p *Plan) Routes(targetURL, runID string) (routes Routes, err error) {
	routes.Publish, err = p.Route(targetURL, p.Scenario.QoS, runID)
	if routes.Subscribe = routes.Publish; err != nil || p.SubscribeTo == "" {
		return routes, err
	}
	if routes.Subscribe, err = p.Route(p.SubscribeTo, p.Scenario.QoS, runID); err != nil {
		return routes, fmt.Errorf("where to subscribe: %w", err)
	}
	return routes, nil
}

// PlannedRoutes is Routes before anything has started, when an embedded broker has no port yet.
func (p *Plan) PlannedRoutes(runID string) (Routes, error) {
	name, isEmbedded := p.Embedded()
	if !isEmbedded {
		return p.Routes(p.Target, runID)
	}
	kind, err := embedded.Find(name)
	if err != nil {
		return Routes{}, err
	}
	if !kind.Delivers && p.Scenario.SubscriberCount() > 0 && p.SubscribeTo == "" {
		return Routes{}, fmt.Errorf("embedded:%s delivers nothing, so it needs --subscribers 0", name)
	}
	return p.Routes(kind.Scheme+"://127.0.0.1", runID)
}

// Embedded says which broker to start for the target, if any.
func (e Endpoints) Embedded() (kind string, isEmbedded bool) {
	return strings.CutPrefix(cmp.Or(e.Target, "embedded:"+embedded.MQTT), "embedded:")
}

// Client gives the identity of a connection from its index and its roles, most specific first.
func (r *Route) Client(index int, roles ...string) transport.Client {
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

// checkRoles refuses a login that would go unused, and client ids that would knock each other off.
func (e Endpoints) checkRoles(s *scenarios.Scenario) error {
	counts := map[string]int{AnyRole: 0, SubscriberRole: 0, PublisherRole: s.Publishers}
	for _, g := range s.Subscribers {
		counts[g.Name] = g.Count
	}
	named := &Route{logins: e.Logins}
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
			id := named.Client(index, roles...).ID
			if owner, taken := owners[id]; taken {
				return fmt.Errorf("the client id %q would be used twice, by %s and %s: put {n} in it, and give each role its own", id, owner, role)
			}
			owners[id] = role
		}
	}
	return nil
}
