package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/internal/transport"
	"github.com/tickstorm/tickstorm/results"
)

const (
	firstBackoff   = 20 * time.Millisecond
	longestBackoff = 500 * time.Millisecond
	// maxOutages bounds the list when a broker cuts a client off again and again; later ones
	// extend the last.
	maxOutages = 1000
)

// reconnect tries again with jittered backoff, and ends the run if the broker stays away. There is
// no cause when the scenario, not a failure, called for the connection.
func (r *run) reconnect(cause error, connect func(context.Context) error) bool {
	ctx, cancel := context.WithTimeout(r.alive, r.limits.outage)
	defer cancel()
	for backoff := firstBackoff; ; backoff = min(2*backoff, longestBackoff) {
		err := connect(ctx)
		switch {
		case err == nil:
			return true
		case errors.Is(err, transport.ErrRefused), errors.Is(err, transport.ErrExhausted):
			r.abort(err)
			return false
		case !sleep(ctx, backoff/2+rand.N(backoff/2)):
			r.abort(fmt.Errorf("the broker went away (%w) and was not back within %s", cmp.Or(cause, err), r.limits.outage))
			return false
		}
	}
}

// sleep reports whether it waited the whole time.
func sleep(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return ctx.Err() == nil
	}
}

// outageLog folds connections that are down at the same time into one outage.
type outageLog struct {
	clock *clock.Clock

	mu      sync.Mutex
	outages []results.Outage // on the run's clock
	latest  map[outageKind]*ongoing
}

type outageKind struct {
	who      string
	scripted bool
}

type ongoing struct{ index, down int }

// begin notes that a connection is down, on purpose if there is no cause.
func (l *outageLog) begin(who string, cause error) (restored func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	kind := outageKind{who, cause == nil}
	current := l.latest[kind]
	if current == nil || current.down == 0 && len(l.outages) < maxOutages {
		outage := results.Outage{Who: who, FromNs: l.clock.Now(), Scripted: kind.scripted}
		if cause != nil {
			outage.Cause = cause.Error()
		}
		current = &ongoing{index: len(l.outages)}
		l.outages, l.latest[kind] = append(l.outages, outage), current
	}
	current.down++
	l.outages[current.index].Connections++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		current.down--
		l.outages[current.index].UntilNs = l.clock.Now()
	}
}

// since lists the outages with their times counted from an instant.
func (l *outageLog) since(startNs int64) []results.Outage {
	l.mu.Lock()
	defer l.mu.Unlock()
	var outages []results.Outage
	for _, outage := range l.outages {
		outage.FromNs, outage.UntilNs = outage.FromNs-startNs, outage.UntilNs-startNs
		outages = append(outages, outage)
	}
	return outages
}
