//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	anyLoopbackPort = "127.0.0.1:0"
	awaitLimit      = 30 * time.Second
)

// What is measured runs on the near core. This process, and the brokers, run on the far one.
const (
	nearCore  = "0"
	farCore   = "1"
	bothCores = "0,1"
)

func takeFarCore() error {
	runtime.GOMAXPROCS(1)
	if out, err := exec.Command("taskset", "--all-tasks", "--pid", "--cpu-list", farCore, strconv.Itoa(os.Getpid())).CombinedOutput(); err != nil {
		return fmt.Errorf("taskset and two cores are needed: %w: %s", err, out)
	}
	return nil
}

func on(ctx context.Context, cores string, command ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "taskset", append([]string{"--cpu-list", cores}, command...)...)
}

// output gives what a command printed, or its complaint.
func output(command *exec.Cmd) ([]byte, error) {
	var complaint bytes.Buffer
	command.Stderr = &complaint
	out, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", command, err, &complaint, out[:min(len(out), 2000)])
	}
	return out, err
}

// process is a command that runs in the background.
type process struct {
	command *exec.Cmd
	exited  chan struct{}
	mu      sync.Mutex
	out     bytes.Buffer
}

// start runs a command until it ends or is stopped.
func start(ctx context.Context, cores string, command ...string) (*process, error) {
	p := &process{command: on(ctx, cores, command...), exited: make(chan struct{})}
	p.command.Stdout, p.command.Stderr, p.command.WaitDelay = p, p, time.Second
	if err := p.command.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.exited)
		// The process is left unreaped, so that its CPU clock can be read until it is stopped.
		for errors.Is(unix.Waitid(unix.P_PID, p.command.Process.Pid, nil, unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
		}
	}()
	return p, nil
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.Write(text)
}

func (p *process) printed() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.String()
}

func (p *process) stop() {
	_ = p.command.Process.Kill()
	<-p.exited
	_ = p.command.Wait()
}

func (p *process) cpuTime() time.Duration { return cpuTime(p.command.Process.Pid) }

// cpuTime is what all the threads of a process have used so far, in the kernel too.
func cpuTime(pid int) time.Duration {
	const schedulerClock = 2
	var used unix.Timespec
	// This is the clock that clock_getcpuclockid names. It lasts until the process is reaped.
	_ = unix.ClockGettime(int32(^pid<<3|schedulerClock), &used)
	return time.Duration(used.Nano())
}

// await waits for something that the process should bring about.
func (p *process) await(what string, happened func() bool) error {
	for deadline := time.Now().Add(awaitLimit); !happened(); time.Sleep(5 * time.Millisecond) {
		ended := false
		select {
		case <-p.exited:
			time.Sleep(100 * time.Millisecond) // for its last bytes to be read
			ended = true
		default:
		}
		if (ended || time.Now().After(deadline)) && !happened() {
			out := p.printed()
			return fmt.Errorf("%w: %s did not %s\n%s", errVoid, p.command, what, out[max(0, len(out)-500):])
		}
	}
	return nil
}

// freeAddress is a loopback port for another process to listen on.
func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", anyLoopbackPort)
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
