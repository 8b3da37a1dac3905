package bench_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tickstorm/tickstorm/bench"
	_ "github.com/tickstorm/tickstorm/bench/transport/all"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth/replay"
)

func runReplay(t *testing.T, recording *replay.Recording, yaml string) (*results.Result, error) {
	t.Helper()
	s, err := scenarios.Parse("replay", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	defer recording.Close()
	return bench.Run(t.Context(), bench.Config{Scenario: s, Replay: bench.ReplayOf(recording, s), Endpoints: bench.Endpoints{Target: "embedded:nats"}})
}

func TestRecordedBetfairStreamsConverge(t *testing.T) {
	shared := os.Getenv("TICKSTORM_SHARED")
	if shared == "" {
		t.Skip("set TICKSTORM_SHARED to the folder with the Betfair recordings")
	}
	for _, name := range []string{"cricket-1.200806927.jsonl.gz", "horse-place-1.181223995.jsonl.gz"} {
		for yaml, copies := range map[string]int{
			"{rate: max, duration: 1h, subscribers: 1}": 1,
			// Stopped part of the way through, with each copy at its own place.
			"{rate: 2000, duration: 300ms, publishers: 2, subscribers: 1}": 5,
		} {
			open := func() (io.ReadCloser, error) { return os.Open(filepath.Join(shared, "betfair", name)) }
			r, err := runReplay(t, &replay.Recording{Name: name, Open: open, Copies: copies}, yaml)
			if err != nil {
				t.Fatal(err)
			}
			if r.Book.Converged == nil || !*r.Book.Converged || r.Book.Matched != int64(copies) || r.Messages.Lost != 0 || r.Messages.Delivered < 600 {
				t.Errorf("%s, %s: got %+v, %+v, %q", name, yaml, r.Book, r.Messages, r.Reasons)
			}
		}
	}
}

func TestWhatASubscriberCouldNotApplyIsABadRecordAndNoLoss(t *testing.T) {
	const tick = `{"openbookVersion":"0.3.0-draft","sequence":7,"datePublished":"2026-03-01T12:00:00Z","publisher":"acme","object":"odds","action":"change",` +
		`"sport":"soccer","id":"E1","x_age":"theirs","changes":{"markets":[{"marketType":"market:moneyline","source":"acme","outcomes":[{"side":"home","odds":"2.5"}]}]}}` + "\n"
	text := tick + strings.Replace(tick, `"2.5"`, "2.5", 1) + strings.Replace(tick, ":7,", ":900,", 1)
	for _, skip := range []bool{false, true} {
		open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
		r, err := runReplay(t, &replay.Recording{Name: "in", Open: open, SkipBad: skip}, "{duration: 1h, subscribers: 1}")
		if err != nil {
			t.Fatal(err)
		}
		stopped := r.Verdict == results.Invalid && strings.Contains(r.Reasons[0], "in:2: bad record")
		if stopped == skip || skip && r.Workload.SkippedRecords != 1 || r.Messages.Lost+r.Messages.Corrupt != 0 || r.Book.Converged != nil {
			t.Errorf("skipping %v: got %s %q, %+v, %+v", skip, r.Verdict, r.Reasons, r.Messages, r.Book)
		}
	}
}
