//go:build unix

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/results"
)

const patience = time.Minute

// process is tickstorm in a process group of its own, as a shell would start it.
type process struct {
	*exec.Cmd
	t      *testing.T
	output *bufio.Scanner // of stdout and stderr, which a child broker inherits
	pipe   *os.File
}

func startProcess(t *testing.T, args ...string) *process {
	return startProgram(t, "tickstorm", args...)
}

func startProgram(t *testing.T, program string, args ...string) *process {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	t.Cleanup(func() { reader.Close() })
	p := &process{exec.CommandContext(ctx, program, args...), t, bufio.NewScanner(reader), reader}
	p.Dir, p.Stdout, p.Stderr, p.SysProcAttr = t.TempDir(), writer, writer, &syscall.SysProcAttr{Setpgid: true}
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *process) awaitLine(part string) string {
	p.t.Helper()
	for p.output.Scan() {
		if strings.Contains(p.output.Text(), part) {
			return p.output.Text()
		}
	}
	p.t.Fatalf("the output ended without %q", part)
	return ""
}

// ctrlC signals the whole group, as a terminal does.
func (p *process) ctrlC() error { return syscall.Kill(-p.Process.Pid, syscall.SIGINT) }

func (p *process) interruptAndExpect(code int) {
	p.t.Helper()
	if err := p.ctrlC(); err != nil {
		p.t.Fatal(err)
	}
	if got := exitCodeOf(p.Wait()); got != code {
		p.t.Fatalf("exit code %d, want %d", got, code)
	}
}

func TestCtrlCSavesWhatWasMeasured(t *testing.T) {
	p := startProcess(t, "run", "smoke", "--duration", "19s", "--out", "out")
	p.awaitLine("measuring")
	p.interruptAndExpect(130)
	r, err := results.Load(filepath.Join(p.Dir, "out"))
	if err != nil {
		t.Fatal(err)
	}
	// A broker that had died of the same Ctrl-C would show as an outage.
	if r.Verdict != results.Invalid || !strings.Contains(r.Reasons[0], "interrupted") || r.Messages.Delivered == 0 || len(r.Outages) > 0 {
		t.Errorf("%s %q with %+v and outages %+v", r.Verdict, r.Reasons, r.Messages, r.Outages)
	}
}

func TestCtrlCWhileConnecting(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	defer time.AfterFunc(patience, func() { silent.Close() }).Stop()
	p := startProcess(t, "run", "smoke", "--target", "mqtt://"+silent.Addr().String())
	conn, err := silent.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	p.interruptAndExpect(130)
	if left, err := os.ReadDir(p.Dir); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestSecondCtrlCExitsAtOnce(t *testing.T) {
	// The test stops reading, so gen blocks in a write that no cancellation ends.
	p := startProcess(t, "gen", "soak")
	p.awaitLine("{")
	exited := make(chan error)
	go func() { exited <- p.Wait() }()
	for {
		select {
		case err := <-exited:
			if code := exitCodeOf(err); code != 130 {
				t.Errorf("exit code %d", code)
			}
			return
		case <-time.After(2 * echoWindow):
			_ = p.ctrlC() // it may have just exited
		}
	}
}

func TestChildBrokerDiesWithItsParent(t *testing.T) {
	p := startProcess(t, "run", "smoke", "--duration", "19s")
	p.awaitLine("measuring")
	if err := p.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = p.Wait() // killed
	// The pipe ends when the last process that holds it does.
	if err := p.pipe.SetReadDeadline(time.Now().Add(patience)); err != nil {
		t.Fatal(err)
	}
	if _, err := io.Copy(io.Discard, p.pipe); err != nil {
		t.Errorf("the broker outlived its parent: %v", err)
		_ = syscall.Kill(-p.Process.Pid, syscall.SIGKILL)
	}
}

func TestBrokerCountsUntilCtrlC(t *testing.T) {
	sink := startProcess(t, "broker", "--discard", "--listen", ":0")
	url := sink.awaitLine("mqtt://127.0.0.1:")
	r := runForResult(t, "run", "smoke", "--subscribers", "0", "--duration", "200ms", "--qos", "1", "--target", url)
	sink.interruptAndExpect(0)
	sink.awaitLine(fmt.Sprintf("received %d messages, %d payload bytes", r.Messages.Published, r.Messages.PayloadBytes))
}
