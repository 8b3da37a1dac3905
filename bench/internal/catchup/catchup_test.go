package catchup

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
)

// script is both ends of a catch-up. It writes down every call, and its log starts at sequence 100.
type script struct {
	calls     []string
	snapshots []uint64 // what each snapshot in turn covers
	filters   []string
	follows   string // a filter that the first change adds
}

func (s *script) note(format string, args ...any) {
	s.calls = append(s.calls, fmt.Sprintf(format, args...))
}

func (s *script) Since(_ context.Context, _ int, after uint64, filters []string, each func([]byte)) (uint64, error) {
	if s.note("since %d %v", after, filters); after < 100 {
		return after, ErrGone
	}
	each(nil)
	return 200, nil
}

func (s *script) Snapshot(context.Context, int, []string, func([]byte)) (through uint64, _ error) {
	through, s.snapshots = s.snapshots[0], s.snapshots[1:]
	return through, nil
}

func (s *script) ApplyChange([]byte) error {
	if s.follows != "" {
		s.filters, s.follows = append(s.filters, s.follows), ""
	}
	return nil
}

func (*script) Tally(context.Context, []int) (*audience.Tally, error) { return nil, nil }
func (s *script) Filters() []string                                   { return s.filters }
func (*script) ApplySnapshot([]byte) error                            { return nil }
func (s *script) EndChanges(_ int, after, through uint64)             { s.note("changes %d-%d", after, through) }
func (s *script) EndSnapshot(_ int, through uint64)                   { s.note("snapshot %d", through) }

func TestAfter(t *testing.T) {
	for name, test := range map[string]struct {
		script
		after uint64
		want  string
	}{
		"retained":             {script{}, 150, "since 150 [a], changes 150-200"},
		"gone":                 {script{snapshots: []uint64{180}}, 7, "since 7 [a], snapshot 180, since 180 [a], changes 180-200"},
		"gone during snapshot": {script{snapshots: []uint64{90, 180}}, 7, "since 7 [a], snapshot 90, since 90 [a], snapshot 180, since 180 [a], changes 180-200"},
		"follower moves on":    {script{follows: "b"}, 150, "since 150 [a], changes 150-200, since 150 [a b], changes 150-200"},
	} {
		s := &test.script
		s.filters = []string{"a"}
		if err := After(t.Context(), s, s, 0, test.after); err != nil || strings.Join(s.calls, ", ") != test.want {
			t.Errorf("%s: %q, %v", name, s.calls, err)
		}
	}
}

func TestQueueBoundsTurnsInNumberAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue, began := NewQueue(nil, time.Minute), time.Now()
		var all sync.WaitGroup
		for range 2*AtOnce + 1 {
			all.Go(func() {
				_ = queue.Do(t.Context(), func(ctx context.Context, _ Source) error { <-ctx.Done(); return nil })
			})
		}
		if all.Wait(); time.Since(began) != 3*time.Minute {
			t.Errorf("took %v, want three turns", time.Since(began))
		}
	})
}
