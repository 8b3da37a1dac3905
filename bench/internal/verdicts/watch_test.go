//go:build brokers && linux

package verdicts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/testproxy"
	"github.com/tickstorm/tickstorm/bench/watch"
	"github.com/tickstorm/tickstorm/results"
)

// endless is a feed that outlasts any watch here. It ends with its test.
const endless = "{fixtures: 2, rate: 200, warmup: 0s, duration: 1m, subscribers: 0}"

func startFeed(t *testing.T, flags string) (brokerURL string) {
	brokerURL = mosquitto(t)
	launch(t, endless, "run --target %s %s", brokerURL, flags)
	return brokerURL
}

func startWatch(t *testing.T, format string, args ...any) *process {
	t.Helper()
	return start(t, append([]string{binary, "watch", "--json"}, strings.Fields(fmt.Sprintf(format, args...))...)...)
}

func (p *process) audit() *watch.Report {
	p.t.Helper()
	code, output := p.wait()
	var report watch.Report
	if err := json.Unmarshal(p.stdout.Bytes(), &report); err != nil || code != exitCodes[report.Verdict] {
		p.t.Fatalf("exit code %d, %v:\n%s", code, err, output)
	}
	return &report
}

func namesAStall(report *watch.Report) bool {
	return report.Verdict == results.Invalid && len(report.Notes) > 0 && strings.Contains(report.Notes[0], "stall")
}

// watchSteadily watches again while the machine's own stalls spoil the audit.
func watchSteadily(audit func() *watch.Report) *watch.Report {
	for try := 1; ; try++ {
		if report := audit(); try == tries || !namesAStall(report) {
			return report
		}
	}
}

func TestAFrozenWatchDoesNotBlameTheFeedForWhatItMissed(t *testing.T) {
	t.Parallel()
	var queueFull atomic.Bool
	path := startRelay(t, startFeed(t, "--heartbeat 1s"), testproxy.Faults{}, func(*testproxy.Message, int) bool { return !queueFull.Load() })
	p := startWatch(t, "--subscribe-to %s --duration 6s --heartbeat 1s", path.URL())
	p.await(path.flowing)
	time.AfterFunc(500*time.Millisecond, func() { queueFull.Store(true) })
	p.freeze(2 * time.Second)
	queueFull.Store(false)
	report, dropped := p.audit(), path.tally().dropped
	const silences = 1
	if !namesAStall(report) || len(report.Violations) > 0 || dropped == 0 || report.Stalls.Excused != dropped+silences {
		t.Errorf("with %d dropped, got %s, %+v, %+v, %q", dropped, report.Verdict, report.Violations, report.Stalls, report.Notes)
	}
}

// It fills a core, so it is not parallel.
func TestAStarvedWatchIsInvalid(t *testing.T) {
	path, core := startRelay(t, startFeed(t, "--rate 3000 --heartbeat 100ms"), testproxy.Faults{}, nil), onOneCore(t)
	p := start(t, append(strings.Fields(core), "nice", "-n", "19", binary, "watch", "--json", "--duration", "3s", "--subscribe-to", path.URL())...)
	p.await(path.flowing)
	occupy(t, core)
	if report := p.audit(); !namesAStall(report) {
		t.Errorf("got %s, %+v, %+v, %q", report.Verdict, report.Violations, report.Stalls, report.Notes)
	}
}

func TestAWatchFrozenPastItsKeepAliveNamesTheStall(t *testing.T) {
	t.Parallel()
	path := startRelay(t, startFeed(t, "--heartbeat 1s"), testproxy.Faults{}, nil)
	p := startWatch(t, "--subscribe-to %s?keepAlive=1s --duration 20s --heartbeat 1s", path.URL())
	p.await(path.flowing)
	p.freeze(pastKeepAlive)
	if report := p.audit(); !namesAStall(report) || len(report.Violations) > 0 || !strings.Contains(report.Notes[1], "cut short") {
		t.Errorf("got %s, %+v, %q", report.Verdict, report.Violations, report.Notes)
	}
}

func TestAWatchThatDidNotStallFailsAFeedWithGaps(t *testing.T) {
	t.Parallel()
	brokerURL := startFeed(t, "")
	var path *relay
	report := watchSteadily(func() *watch.Report {
		path = startRelay(t, brokerURL, testproxy.Faults{}, dropThreePrices)
		return startWatch(t, "--subscribe-to %s --duration 3s", path.URL()).audit()
	})
	// A stall of the machine may excuse some of the gaps.
	if v := report.Violations; report.Verdict != results.Fail || len(v) != 1 || v[0].Rule != watch.Gap || v[0].Count+report.Stalls.Excused != path.tally().dropped {
		t.Errorf("got %s, %+v, %q", report.Verdict, v, report.Notes)
	}
}

func TestAWatchWithOverlappingFiltersRecordsEachMessageOnce(t *testing.T) {
	t.Parallel()
	path, copies := copyCounter(t, startFeed(t, "--qos 2"))
	var p *process
	report := watchSteadily(func() *watch.Report {
		p = startWatch(t, "--subscribe-to %s --qos 2 --duration 3s --record feed.jsonl --filter %s", path.URL(), strings.Join(overlapping, " --filter "))
		return p.audit()
	})
	if report.Verdict != results.Pass || report.Copies == 0 || report.Copies > copies() {
		t.Errorf("with %d copies sent, got %s, %d copies, %+v", copies(), report.Verdict, report.Copies, report.Violations)
	}
	recording, err := os.ReadFile(filepath.Join(p.folder, "feed.jsonl"))
	sequences := map[uint64]bool{}
	for line := range bytes.Lines(recording) {
		sequences[open(line).Sequence] = true
	}
	if lines := bytes.Count(recording, []byte("\n")); err != nil || lines != len(sequences) || int64(lines) != report.Messages {
		t.Errorf("recorded %d lines with %d sequences, of %d messages: %v", lines, len(sequences), report.Messages, err)
	}
}

func TestAWatchNotesWhatItCouldNotRemove(t *testing.T) {
	t.Parallel()
	brokerURL := natsServer(t)
	path := testproxy.Start(t, brokerURL, refuseStreamRequests("STREAM.DELETE"))
	report := startWatch(t, "--subscribe-to %s --qos 1 --duration 100ms", path.URL()).audit()
	if len(report.Leftovers) != 1 || !strings.Contains(report.Notes[len(report.Notes)-1], report.Leftovers[0].Name) {
		t.Errorf("got %+v, %q", report.Leftovers, report.Notes)
	}
}

func TestAWatchKeepsTwoRunsApart(t *testing.T) {
	t.Parallel()
	report := watchSteadily(func() *watch.Report {
		brokerURL := mosquitto(t)
		// The second run's numbers jump ahead of the first's, which is no gap.
		p := startWatch(t, "--subscribe-to %s --duration 5s", brokerURL)
		for range 2 {
			launch(t, light, "run --target %s", brokerURL).wait()
		}
		return p.audit()
	})
	if report.Verdict != results.Pass || len(report.Publishers) != 2 {
		t.Errorf("got %s, %+v, from %+v", report.Verdict, report.Violations, report.Publishers)
	}
}
