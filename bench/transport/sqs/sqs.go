// Package sqs carries a feed through Amazon SQS. SQS has no fan-out, so each subscriber has a queue
// and publishers send to them all.
package sqs

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/internal/requests"
	"github.com/tickstorm/tickstorm/results"
)

const (
	maxBatch      = 10
	maxBatchBytes = 200 << 10 // within the smallest limit that a queue has by default, attributes included
	fifoSuffix    = ".fifo"
)

var (
	amazonHost  = regexp.MustCompile(`^(?:vpce-[a-z0-9-]+\.)?sqs(?:-fips)?\.([a-z0-9-]+)\.(?:(?:vpce\.)?amazonaws\.com(?:\.cn)?|api\.aws)$`)
	queueSyntax = regexp.MustCompile(`^[A-Za-z0-9_-]+(\.fifo)?$`)
)

type service struct {
	config   transport.Config
	dialer   *transport.Dialer
	settings map[string]string

	endpoint, region  string
	existing          string // the user's own queue, which is neither created nor removed
	fifo              bool
	limits            requests.Limits
	pollers, attempts int
	visibility        time.Duration
	// ambient loads the SDK's usual credentials. It is nil unless the host is one of Amazon's.
	ambient func() (aws.CredentialsProvider, error)

	owned transport.Owned

	mu         sync.Mutex
	queues     map[string]string // the URLs of the subscribers' queues, by name
	listedAt   time.Time
	soleReader string // of the existing queue
}

func init() {
	transport.Register(New, "sqs")
}

// New builds the transport for sqs://, whose host is the service's endpoint.
func New(config transport.Config) (transport.Transport, error) {
	if len(config.URL.Path) > 1 {
		return nil, errors.New("sqs:// takes no path: name an existing queue with ?queue=")
	}
	s := &service{config: config, queues: map[string]string{}}
	amazon := amazonHost.FindStringSubmatch(strings.ToLower(config.URL.Hostname()))
	options := transport.ReadOptions(config.URL)
	if s.region = "us-east-1"; amazon != nil {
		s.region, s.ambient = amazon[1], sync.OnceValues(s.loadAmbient)
	}
	s.region = options.String("region", s.region)
	if s.existing = options.String("queue", ""); s.existing != "" {
		s.fifo = strings.HasSuffix(s.existing, fifoSuffix)
	} else {
		s.fifo = options.Bool("fifo", config.QoS == 2)
	}
	s.limits = requests.Limits{
		Requests: options.Int("requests", 16, 1, 1024), Window: options.Int("window", 1000, 1, 100_000),
		Messages: options.Int("batch", maxBatch, 1, maxBatch), Bytes: maxBatchBytes, Ordered: s.fifo,
	}
	s.pollers, s.attempts = options.Int("pollers", 4, 1, 256), options.Int("attempts", 3, 1, 10)
	s.visibility = options.Duration("visibility", 30*time.Second, time.Second, 12*time.Hour)
	scheme, port := "http", "80"
	if options.Bool("tls", !config.IsLoopback()) {
		scheme, port = "https", "443"
	}
	s.dialer, s.endpoint = transport.NewDialer(config, port, scheme == "https"), scheme+"://"+config.URL.Host
	var err error
	if s.settings, err = options.Settings(); err != nil {
		return nil, err
	}
	switch name := cmp.Or(s.existing, s.queueName(transport.Subscription{}.ReaderSuffix(transport.Client{}))); {
	case config.QoS == 2 && !s.fifo:
		return nil, errors.New("a standard SQS queue has no QoS 2: use a FIFO queue, or QoS 0 or 1")
	case amazon != nil && scheme != "https":
		return nil, errors.New("SQS at Amazon needs TLS: leave out tls=false")
	case !queueSyntax.MatchString(name) || len(name) > 80:
		return nil, fmt.Errorf("%q cannot name an SQS queue: use up to 80 letters, digits, hyphens and underscores", name)
	}
	return s, nil
}

func (s *service) Describe() transport.Description {
	guarantee := "at least once (standard queue)"
	if s.config.QoS == 2 {
		guarantee = "exactly once within the visibility timeout (FIFO queue)"
	} else if s.fifo {
		guarantee = "at least once (FIFO queue)"
	}
	return transport.Description{
		Transport: results.Transport{
			Name: "sqs", URL: s.config.URL.String(), Guarantee: guarantee,
			Ordered: s.fifo, ExactlyOnce: s.config.QoS == 2, Settings: s.settings,
		},
		FiltersInClient: true,
		Protocol:        "sqs",
		Address:         func(string) string { return cmp.Or(s.existing, s.queueName("-{subscriber}")) },
		HeaderNames:     s.config.HeaderNames(),
	}
}

func (s *service) runName() string { return s.config.RunName("_") }

func (s *service) queueName(suffix string) string {
	if s.fifo {
		suffix += fifoSuffix
	}
	return s.runName() + suffix
}
