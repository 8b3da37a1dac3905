//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"

	"github.com/tickstorm/tickstorm/results"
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

// start runs a command until stop is called.
func start(ctx context.Context, cores string, command ...string) (stop func(), err error) {
	if _, err := exec.LookPath(command[0]); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	process := on(ctx, cores, command...)
	if err := process.Start(); err != nil {
		cancel()
		return nil, err
	}
	return func() { cancel(); _ = process.Wait() }, nil
}

// tickstorm gives the result of "tickstorm run" on the near core, whatever its verdict.
func tickstorm(ctx context.Context, args ...string) (*results.Result, error) {
	folder, err := os.MkdirTemp("", "peers")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	binary, err := filepath.Abs("bin/tickstorm")
	if err != nil {
		return nil, err
	}
	command := on(ctx, nearCore, slices.Concat([]string{binary, "run"}, args, []string{"--json"})...)
	command.Dir = folder
	out, err := output(command)
	var result results.Result
	if json.Unmarshal(out, &result) != nil {
		return nil, err
	}
	return &result, nil
}

// passing is tickstorm, for a run that has to pass.
func passing(ctx context.Context, args ...string) (*results.Result, error) {
	result, err := tickstorm(ctx, args...)
	if err == nil && result.Verdict != results.Pass {
		err = fmt.Errorf("the run did not pass: %q", result.Reasons)
	}
	return result, err
}

func meanSizeBytes(result *results.Result) int {
	return int(result.Rate.BytesPerSec / result.Rate.Achieved)
}
