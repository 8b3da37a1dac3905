// Package pubsub carries a feed through one Google Pub/Sub topic, with a subscription for each
// subscriber. It calls the client's gRPC stubs, since the layer above them batches on a timer and
// hands messages over concurrently.
package pubsub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/internal/requests"
	"github.com/tickstorm/tickstorm/results"
)

const (
	namePunctuation = "._"
	maxBatch        = 1000
	maxBatchBytes   = 4 << 20
)

var (
	projectSyntax = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.:_-]*$`)
	nameSyntax    = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9._~+%-]{2,254}$`)
)

type service struct {
	config   transport.Config
	dialer   *transport.Dialer
	settings map[string]string

	project, topic       string
	existing             bool // the user named the topic, so it is neither created nor removed
	limits               requests.Limits
	streams, outstanding int
	ackDeadline          time.Duration
	// ambient finds the application default credentials. It is nil unless the host is one of Google's.
	ambient func() (oauth2.TokenSource, error)

	ownedTopics, ownedSubscriptions transport.Owned

	mu         sync.Mutex
	topicReady bool
}

func init() {
	transport.Register(New, "pubsub")
}

// New builds the transport for pubsub://, whose host is the service's endpoint and whose path is the project.
func New(config transport.Config) (transport.Transport, error) {
	if config.QoS == 2 {
		return nil, errors.New("pubsub:// has no QoS 2, because Pub/Sub does not deduplicate what is published: use QoS 0 or 1")
	}
	options := transport.ReadOptions(config.URL)
	ordered, secure := options.Bool("ordered", true), options.Bool("tls", !config.IsLoopback())
	s := &service{
		config: config, dialer: transport.NewDialer(config, "443", secure),
		project: strings.Trim(config.URL.Path, "/"), topic: options.String("topic", ""),
		limits: requests.Limits{
			Requests: options.Int("requests", 64, 1, 1024), Window: options.Int("window", 10_000, 1, 1_000_000),
			Messages: options.Int("batch", maxBatch, 1, maxBatch), Bytes: maxBatchBytes, Ordered: ordered, OneKey: ordered,
		},
		streams: options.Int("streams", 1, 1, 100), outstanding: options.Int("outstanding", 1000, 1, 1_000_000),
		ackDeadline: options.Duration("deadline", 10*time.Second, 10*time.Second, 10*time.Minute),
	}
	s.existing = s.topic != ""
	s.topic = cmp.Or(s.topic, config.RunName(namePunctuation))
	var err error
	if s.settings, err = options.Settings(); err != nil {
		return nil, err
	}
	if !projectSyntax.MatchString(s.project) {
		return nil, errors.New("the path of a pubsub:// URL is the project's id, as in pubsub://pubsub.googleapis.com/my-project")
	}
	for _, name := range []string{s.topic, s.subscriptionID(transport.Client{}, transport.Subscription{})} {
		if !nameSyntax.MatchString(name) {
			return nil, fmt.Errorf("%q cannot be a Pub/Sub name: start with a letter, and use 3 to 255 letters, digits, dots, hyphens and underscores", name)
		}
	}
	if strings.HasSuffix(strings.ToLower(config.URL.Hostname()), ".googleapis.com") {
		if !secure {
			return nil, errors.New("Pub/Sub at Google needs TLS: leave out tls=false")
		}
		s.ambient = sync.OnceValues(func() (oauth2.TokenSource, error) {
			return google.DefaultTokenSource(context.Background(), "https://www.googleapis.com/auth/pubsub")
		})
	}
	return s, nil
}

func (s *service) Describe() transport.Description {
	guarantee := "at least once (no ordering keys)"
	if s.limits.Ordered {
		guarantee = "at least once (ordering keys)"
	}
	return transport.Description{
		Transport:       results.Transport{Name: "pubsub", URL: s.config.URL.String(), Guarantee: guarantee, Ordered: s.limits.Ordered, Settings: s.settings},
		FiltersInClient: true,
		Protocol:        "googlepubsub",
		Address:         func(string) string { return s.topicPath() },
		HeaderNames:     s.config.HeaderNames(),
	}
}

func (s *service) topicPath() string { return "projects/" + s.project + "/topics/" + s.topic }

func (s *service) subscriptionID(client transport.Client, subscription transport.Subscription) string {
	return s.config.RunName(namePunctuation) + subscription.ReaderSuffix(client)
}
