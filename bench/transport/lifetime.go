package transport

import (
	"context"
	"fmt"
	"time"
)

// Lifetime is a context that lasts as long as a connection, and remembers why the connection ended.
// The first cause is kept, because later errors follow from it. Any goroutine may use it.
type Lifetime struct {
	context.Context
	cancel context.CancelCauseFunc
}

// NewLifetime starts a connection's lifetime.
func NewLifetime() *Lifetime {
	ctx, cancel := context.WithCancelCause(context.Background())
	return &Lifetime{ctx, cancel}
}

// End ends the lifetime, unless it has ended already, and returns the first cause.
func (l *Lifetime) End(cause error) error {
	l.cancel(cause)
	return l.Cause()
}

// Close ends the lifetime on purpose.
func (l *Lifetime) Close() { l.cancel(ErrClosed) }

// Cause says why the connection ended. It is nil while the connection lasts, and ErrClosed after Close.
func (l *Lifetime) Cause() error { return context.Cause(l.Context) }

// Failure is Cause, except that it is nil after Close. It is what Subscriber.Receive returns.
func (l *Lifetime) Failure() error {
	if cause := l.Cause(); cause != ErrClosed { //nolint:errorlint // a socket error that wraps it is a lost connection
		return cause
	}
	return nil
}

// AwaitReason follows a failed write. It gives the connection's reader a moment to end the
// lifetime with the reason that the broker sent, which explains more than the write's error.
func (l *Lifetime) AwaitReason() {
	select {
	case <-l.Done():
	case <-time.After(time.Second):
	}
}

// AwaitAnswer makes a round trip, and stops waiting for it when the context ends. The trip itself
// may be stuck in a write, and then ends with its connection.
func AwaitAnswer(ctx context.Context, roundTrip func() error) error {
	answered := make(chan error, 1)
	go func() { answered <- roundTrip() }()
	select {
	case err := <-answered:
		return err
	case <-ctx.Done():
		return fmt.Errorf("the broker has not read everything that was published: %w", ctx.Err())
	}
}
