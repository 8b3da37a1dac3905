package control

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
)

const (
	// FirstBackoff is the shortest wait between two tries to connect.
	FirstBackoff   = 20 * time.Millisecond
	longestBackoff = 500 * time.Millisecond
)

// MayReconnect reports whether a lost connection is worth making again. If not, it aborts the run.
func (c *Control) MayReconnect(cause error) bool {
	if errors.Is(cause, transport.ErrRefused) || !c.Window.Opened() {
		c.AbortForConnection(cause)
		return false
	}
	return true
}

// Reconnect tries again with jittered backoff, and aborts the run if the broker stays away for the
// limit. A try that is under way by then may finish. The cause is nil when the scenario, not a
// failure, called for the connection.
func (c *Control) Reconnect(cause error, limit time.Duration, connect func(context.Context) error) bool {
	trying, cancel := context.WithTimeout(c.Running, limit)
	defer cancel()
	for backoff := FirstBackoff; ; backoff = min(2*backoff, longestBackoff) {
		err := connect(c.Running)
		switch {
		case err == nil:
			return true
		case errors.Is(err, transport.ErrRefused), errors.Is(err, transport.ErrExhausted):
			c.AbortForConnection(err)
			return false
		case !clock.Sleep(trying, backoff/2+rand.N(backoff/2)):
			c.Abort(results.Fault{Kind: results.BrokerGone, WaitNs: int64(limit)}, cmp.Or(cause, err))
			return false
		}
	}
}
