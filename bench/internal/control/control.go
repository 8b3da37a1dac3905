// Package control is what the parts of a run have in common: the clock, the window, a way to abort,
// and the record of faults and outages.
package control

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
)

// The precision of histograms, in significant digits.
const (
	RunDigits    = 3
	SecondDigits = 2
)

// Control may be used by any goroutine.
type Control struct {
	Clock  *clock.Clock
	Window *clock.Window
	Stalls *clock.Stalls
	// Running ends when the run is aborted or over. Loading also ends with the window.
	Running, Loading context.Context

	stop       context.CancelCauseFunc
	endLoad    context.CancelFunc
	aborted    atomic.Bool
	background sync.WaitGroup
	outages    outageLog

	mu     sync.Mutex
	faults []results.Fault
}

// New starts the life of a run. Call Stop to end it.
func New(c *clock.Clock) *Control {
	control := &Control{Clock: c, Window: clock.NewWindow(), Stalls: clock.NewStalls(c), outages: outageLog{latest: map[outageKind]*ongoing{}}}
	control.Running, control.stop = context.WithCancelCause(context.Background())
	control.Loading, control.endLoad = context.WithCancel(control.Running)
	return control
}

// EndLoad ends the window now, unless it has ended already.
func (c *Control) EndLoad() {
	c.Window.Cut(c.Clock.Now())
	c.endLoad()
}

// Stop ends a run that is over.
func (c *Control) Stop() { c.stop(nil) }

// Go runs a task that ends with Running.
func (c *Control) Go(task func()) { c.background.Go(task) }

// Wait waits for the tasks of Go.
func (c *Control) Wait() { c.background.Wait() }

// Record notes a fault, and lets the run go on.
func (c *Control) Record(fault results.Fault) {
	if fault.Kind != results.Interrupted && c.Running.Err() == nil {
		fault.AtNs = c.Clock.Now() - c.Window.Span().StartNs
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.faults = append(c.faults, fault)
}

// Faults lists what has been recorded.
func (c *Control) Faults() []results.Fault {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.faults
}

// Abort ends the run because of a fault, whose detail is the cause. Only the first is kept, since
// the rest follow from it.
func (c *Control) Abort(fault results.Fault, cause error) {
	if c.Running.Err() != nil || c.aborted.Swap(true) {
		return
	}
	fault.Detail = cause.Error()
	c.Record(fault)
	c.Window.Cut(c.Clock.Now())
	c.stop(cause)
}

// AbortForConnection ends the run because a connection failed for good.
func (c *Control) AbortForConnection(cause error) {
	kind := results.ConnectionFailed
	if errors.Is(cause, transport.ErrExhausted) {
		kind = results.OwnLimitReached
	}
	c.Abort(results.Fault{Kind: kind}, cause)
}

// Aborted reports whether Abort has ended the run.
func (c *Control) Aborted() bool { return c.aborted.Load() }

// ForEach connects or disconnects a list, a few at a time, and stops at the first failure.
func ForEach[T any](ctx context.Context, list []T, do func(T, context.Context) error) error {
	const atOnce = 32
	doing, ctx := errgroup.WithContext(ctx)
	doing.SetLimit(atOnce)
	for i := 0; i < len(list) && ctx.Err() == nil; i++ {
		doing.Go(func() error { return do(list[i], ctx) })
	}
	return doing.Wait()
}
