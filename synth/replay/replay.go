// Package replay makes feeds from a recording of OpenBook envelopes or of a Betfair stream. The
// recording is streamed, so its size does not matter.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/internal/source"
	"github.com/tickstorm/tickstorm/synth/replay/internal/recording"
)

// Whole is a scenario's duration that asks for all of a recording. One that would play for longer
// stops there with an error.
const Whole = 720 * time.Hour

// Limits on a replay. Each publisher reads the whole recording.
const (
	maxCopies     = 100_000
	maxPublishers = 64
)

var feedOf = source.FeedOf.(func(*scenarios.Scenario, int, synth.Options, func(*source.Router) (source.Source, error)) (*synth.Feed, error))

// Recording says what to replay. Only Name and Open are required. Close it when its feeds are done.
type Recording struct {
	Name string // for errors and results
	// Open gives the recording from its start: plain, gzip or bzip2. Each feed calls it once.
	Open func() (io.ReadCloser, error)

	Copies       int  // of every fixture, shifted in time; 0 means 1
	From, To     Mark // the span to replay, which includes From and not To
	KeepIdentity bool // publish under the recorded publisher's id
	SkipBad      bool // count bad records instead of stopping at the first

	mu     sync.Mutex
	stops  []context.CancelFunc
	damage Damage
}

// Mark is a place in a recording. The zero value leaves that end of a span open.
type Mark struct {
	After time.Duration // from the first record
	At    time.Time     // by the recording's own clock; it wins over After
}

// ParseMark reads a duration, such as 90s or 1h15m, or an RFC 3339 time.
func ParseMark(text string) (Mark, error) {
	text = strings.TrimSpace(text)
	if after, err := time.ParseDuration(text); err == nil && after >= 0 {
		return Mark{After: after}, nil
	}
	at, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	if err != nil {
		return Mark{}, fmt.Errorf("%q is neither a time into the recording, such as 1h15m, nor a date such as 2026-09-19T14:30:00Z", text)
	}
	return Mark{At: at}, nil
}

func (m Mark) resolver(whenOpen int64) func(firstUnixNs int64) int64 {
	return func(firstUnixNs int64) int64 {
		if m.At.IsZero() && m.After == 0 {
			return whenOpen
		}
		at := cmp.Or(m.At, time.Unix(0, firstUnixNs).Add(m.After))
		return int64(at.Sub(time.Unix(0, 0))) // saturates, where UnixNano would wrap
	}
}

// Damage is what was wrong with the part of a recording that has been read.
type Damage struct {
	Skipped int   // bad records
	First   error // the first of them, with its position
	Cut     bool  // the recording ends within a record, as after a crash
}

// Feed makes one publisher's feed, paced by a resolved scenario. The check, which may be nil, is
// asked about each envelope of odds or of a market, and an error from it makes that record bad.
func (r *Recording) Feed(s *scenarios.Scenario, publisher int, o synth.Options, check func(envelope []byte) error) (*synth.Feed, error) {
	switch {
	case r.Copies < 0 || r.Copies > maxCopies:
		return nil, fmt.Errorf("a replay makes from 1 to %d copies, not %d", maxCopies, r.Copies)
	case s.Publishers > maxPublishers:
		return nil, fmt.Errorf("a replay has at most %d publishers, not %d", maxPublishers, s.Publishers)
	case r.KeepIdentity && (s.Publishers > 1 || o.PublisherID != ""):
		return nil, errors.New("--keep-identity publishes as the recording's one publisher, so it excludes --publishers and --publisher-id")
	}
	in, err := r.Open()
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	r.mu.Lock()
	r.stops = append(r.stops, stop)
	r.mu.Unlock()
	queue := readAhead(ctx, in, readAheadBytes/s.Publishers, r.report, recording.Options{
		Name: r.Name, SkipBad: r.SkipBad, OnePublisher: r.KeepIdentity, Check: check,
		From: r.From.resolver(math.MinInt64), To: r.To.resolver(math.MaxInt64),
	})
	fan := newFan(queue, max(r.Copies, 1), windowBytes/s.Publishers)
	first := fan.entryAt(0)
	switch {
	case first == nil:
		return nil, cmp.Or(queue.err, r.emptiness())
	case r.KeepIdentity:
		o.PublisherID = first.Publisher
	case o.PublisherID == "":
		o.PublisherID = "tickstorm-replay-{n}"
	}
	return feedOf(s, publisher, o, func(router *source.Router) (source.Source, error) {
		return newPlayer(fan, router, s, publisher, first.Converted), nil
	})
}

func (r *Recording) emptiness() error {
	if damage := r.Damage(); damage.Skipped > 0 {
		return fmt.Errorf("%s holds no message to replay, only bad records (%d); the first: %w", r.Name, damage.Skipped, damage.First)
	}
	if r.From != (Mark{}) || r.To != (Mark{}) {
		return fmt.Errorf("%s holds no message between --from and --to", r.Name)
	}
	return fmt.Errorf("%s holds no message to replay", r.Name)
}

// report keeps the account of the feed that has read furthest.
func (r *Recording) report(damage Damage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.damage = Damage{max(r.damage.Skipped, damage.Skipped), cmp.Or(r.damage.First, damage.First), r.damage.Cut || damage.Cut}
}

// Damage describes what the feeds have passed over so far.
func (r *Recording) Damage() Damage {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.damage
}

// Close ends the feeds made so far. Each closes its input once any read under way has returned.
func (r *Recording) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, stop := range r.stops {
		stop()
	}
	r.stops = nil
}
