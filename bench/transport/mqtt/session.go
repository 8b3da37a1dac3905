package mqtt

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/eclipse/paho.golang/paho/session/state"
	"golang.org/x/sync/errgroup"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// session is the client's side of an MQTT session. A persistent one outlives its connections.
type session struct {
	client     transport.Client
	persistent bool
	prefix     string // what turns an OpenBook filter into the broker's

	mu sync.Mutex
	// opened says that the broker has accepted the session, and subscribed that it has confirmed its filters.
	opened, subscribed bool
	filters            map[string]bool // a persistent session's, as last asked for
	unreleased         *idSet          // QoS 2 messages handed over, whose PUBREL has not come
	paho               *state.State
}

type idSet [1 << 16 / 64]uint64

// add reports whether the id is new.
func (s *idSet) add(id uint16) bool {
	before := s[id/64]
	s[id/64] |= 1 << (id % 64)
	return s[id/64] != before
}

func (s *idSet) remove(id uint16) { s[id/64] &^= 1 << (id % 64) }

var shareEscapes = strings.NewReplacer("%", "%25", "/", "%2F", "+", "%2B", "#", "%23")

func (b *broker) session(client transport.Client, subscription transport.Subscription) *session {
	fresh := &session{client: client, persistent: subscription.Persistent, prefix: b.config.TopicPrefix}
	if subscription.Share != "" {
		// With the run's id in the name, two runs at once do not take each other's messages.
		fresh.prefix = "$share/" + shareEscapes.Replace(b.config.RunID+"-"+subscription.Share) + "/" + fresh.prefix
	}
	if !fresh.persistent {
		return fresh
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sessions[client.ID] == nil {
		fresh.filters = map[string]bool{}
		b.sessions[client.ID] = fresh
	}
	return b.sessions[client.ID]
}

// isOpen reports whether the broker may still hold the session.
func (s *session) isOpen() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.persistent && s.opened
}

// accepted notes a CONNACK. It reports whether the broker still has confirmed subscriptions, and
// which of those are not among the wanted ones.
func (s *session) accepted(granted grant, wanted []string) (resumed bool, stale []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.opened = true
	if !granted.sessionPresent || !s.subscribed {
		s.subscribed, s.unreleased = false, nil
		clear(s.filters)
		return false, nil
	}
	for _, filter := range wanted {
		delete(s.filters, filter)
	}
	return true, slices.Collect(maps.Keys(s.filters))
}

func (s *session) confirmed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subscribed = true
}

// refilter notes a change of filters, and returns it in the broker's spelling.
func (s *session) refilter(add, remove []string) (subscribe, unsubscribe []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, filter := range remove {
		if !slices.Contains(add, filter) {
			delete(s.filters, filter)
			unsubscribe = append(unsubscribe, s.prefix+filter)
		}
	}
	for _, filter := range add {
		if s.persistent {
			s.filters[filter] = true
		}
		subscribe = append(subscribe, s.prefix+filter)
	}
	return subscribe, unsubscribe
}

// Close ends the persistent sessions, by connecting once more under each id with a clean start.
func (b *broker) Close(ctx context.Context) error {
	b.mu.Lock()
	sessions := b.sessions
	b.sessions = map[string]*session{}
	b.mu.Unlock()
	var group errgroup.Group
	group.SetLimit(32)
	for _, left := range sessions {
		if !left.isOpen() {
			continue
		}
		group.Go(func() error {
			c, err := b.connect(ctx, &session{client: left.client}, nil)
			if err != nil {
				return fmt.Errorf("the session of %q stays on the broker: %w", left.client.ID, err)
			}
			return c.Close()
		})
	}
	return group.Wait()
}
