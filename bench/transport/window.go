package transport

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// Window bounds a publisher's unacknowledged messages and holds its first failure. Any goroutine
// may call its methods.
type Window struct {
	meter Meter
	size  int

	mu      sync.Mutex
	changed sync.Cond
	taken   int
	err     error
}

// NewWindow makes a window with room for size messages.
func NewWindow(size int, meter Meter) *Window {
	w := &Window{meter: meter, size: size}
	w.changed.L = &w.mu
	return w
}

// Take waits until there is room, reporting the wait as blocked, and takes between 1 and want
// places. Send what was taken before taking more, or its acknowledgements can never make room.
func (w *Window) Take(want int) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.taken == w.size && w.err == nil {
		start := time.Now()
		for w.taken == w.size && w.err == nil {
			w.changed.Wait()
		}
		w.meter.Blocked(time.Since(start))
	}
	if w.err != nil {
		return 0, w.err
	}
	count := min(want, w.size-w.taken)
	w.taken += count
	return count, nil
}

// Send hands a batch to send in order, in parts as large as there is room for.
func (w *Window) Send(batch []Message, send func(part []Message) error) error {
	for len(batch) > 0 {
		count, err := w.Take(len(batch))
		if err == nil {
			err = send(batch[:count])
		}
		if err != nil {
			return err
		}
		batch = batch[count:]
	}
	return nil
}

// Ack reports that the broker acknowledged count messages published with a mark, and frees their places.
func (w *Window) Ack(mark int64, count int) {
	w.meter.Acked(mark, count)
	w.Release(count)
}

// Release frees places without reporting an acknowledgement.
func (w *Window) Release(count int) {
	w.mu.Lock()
	w.taken -= count
	w.mu.Unlock()
	w.changed.Broadcast()
}

// Fail ends every wait, now and later. It keeps the first error that it is given, and returns that.
func (w *Window) Fail(err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = err
		w.changed.Broadcast()
	}
	return w.err
}

// Err returns the failure, if there was one.
func (w *Window) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// Flush waits until every place is free, the window fails or the context ends.
func (w *Window) Flush(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { w.Release(0) })()
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.taken > 0 && w.err == nil {
		if ctx.Err() != nil {
			return fmt.Errorf("the broker has not acknowledged %d messages: %w", w.taken, ctx.Err())
		}
		w.changed.Wait()
	}
	return w.err
}
