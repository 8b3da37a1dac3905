package transport

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"
)

// RunName names what a run creates for its feed: a topic, exchange or stream. It starts with the
// topic prefix, since access rules go by prefix. Whatever is not a letter, a digit or among the
// allowed punctuation becomes a hyphen.
func (c Config) RunName(punctuation string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(punctuation, r) {
			return r
		}
		return '-'
	}, c.TopicPrefix+"tickstorm-"+c.RunID)
}

// ReaderSuffix follows RunName in the name of a subscriber's queue or group. The members of a share
// have one between them. It is a hash, because client ids are free text and names are short.
func (s Subscription) ReaderSuffix(client Client) string {
	reader := "client " + client.ID
	if s.Share != "" {
		reader = "share " + s.Share
	}
	return fmt.Sprintf("-%016x", xxh3.HashString(reader))
}

// Owned is the set of names that a transport must remove when it closes. Add a name before asking
// the broker to create it, so that an interruption between request and answer leaves nothing behind.
type Owned struct {
	mu    sync.Mutex
	names map[string]struct{}
}

// Add takes a name on, and reports whether it is new.
func (o *Owned) Add(name string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.names == nil {
		o.names = map[string]struct{}{}
	}
	_, known := o.names[name]
	o.names[name] = struct{}{}
	return !known
}

// Forget gives up a name that the broker refused, or that somebody else created first.
func (o *Owned) Forget(name string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.names, name)
}

// Take empties the set and returns its names in order.
func (o *Owned) Take() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	names := slices.Sorted(maps.Keys(o.names))
	o.names = nil
	return names
}
