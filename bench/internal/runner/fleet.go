package runner

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// Fleet keeps a run's workers in step.
type Fleet interface {
	// Exchange hands in this worker's data for the next step, and returns the other workers' once
	// all have handed in theirs. When it fails it still returns what did arrive.
	Exchange(ctx context.Context, mine []byte) (others [][]byte, err error)
	// StartDelay is long enough for every worker to hear when the clock will start.
	StartDelay() time.Duration
}

// Alone is the Fleet of one worker.
type Alone struct{}

// Exchange has nobody to wait for.
func (Alone) Exchange(context.Context, []byte) ([][]byte, error) { return nil, nil }

// StartDelay lets the run's goroutines start.
func (Alone) StartDelay() time.Duration { return 5 * time.Millisecond }

// gather exchanges a value, and returns every worker's with this one's first.
func gather[T any](ctx context.Context, fleet Fleet, mine T) ([]T, error) {
	all := []T{mine}
	encoded, err := json.Marshal(mine)
	if err != nil {
		return all, err
	}
	others, err := fleet.Exchange(ctx, encoded)
	for _, part := range others {
		var value T
		if decodeErr := json.Unmarshal(part, &value); decodeErr != nil {
			return all, errors.Join(err, decodeErr)
		}
		all = append(all, value)
	}
	return all, err
}

// exchangeContext lets a started run finish its exchanges, which the fleet bounds by itself.
func (r *run) exchangeContext(ctx context.Context) context.Context {
	if r.control.Window.Opened() {
		return context.WithoutCancel(ctx)
	}
	return ctx
}
