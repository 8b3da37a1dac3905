// Package kafka carries a feed in one Kafka topic, keyed by fixture, with franz-go.
package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
)

const namePunctuation = "._"

var topicSyntax = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

type cluster struct {
	config   transport.Config
	dialer   *transport.Dialer
	settings map[string]string

	topic                   string
	existing                bool // the user named the topic, so it is neither created nor removed
	partitions, replicas    int
	acks, compression, sasl string
	linger                  time.Duration
	window                  int
	tunnelled               bool // every connection goes to the URL's address, whatever the node advertises

	ownedTopics, ownedGroups transport.Owned

	mu         sync.Mutex
	topicReady bool
	positions  map[string]position // of shares and persistent subscribers, by ReaderSuffix
}

func init() {
	transport.Register(New, "kafka", "kafkas")
}

// New builds the transport for kafka:// and, with TLS, kafkas://.
func New(config transport.Config) (transport.Transport, error) {
	if config.QoS == 2 {
		return nil, errors.New("kafka:// has no QoS 2, which would need transactions: use QoS 0 or 1")
	}
	if len(config.URL.Path) > 1 {
		return nil, errors.New("kafka:// takes no path: name an existing topic with ?topic=")
	}
	options := transport.ReadOptions(config.URL)
	c := &cluster{
		config:      config,
		dialer:      transport.NewDialer(config, "9092", config.URL.Scheme == "kafkas"),
		topic:       options.String("topic", ""),
		compression: options.Choice("compression", "none", "gzip", "snappy", "lz4", "zstd"),
		sasl:        options.Choice("sasl", "plain", "scram-sha-256", "scram-sha-512"),
		linger:      options.Duration("linger", 0, 0, time.Second),
		window:      options.Int("window", 10_000, 1, 1_000_000),
		tunnelled:   options.Choice("address", "advertised", "url") == "url",
		positions:   map[string]position{},
	}
	if config.QoS == 0 {
		c.acks = options.Choice("acks", "none", "leader", "all")
	} else {
		c.acks = options.Choice("acks", "all", "leader")
	}
	if c.existing = c.topic != ""; !c.existing {
		c.partitions = options.Int("partitions", 6, 1, 10_000)
		c.replicas = options.Int("replicas", 1, 1, 100)
	}
	c.topic = cmp.Or(c.topic, config.RunName(namePunctuation))
	var err error
	if c.settings, err = options.Settings(); err != nil {
		return nil, err
	}
	if !topicSyntax.MatchString(c.topic) {
		return nil, fmt.Errorf("%q cannot name a Kafka topic: use up to 249 letters, digits, dots, hyphens and underscores", c.topic)
	}
	return c, nil
}

var guarantees = map[string]string{
	"none":   "at most once (acks=0)",
	"leader": "at least once while the leader lives (acks=1)",
	"all":    "at least once (acks=all, idempotent producer)",
}

func (c *cluster) Describe() transport.Description {
	return transport.Description{
		Transport: results.Transport{
			Name: "kafka", URL: c.config.URL.String(), Guarantee: guarantees[c.acks], Ordered: true, Settings: c.settings,
		},
		FiltersInClient: true,
		Protocol:        map[string]string{"kafka": "kafka", "kafkas": "kafka-secure"}[c.config.URL.Scheme],
		Address:         func(string) string { return c.topic },
		HeaderNames:     c.config.HeaderNames(),
	}
}
