// Package redis carries a feed through Redis: by pub/sub at QoS 0, and in a stream at QoS 1.
package redis

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9/logging"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
)

const (
	namePunctuation = "._:/"
	payloadField    = "payload"
)

// silenceClient stops go-redis from printing the errors that it also returns.
var silenceClient = sync.OnceFunc(logging.Disable)

type server struct {
	config           transport.Config
	dialer           *transport.Dialer
	settings         map[string]string
	database, window int

	stream            string // empty for pub/sub
	existing          bool   // the user named the stream, so it is not created, trimmed or removed
	maxLength, atOnce int

	ownedStreams, ownedGroups transport.Owned
	creating                  sync.Mutex
}

func init() {
	transport.Register(New, "redis", "rediss")
}

// New builds the transport for redis:// and rediss://. The URL's path is the database's number.
func New(config transport.Config) (transport.Transport, error) {
	if config.QoS == 2 {
		return nil, errors.New("redis:// has no QoS 2: use QoS 0 for pub/sub, or 1 for a stream")
	}
	database, err := strconv.ParseUint(cmp.Or(strings.TrimPrefix(config.URL.Path, "/"), "0"), 10, 31)
	if err != nil {
		return nil, errors.New("the path of a redis:// URL is the database's number, as in redis://host:6379/0")
	}
	options := transport.ReadOptions(config.URL)
	s := &server{
		config: config, database: int(database),
		dialer: transport.NewDialer(config, "6379", config.URL.Scheme == "rediss"),
		window: options.Int("window", 4096, 1, 1_000_000),
	}
	if config.QoS == 1 {
		s.stream, s.atOnce = options.String("stream", ""), options.Int("count", 1000, 1, 100_000)
		if s.existing = s.stream != ""; !s.existing {
			s.stream, s.maxLength = config.RunName(namePunctuation), options.Int("maxlen", 250_000, 1, 1_000_000_000)
		}
	}
	if s.settings, err = options.Settings(); err != nil {
		return nil, err
	}
	silenceClient()
	return s, nil
}

func (s *server) Describe() transport.Description {
	description := transport.Description{
		Transport: results.Transport{
			Name: "redis", URL: s.config.URL.String(), Guarantee: "at most once (pub/sub)", Ordered: true, Settings: s.settings,
		},
		FiltersInClient: true, // a stream has no filters, and a pattern's * crosses levels
		Protocol:        "redis",
		Address:         func(topic string) string { return s.config.TopicPrefix + topic },
	}
	if s.stream != "" {
		description.Guarantee = "at least once (a stream, with consumer groups)"
		description.Address = func(string) string { return s.stream }
		description.HeaderNames = s.config.HeaderNames()
	}
	return description
}
