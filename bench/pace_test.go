package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/wire"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/replay"
)

const fewFixtures = "fixtures: 4\nsources: 1\nsports: [soccer]\n"

func TestRateIsMetInTotal(t *testing.T) {
	for _, c := range []struct {
		rate       float64
		publishers int
		duration   string
	}{{200, 1, "5s"}, {10_000, 1000, "1s"}, {20_000, 1, "1s"}, {0.5, 1, "20s"}} {
		t.Run(fmt.Sprintf("%v on %d", c.rate, c.publishers), func(t *testing.T) {
			result := simulate(t, &wire.Broker{}, fmt.Sprintf("fixtures: 4\nsources: 1\nsports: [tennis]\nwarmup: 0\nrate: %v\npublishers: %d\nduration: %s", c.rate, c.publishers, c.duration))
			wantVerdict(t, result, results.Pass)
			wantExact(t, result)
			if got := result.Rate; got.Achieved != c.rate || *got.Target != c.rate || got.Delivered != c.rate {
				t.Errorf("rate %+v, target %v", got, *got.Target)
			}
		})
	}
}

func TestMessagesAreSpreadEvenly(t *testing.T) {
	perTenMs := map[int64]int{}
	w := &wire.Broker{Route: func(transport.Delivery) []transport.Delivery {
		perTenMs[time.Now().UnixMilli()/10]++
		return nil
	}}
	result := simulate(t, w, fewFixtures+"rate: 50000\npublishers: 3\nwarmup: 100ms\nduration: 500ms\nsubscribers: 0")
	first := result.StartedAt.UnixMilli() / 10
	for slot := first; slot < first+49; slot++ {
		if perTenMs[slot] != 500 {
			t.Errorf("%d messages in the 10 ms at %d, want 500", perTenMs[slot], slot-first)
		}
	}
}

func TestPauseEarnsNoCredit(t *testing.T) {
	result := simulate(t, &wire.Broker{}, fewFixtures+"stages: [{rate: 50, duration: 10s}, {rate: 0, duration: 10s}, {rate: 50, duration: 10s}]")
	var perStage [3]int64
	for second, figures := range result.Series {
		perStage[second/10] += figures.Published
	}
	if perStage != [3]int64{500, 0, 500} {
		t.Errorf("messages by stage %v", perStage)
	}
	wantVerdict(t, result, results.Pass)
}

// blockOnce holds up the first batch that carries a sequence number past the given one.
func blockOnce(after uint64, wait time.Duration) func([]transport.Message) time.Duration {
	return func(batch []transport.Message) (blocked time.Duration) {
		if batch[0].Sequence > after {
			blocked, wait = wait, 0
		}
		return blocked
	}
}

func TestTimeBehindScheduleCountsAsLatency(t *testing.T) {
	result := simulate(t, &wire.Broker{Block: blockOnce(4000, 2*time.Second)}, fewFixtures+"rate: 1000\nwarmup: 0\nduration: 10s\nthresholds: [endToEnd.p99<50ms]")
	if p99 := percentile(t, result.Latency, results.EndToEnd, 99); (p99 - 1900*time.Millisecond).Abs() > 10*time.Millisecond {
		t.Errorf("p99 %v, want 1.9 s", p99)
	}
	wantVerdict(t, result, results.Fail)
	wantExact(t, result)
}

func TestStagesAreExact(t *testing.T) {
	const delay = 200 * time.Microsecond
	var sizeBytes, count int64
	w := &wire.Broker{Delay: delay, Route: func(d transport.Delivery) []transport.Delivery {
		sizeBytes, count = sizeBytes+int64(len(d.Payload)), count+1
		return []transport.Delivery{d}
	}}
	result := simulate(t, w, fewFixtures+"rate: 1000\nwarmup: 1s\nduration: 2s\nheartbeat: 1m\nsubscribers: 3")
	for _, stage := range []results.Stage{results.EndToEnd, results.Transit} {
		if got := result.Latency[stage]; got.Count() != 6000 || got.Min != int64(delay) || got.Max != int64(delay) {
			t.Errorf("%s has %d samples from %d to %d ns", stage, got.Count(), got.Min, got.Max)
		}
	}
	if m := result.Messages; m.PayloadBytes != sizeBytes || m.Published != count || m.Expected != 3*count {
		t.Errorf("%+v, but the wire saw %d messages of %d bytes", m, count, sizeBytes)
	}
	if _, has := result.Latency[results.Staleness]; has {
		t.Error("a fixed rate has no staleness")
	}
	for second, figures := range result.Series {
		if figures.Published != 1000 || figures.Delivered != 3000 || figures.EndToEnd.Count() != 3000 {
			t.Errorf("second %d: %+v", second, figures)
		}
	}
}

func TestStalenessShowsTheConflationWindow(t *testing.T) {
	result := simulate(t, &wire.Broker{}, "fixtures: 10\nsources: 3\nspeed: 10\nconflate: 1s\nduration: 20s")
	wantVerdict(t, result, results.Pass)
	if stalest := time.Duration(result.Latency[results.Staleness].Max); (stalest-100*time.Millisecond).Abs() > time.Microsecond || result.Latency[results.EndToEnd].Max != 0 {
		t.Errorf("the stalest price was %v old, want the window's 100 ms", stalest)
	}
	if m := result.Messages; m.Conflated == 0 || result.Workload.ConflateWallNs != 100e6 {
		t.Errorf("%+v %+v", m, result.Workload)
	}
}

func TestSlowBrokerFails(t *testing.T) {
	w := &wire.Broker{Block: func(batch []transport.Message) time.Duration { return time.Duration(len(batch)) * time.Millisecond }}
	result := simulate(t, w, fewFixtures+"rate: 3000\nwarmup: 0\nduration: 6s")
	wantVerdict(t, result, results.Fail)
	if got := result.Rate; *got.Target != 3000 || math.Abs(got.Achieved-1000) > 20 || result.LimitedBy != results.ByBroker {
		t.Errorf("achieved %v of %v, limited by %s", got.Achieved, *got.Target, result.LimitedBy)
	}
	if sent := result.Latency[results.SendLag].Count(); math.Abs(float64(sent+result.Messages.Unsent)-18_000) > 2 {
		t.Errorf("%d sent and %d unsent, of 18,000 due", sent, result.Messages.Unsent)
	}
}

func TestReplayThatFallsBehindMissesItsRate(t *testing.T) {
	feed, err := synth.NewFeed(parse(t, fewFixtures+"rate: 1000\nwarmup: 0\nduration: 10s"), 0, synth.Options{})
	var lines bytes.Buffer
	if err != nil || synth.WriteLines(&lines, []*synth.Feed{feed}, false) != nil {
		t.Fatal(err)
	}
	for each, want := range map[time.Duration]results.Verdict{0: results.Pass, 3 * time.Millisecond: results.Fail} {
		synctest.Test(t, func(t *testing.T) {
			recording := &replay.Recording{Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(lines.Bytes())), nil }}
			defer recording.Close()
			s := parse(t, "warmup: 0\nduration: 1h")
			w := &wire.Broker{Block: func(batch []transport.Message) time.Duration { return time.Duration(len(batch)) * each }}
			result := mustRun(t, w, Config{Scenario: s, Replay: ReplayOf(recording, s)})
			if wantVerdict(t, result, want); math.Abs(*result.Rate.Target-1000) > 10 {
				t.Errorf("at %v a message, achieved %v of %v", each, result.Rate.Achieved, *result.Rate.Target)
			}
		})
	}
}

func TestSlowGeneratorIsInvalid(t *testing.T) {
	t.Parallel()
	result := mustRun(t, &wire.Broker{}, Config{Scenario: parse(t, fewFixtures+"rate: 50000000\nwarmup: 0\nduration: 200ms\nsubscribers: 0")})
	wantVerdict(t, result, results.Invalid)
	if got := result.Rate; math.Abs(*got.Target-50e6) > 10 || got.Achieved > 25e6 || result.LimitedBy != results.ByGenerator {
		t.Errorf("achieved %v of %v, limited by %s", got.Achieved, *got.Target, result.LimitedBy)
	}
}

func TestUnpacedRunHasNoTarget(t *testing.T) {
	result := mustRun(t, &wire.Broker{}, Config{Scenario: parse(t, fewFixtures+"rate: max\nwarmup: 0\nduration: 300ms\nsubscribers: 0\npublishers: 3")})
	wantVerdict(t, result, results.Pass)
	if result.Rate.Target != nil || result.Rate.Achieved == 0 || result.Book.Converged != nil {
		t.Errorf("%+v %+v", result.Rate, result.Book)
	}
}

func TestRunWithHardlyAnyDataIsValidJSON(t *testing.T) {
	for _, pace := range []string{"rate: 0.1\nduration: 1s", "stages: [{rate: 0, duration: 1s}, {rate: 0.1, duration: 1s, ramp: true}]"} {
		result := simulate(t, &wire.Broker{}, fewFixtures+"warmup: 0\nthresholds: [endToEnd.p99<5ms]\n"+pace)
		wantVerdict(t, result, results.Invalid)
		var out bytes.Buffer
		if err := result.WriteJSON(&out); err != nil || !json.Valid(out.Bytes()) {
			t.Errorf("%s: %v", pace, err)
		}
	}
}

func TestInterruptionKeepsWhatWasMeasured(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		result, err := runOn(ctx, &wire.Broker{}, Config{Scenario: parse(t, fewFixtures+"rate: 100\nwarmup: 0\nduration: 1h")})
		if err != nil {
			t.Fatal(err)
		}
		wantVerdict(t, result, results.Invalid)
		wantConverged(t, result.Book, true)
		if math.Abs(result.Rate.Achieved-100) > 1 || len(result.Series) != 3 || result.Messages.Lost != 0 {
			t.Errorf("%+v %+v over %d seconds", result.Rate, result.Messages, len(result.Series))
		}
	})
}
