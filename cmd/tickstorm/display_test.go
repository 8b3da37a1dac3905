package main

import (
	"strings"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/results"
)

// play shows three seconds at 1,000 msg/s to two subscribers, after an opening of 5,000 messages.
func play(d *display) {
	latency := results.NewRecorder(3)
	latency.RecordN(int64(25*time.Millisecond), 1000)
	d.update(bench.Progress{Step: "opening", Total: 3 * time.Second})
	for elapsed := 250 * time.Millisecond; elapsed < 3*time.Second; elapsed += 250 * time.Millisecond {
		sent := 5000 + elapsed.Milliseconds()
		d.update(bench.Progress{
			Step: "measuring", Elapsed: elapsed, Total: 3 * time.Second, EndToEnd: latency.Histogram(),
			Messages: results.Messages{Published: sent, Ledger: results.Ledger{Delivered: 2 * sent}},
		})
	}
}

func TestPlainLines(t *testing.T) {
	var out strings.Builder
	play(newDisplay(&out))
	lines := strings.Split(out.String(), "\n")
	if len(lines) != 5 || lines[0] != "opening" || lines[3] != "measuring 2s/3s  sent 1,000/s  delivered 2,000/s  p99 25 ms  p50 25 ms" {
		t.Errorf("%q", lines)
	}
}

func TestLiveLineNeverWrapsAndLeavesNothing(t *testing.T) {
	const columns = 40
	var out strings.Builder
	d := &display{w: &out, columns: func() int { return columns }}
	row := func() string {
		cells := []byte(strings.Repeat(" ", columns))
		for stroke := range strings.SplitSeq(out.String(), "\r") {
			if len(stroke) >= columns || strings.Contains(stroke, "\n") {
				t.Fatalf("%q leaves the row", stroke)
			}
			copy(cells, stroke)
		}
		return strings.TrimSpace(string(cells))
	}
	play(d)
	if got := row(); got != "[###########.] measuring 2s/3s" {
		t.Errorf("the row is %q", got)
	}
	if d.clear(); row() != "" {
		t.Errorf("the row is still %q", row())
	}
}
