package bench

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// Worker makes a run one share of a fleet's. Publishers and subscribers are dealt out by index,
// and the result is this worker's part, to be merged and then judged.
type Worker struct {
	Index, Count int
	RunID        string
	ClockOffset  time.Duration // added to this machine's time to give the fleet's
	// Host is where the other workers reach this one's pull side, in scenarios that use it.
	Host string
	// Exchange hands in this worker's data for the next step, and returns every worker's, by
	// index, once all have handed in theirs. When it fails it still returns what did arrive.
	Exchange func(ctx context.Context, mine []byte) ([][]byte, error)
}

// alone is the fleet of one.
func alone() *Worker { return &Worker{Count: 1, RunID: NewRunID(), Host: "127.0.0.1"} }

func (w *Worker) owns(index int) bool { return index%w.Count == w.Index }

// gather is Exchange for values.
func gather[T any](ctx context.Context, worker *Worker, mine T) ([]T, error) {
	if worker.Exchange == nil {
		return []T{mine}, nil
	}
	encoded, err := json.Marshal(mine)
	if err != nil {
		return nil, err
	}
	parts, err := worker.Exchange(ctx, encoded)
	all := []T{mine}
	for index, part := range parts {
		if index != worker.Index && part != nil {
			var value T
			if decodeErr := json.Unmarshal(part, &value); decodeErr != nil {
				return all, errors.Join(err, decodeErr)
			}
			all = append(all, value)
		}
	}
	return all, err
}
