// Package catchup brings a subscriber that missed messages up to date: with the changes since a
// sequence while the publisher still has them, and otherwise with a snapshot.
package catchup

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
)

// ErrGone is wrapped by the error for a sequence that is older than the publisher's retention.
var ErrGone = errors.New("the changes are no longer kept")

// Source is the publishers' pull side. A payload is valid until each returns.
type Source interface {
	// Since hands over, in order, a publisher's messages after a sequence that pass the filters.
	Since(ctx context.Context, publisher int, after uint64, filters []string, each func(payload []byte)) (through uint64, err error)
	// Snapshot hands over messages that rebuild a publisher's streams from empty.
	Snapshot(ctx context.Context, publisher int, filters []string, each func(payload []byte)) (through uint64, err error)
	// Tally is what all publishers have numbered so far, with only the given slots.
	Tally(ctx context.Context, slots []int) (*audience.Tally, error)
}

// Subscriber is who catches up. None of its methods is running while a request waits.
type Subscriber interface {
	// Filters may change as messages are applied.
	Filters() []string
	ApplyChange(payload []byte) error
	EndChanges(publisher int, after, through uint64)
	ApplySnapshot(payload []byte) error
	EndSnapshot(publisher int, through uint64)
}

// AtOnce is how many subscribers may fetch at a time, so that a crowd does not use up descriptors.
const AtOnce = 8

// Queue gives subscribers their turns at a Source. Any goroutine may use it.
type Queue struct {
	source  Source
	turns   chan struct{}
	timeout time.Duration
}

// NewQueue makes a queue in which each turn may last for the timeout.
func NewQueue(source Source, timeout time.Duration) *Queue {
	return &Queue{source, make(chan struct{}, AtOnce), timeout}
}

// Do waits for a turn, and fetches in it.
func (q *Queue) Do(ctx context.Context, fetch func(context.Context, Source) error) error {
	select {
	case q.turns <- struct{}{}:
		defer func() { <-q.turns }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, q.timeout)
	defer cancel()
	return fetch(ctx, q.source)
}

// After gives a subscriber everything that a publisher sent after a sequence.
func After(ctx context.Context, source Source, s Subscriber, publisher int, after uint64) error {
	// A follower may learn of new fixtures on the way, and then needs their messages too.
	for filters := []string(nil); !slices.Equal(filters, s.Filters()); {
		filters = s.Filters()
		err := changes(ctx, source, s, publisher, after)
		if errors.Is(err, ErrGone) {
			err = FromSnapshot(ctx, source, s, publisher)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// FromSnapshot rebuilds a subscriber's streams of one publisher, then adds what came after the
// snapshot. If retention moves on meanwhile it starts again, for as long as the context lasts.
func FromSnapshot(ctx context.Context, source Source, s Subscriber, publisher int) error {
	for {
		var failure error
		through, err := source.Snapshot(ctx, publisher, s.Filters(), func(payload []byte) { failure = cmp.Or(failure, s.ApplySnapshot(payload)) })
		if err = errors.Join(err, failure); err != nil {
			return err
		}
		s.EndSnapshot(publisher, through)
		if err = changes(ctx, source, s, publisher, through); !errors.Is(err, ErrGone) {
			return err
		}
	}
}

func changes(ctx context.Context, source Source, s Subscriber, publisher int, after uint64) error {
	var failure error
	through, err := source.Since(ctx, publisher, after, s.Filters(), func(payload []byte) { failure = cmp.Or(failure, s.ApplyChange(payload)) })
	if err == nil {
		s.EndChanges(publisher, after, through)
	}
	return errors.Join(err, failure)
}
