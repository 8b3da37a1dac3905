//go:build brokers && linux

// Package verdicts plants known causes around the built command, and checks whom it blames.
package verdicts

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// commandLimit ends a command that hangs.
const commandLimit = 90 * time.Second

var binary string

func TestMain(m *testing.M) {
	// The runs are light and mostly wait, so more fit than there are cores. The command line can still say otherwise.
	if err := flag.Set("test.parallel", "6"); err != nil {
		log.Fatal(err)
	}
	folder, err := os.MkdirTemp("", "verdicts")
	if err != nil {
		log.Fatal(err)
	}
	binary = filepath.Join(folder, "tickstorm")
	output, err := exec.Command("go", "build", "-o", binary, "github.com/tickstorm/tickstorm/cmd/tickstorm").CombinedOutput()
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		log.Printf("%v\n%s", err, output)
	}
	os.RemoveAll(folder)
	os.Exit(code)
}

// process is a command that a test started.
type process struct {
	t              *testing.T
	command        *exec.Cmd
	folder         string // where it runs
	stdout, stderr bytes.Buffer
	exited         chan struct{}
}

// start runs a command line, for no longer than the test.
func start(t *testing.T, words ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), commandLimit)
	p := &process{t: t, command: exec.CommandContext(ctx, words[0], words[1:]...), folder: t.TempDir(), exited: make(chan struct{})}
	p.command.Dir, p.command.Env = p.folder, append(os.Environ(), "TMPDIR="+p.folder)
	p.command.Stdout, p.command.Stderr, p.command.WaitDelay = &p.stdout, &p.stderr, time.Second
	if err := p.command.Start(); err != nil {
		cancel()
		t.Fatal(err)
	}
	go func() {
		defer close(p.exited)
		defer cancel()
		_ = p.command.Wait() // the exit code says how it ended
	}()
	t.Cleanup(func() { <-p.exited })
	return p
}

func (p *process) wait() (exitCode int, output string) {
	<-p.exited
	return p.command.ProcessState.ExitCode(), p.stdout.String() + p.stderr.String()
}

// await waits for something that must happen while the process runs.
func (p *process) await(event <-chan struct{}) {
	p.t.Helper()
	select {
	case <-event:
	case <-p.exited:
		code, output := p.wait()
		p.t.Fatalf("it ended early, with code %d:\n%s", code, output)
	}
}

// freeze stops the process and its children, such as a fleet's workers, for a while.
func (p *process) freeze(length time.Duration) {
	family := []int{p.command.Process.Pid}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", family[0]))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // a thread may have ended
		for child := range strings.FieldsSeq(string(children)) {
			if id, err := strconv.Atoi(child); err == nil {
				family = append(family, id)
			}
		}
	}
	signal := func(signal syscall.Signal) {
		for _, id := range family {
			if err := syscall.Kill(id, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
				p.t.Error(err)
			}
		}
	}
	signal(syscall.SIGSTOP)
	time.Sleep(length)
	signal(syscall.SIGCONT)
}

// onOneCore gives the words that hold a command to the first core that this process may use.
func onOneCore(t *testing.T) string {
	t.Helper()
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		t.Fatal(err)
	}
	_, allowed, _ := strings.Cut(string(status), "Cpus_allowed_list:")
	var core int
	if _, err := fmt.Sscan(allowed, &core); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint("taskset -c ", core)
}

// occupy keeps that core busy for three seconds.
func occupy(t *testing.T, core string) {
	t.Helper()
	start(t, append(strings.Fields(core), "timeout", "3", "sh", "-c", "while :; do :; done")...).wait()
}
