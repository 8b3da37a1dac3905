//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tickstorm/tickstorm/bench/broker"
	"github.com/tickstorm/tickstorm/results"
)

// hangUp does what a dropped ssh connection does: the output goes, and the group gets SIGHUP.
func (p *process) hangUp() (code int) {
	p.t.Helper()
	p.pipe.Close()
	if err := syscall.Kill(-p.Process.Pid, syscall.SIGHUP); err != nil {
		p.t.Fatal(err)
	}
	return exitCodeOf(p.Wait())
}

func TestHangUpSavesAndCleansUp(t *testing.T) {
	for args, awaited := range map[string]string{
		"run smoke --duration 19s":                                      "measuring",
		"fleet smoke --duration 19s --local --workers 2 --publishers 2": "measuring",
		"capacity smoke --duration 1s --vary rate":                      " for 1s: ",
	} {
		t.Run(strings.Fields(args)[0], func(t *testing.T) {
			temporary := t.TempDir()
			t.Setenv("TMPDIR", temporary)
			p := startProcess(t, strings.Fields(args+" --target embedded:nats --qos 1 --out out")...)
			p.awaitLine(awaited)
			if code := p.hangUp(); code != 130 {
				t.Errorf("exit code %d", code)
			}
			r, err := results.Load(filepath.Join(p.Dir, "out"))
			if err != nil || r.Verdict != results.Invalid || len(r.Outages) > 0 {
				t.Errorf("%v: %+v", err, r)
			}
			if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
				t.Errorf("left %v, %v", left, err)
			}
		})
	}
}

func TestHangUpEndsABrokerCleanly(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	p := startProcess(t, "broker", "--kind", "nats", "--listen", "127.0.0.1:0")
	p.awaitLine("nats://")
	code := p.hangUp()
	if left, err := os.ReadDir(temporary); code != 0 || err != nil || len(left) > 0 {
		t.Errorf("exit code %d, and left %v, %v", code, left, err)
	}
}

func TestHangUpKeepsARecording(t *testing.T) {
	b, err := broker.Start("mqtt", "")
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	p := startProcess(t, "watch", "--subscribe-to", b.URL(), "--record", "feed.jsonl")
	p.awaitLine("Watching")
	runForResult(t, "run", "smoke", "--duration", "200ms", "--target", b.URL())
	code := p.hangUp()
	if text, err := os.ReadFile(filepath.Join(p.Dir, "feed.jsonl")); code != 130 || !strings.HasSuffix(string(text), "}\n") {
		t.Errorf("exit code %d, and %d bytes, %v", code, len(text), err)
	}
}

func TestNohupOutlivesAHangUp(t *testing.T) {
	p := startProgram(t, "nohup", "tickstorm", "run", "smoke", "--duration", "2s", "--out", "out")
	p.awaitLine("measuring")
	code := p.hangUp()
	if r, err := results.Load(filepath.Join(p.Dir, "out")); code == 130 || err != nil || r.WindowNs != 2e9 {
		t.Errorf("exit code %d, %v: %+v", code, err, r)
	}
}
