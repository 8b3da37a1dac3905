package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// noTopic is under the stream's subjects, and is nobody's topic.
const noTopic = openbook.Root + "none"

// errCodeSubjectOverlap is JetStream's answer to a stream whose subjects another one has.
const errCodeSubjectOverlap = 10065

// stream is the JetStream stream of a run, and what the transport has made on it.
type stream struct {
	broker   *broker
	config   jetstream.StreamConfig
	borrowed bool // the user named a stream that exists
	checked  atomic.Bool

	mu        sync.Mutex
	login     transport.Login
	created   bool
	consumers map[string]bool
	positions map[string]*atomic.Uint64 // of persistent subscribers, by client id
}

func newStream(b *broker, options *transport.Options) *stream {
	named := options.String("stream", "")
	s := &stream{broker: b, borrowed: named != "", consumers: map[string]bool{}, positions: map[string]*atomic.Uint64{}}
	s.config = jetstream.StreamConfig{
		Name:       cmp.Or(named, b.name()),
		Subjects:   []string{b.subject(openbook.WholeFeedFilter)},
		Replicas:   options.Int("replicas", 1, 1, 5),
		MaxBytes:   int64(options.Int("maxMiB", 256, 1, 1<<20)) << 20,
		Duplicates: 10 * time.Second, // the server keeps every id for this long
	}
	if options.Choice("storage", "file", "memory") == "memory" {
		s.config.Storage = jetstream.MemoryStorage
	}
	return s
}

// ensure creates the stream unless it is there. Core NATS has a nil stream, and needs nothing.
func (s *stream) ensure(ctx context.Context, client transport.Client) error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.checked.Load() {
		return nil
	}
	s.login = cmp.Or(s.broker.config.Login, client.Login)
	err := s.administer(ctx, s.create)
	s.checked.Store(err == nil)
	return err
}

func (s *stream) create(ctx context.Context, api jetstream.JetStream) error {
	b, subjects := s.broker, s.config.Subjects[0]
	_, err := api.Stream(ctx, s.config.Name)
	if s.borrowed || !errors.Is(err, jetstream.ErrStreamNotFound) {
		return b.apiError("to look up stream "+s.config.Name, err)
	}
	// Set first, since an interrupted request may still be carried out.
	s.created = true
	clear(s.positions)
	_, err = api.CreateStream(ctx, s.config)
	if answer, ok := errors.AsType[*jetstream.APIError](err); ok && answer.ErrorCode == errCodeSubjectOverlap {
		other, _ := api.StreamNameBySubject(ctx, subjects)
		return transport.Refusedf("stream %s on %s already takes subjects under %s: use a topic prefix, or publish into it with ?stream=%[1]s",
			other, b.dialer.Address, subjects)
	}
	return b.apiError("to create stream "+s.config.Name, err)
}

// administer runs requests on a connection of their own.
func (s *stream) administer(ctx context.Context, requests func(context.Context, jetstream.JetStream) error) error {
	c := s.broker.newConn()
	if err := c.connect(ctx, transport.Client{ID: s.broker.name(), Login: s.login}, nil); err != nil {
		return err
	}
	defer c.leave()
	api, err := jetstream.New(c.client)
	if err != nil {
		return err
	}
	return c.during(ctx, func(ctx context.Context) error { return requests(ctx, api) })
}

func (b *broker) apiError(what string, err error) error {
	answer, answered := errors.AsType[*jetstream.APIError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, natsgo.ErrNoResponders), errors.Is(err, jetstream.ErrJetStreamNotEnabled), errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return transport.Refusedf("%s has no JetStream, which QoS %d needs: enable it, or use QoS 0", b.dialer.Address, b.config.QoS)
	case answered && answer.Code != http.StatusServiceUnavailable:
		return transport.Refusedf("%s refused %s: %s", b.dialer.Address, what, answer.Description)
	}
	return fmt.Errorf("%s did not grant the request %s: %w", b.dialer.Address, what, err)
}

func (s *stream) remember(consumer string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.consumers[consumer] = true
}

// position finds where a persistent subscriber left off, or makes a place to note it.
func (s *stream) position(clientID string) (handled *atomic.Uint64, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	handled, found = s.positions[clientID]
	return cmp.Or(handled, new(atomic.Uint64)), found
}

func (s *stream) keepPosition(clientID string, handled *atomic.Uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.positions[clientID] = handled
}

// Close removes the stream if this transport created it, and otherwise only its consumers.
func (b *broker) Close(ctx context.Context) error {
	s := b.stream
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.created && len(s.consumers) == 0 {
		return nil
	}
	if err := s.administer(ctx, s.remove); err != nil {
		return fmt.Errorf("cannot clean up stream %s: %w", s.config.Name, err)
	}
	s.created = false
	clear(s.consumers)
	return nil
}

func (s *stream) remove(ctx context.Context, api jetstream.JetStream) error {
	if s.created {
		return unlessGone(api.DeleteStream(ctx, s.config.Name))
	}
	for consumer := range s.consumers {
		if err := unlessGone(api.DeleteConsumer(ctx, s.config.Name, consumer)); err != nil {
			return err
		}
	}
	return nil
}

func unlessGone(err error) error {
	if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrConsumerNotFound) {
		return nil
	}
	return err
}
