package watch

import (
	"bytes"
	"context"
	"io"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/bench/broker"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/replay"
)

func scenario(t testing.TB, yaml string) *scenarios.Scenario {
	t.Helper()
	s, err := scenarios.Parse("test", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestACleanFeedOfEverySportHasNoViolationWhereverItIsJoined(t *testing.T) {
	for _, sport := range []string{"soccer", "tennis", "basketball", "cricket", "horse-racing"} {
		t.Run(sport, func(t *testing.T) {
			feed, err := synth.NewFeed(scenario(t, "{sports: ["+sport+"], fixtures: 2, sources: 2, conflate: 5s, duration: 3h}"), 0, synth.Options{})
			if err != nil {
				t.Fatal(err)
			}
			audits := []*auditor{newAuditor(start, wholeFeed, 0, new(oneStall))}
			for _, filter := range []string{"+/+/fixture/+/odds/#", "+/+/fixture/+/score/#", "+/+/fixture/+/grade/#"} {
				audits = append(audits, newAuditor(start, []string{"openbook/v1/" + filter}, 5*time.Second, new(oneStall)))
			}
			var payload []byte
			now, nextJoin := start, start.Add(37*time.Minute)
			for m := feed.Next(); m != nil; m = feed.Next() {
				if now = start.Add(m.Due); now.After(nextJoin) {
					audits, nextJoin = append(audits, newAuditor(now, wholeFeed, 5*time.Second, new(oneStall))), nextJoin.Add(50*time.Minute)
				}
				payload = feed.Append(payload[:0], now.UnixNano())
				for _, audit := range audits {
					audit.observe(m.Topic, payload, now)
				}
			}
			for _, audit := range audits {
				if r := audit.finish(now); r.Verdict != results.Pass {
					t.Errorf("%v from %v: %s %+v", r.Filters, r.StartedAt.Sub(start), r.Verdict, r.Violations)
				}
			}
			if kinds := audits[0].report.Kinds; kinds["grade/create"] == 0 || kinds["fixture/delete"] == 0 {
				t.Errorf("no match was settled: %v", kinds)
			}
		})
	}
}

// tape is a recording that signals each write.
type tape struct {
	mu    sync.Mutex
	text  []byte
	wrote chan struct{}
}

func (t *tape) Write(lines []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, lines...)
	select {
	case t.wrote <- struct{}{}:
	default:
	}
	return len(lines), nil
}

func (t *tape) numbered() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return int64(bytes.Count(t.text, []byte(`"x_n":`)))
}

// record watches a broker for the length of a run.
func record(t *testing.T, config bench.Config) (recording []byte) {
	b, err := broker.Start("mqtt", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	recorded := &tape{wrote: make(chan struct{}, 1)}
	var running sync.WaitGroup
	defer running.Wait()
	audit, err := Run(ctx, Config{Endpoints: bench.Endpoints{SubscribeTo: b.URL()}, Record: recorded, Subscribed: func() {
		running.Go(func() {
			defer stop()
			config.Target = b.URL()
			result, err := bench.Run(ctx, config)
			if err != nil {
				t.Error(err)
				return
			}
			const probes = 1
			for recorded.numbered() < result.Messages.Delivered-probes && ctx.Err() == nil {
				select {
				case <-recorded.wrote:
				case <-ctx.Done():
				}
			}
		})
	}})
	if err != nil || audit.Verdict != results.Pass {
		t.Fatalf("got %+v, %v", audit, err)
	}
	return recorded.text
}

func digests(t *testing.T, recording []byte) map[string]uint64 {
	applied, sums := book.New(), map[string]uint64{}
	for line := range bytes.Lines(recording) {
		if err := applied.Apply(line); err != nil {
			t.Fatal(err)
		}
	}
	for _, stream := range applied.Streams() {
		if stream.Fixture != "" {
			sums[stream.Fixture] = stream.Digest()
		}
	}
	return sums
}

func TestRecordingARunAndReplayingItGivesTheSameBook(t *testing.T) {
	first := record(t, bench.Config{Scenario: scenario(t,
		"{sports: [soccer, tennis, basketball, cricket, horse-racing], fixtures: 5, rate: 4000, duration: 500ms, heartbeat: 1h, subscribers: 1}")})

	recording := &replay.Recording{Name: "first", Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(first)), nil }}
	defer recording.Close()
	s := scenario(t, "{speed: 2, duration: 1h, heartbeat: 1h, subscribers: 1}")
	second := record(t, bench.Config{Scenario: s, Replay: bench.ReplayOf(recording, s)})

	want, got := digests(t, first), digests(t, second)
	if len(want) < 5 || !maps.Equal(got, want) || strings.Contains(string(second), `"tickstorm-1"`) {
		t.Errorf("got %v, want %v, under another publisher", got, want)
	}
}

func TestALostConnectionEndsTheWatchWithoutAPass(t *testing.T) {
	b, err := broker.Start("mqtt", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	audit, err := Run(t.Context(), Config{Endpoints: bench.Endpoints{SubscribeTo: b.URL()}, Subscribed: func() { b.Close() }})
	if err != nil || audit.Verdict != results.Invalid || !strings.Contains(audit.Notes[0], "cut short") {
		t.Errorf("got %+v, %v", audit, err)
	}
}

// BenchmarkAudit is the cost of one message.
func BenchmarkAudit(b *testing.B) {
	feed, err := synth.NewFeed(scenario(b, "{fixtures: 100, sources: 2, rate: max}"), 0, synth.Options{})
	if err != nil {
		b.Fatal(err)
	}
	audit := newAuditor(start, wholeFeed, 0, new(oneStall))
	var payload []byte
	for b.Loop() {
		m := feed.Next()
		payload = feed.Append(payload[:0], start.UnixNano())
		audit.observe(m.Topic, payload, start)
	}
}
