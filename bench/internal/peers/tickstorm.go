//go:build linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/tickstorm/tickstorm/results"
)

// Both sides of a throughput row are timed over the window, after the warm-up.
const (
	warmup = 500 * time.Millisecond
	window = 2 * time.Second
)

// tickstorm gives the result of a command on the near core, whatever its verdict.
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
	command := on(ctx, nearCore, slices.Concat([]string{binary}, args, []string{"--json"})...)
	command.Dir = folder
	out, err := output(command)
	var result results.Result
	if unreadable := json.Unmarshal(out, &result); unreadable != nil {
		return nil, cmp.Or(err, unreadable)
	}
	return &result, nil
}

// passing gives the result of a run that has to pass.
func passing(ctx context.Context, args ...string) (*results.Result, error) {
	result, err := tickstorm(ctx, append([]string{"run"}, args...)...)
	if err == nil && result.Verdict != results.Pass {
		err = fmt.Errorf("%w: the run did not pass: %q", errVoid, result.Reasons)
	}
	return result, err
}

// exact gives the result of a run that has to account for every message. It may be invalid, as a
// run that fills its core is.
func exact(ctx context.Context, args ...string) (*results.Result, error) {
	result, err := tickstorm(ctx, append([]string{"run"}, args...)...)
	if err != nil {
		return nil, err
	}
	m := result.Messages
	clean := m.Ledger == results.Ledger{Expected: m.Expected, Delivered: m.Expected} && m.Unsent+m.Unacknowledged == 0
	converged := result.Workload.Subscribers == 0 || result.Book.Converged != nil && *result.Book.Converged
	cutOff := len(result.Outages) > 0 || slices.ContainsFunc(result.Groups, func(g results.Group) bool { return g.Disconnects > 0 })
	if !clean || !converged || cutOff || len(result.Faults) > 0 || result.Rate.Achieved == 0 {
		err = fmt.Errorf("%w: the run was not exact: %+v %q", errVoid, m, result.Reasons)
	}
	return result, err
}

// unpaced is an exact run at full speed.
func unpaced(ctx context.Context, target string, subscribers int, scenario ...string) (*results.Result, error) {
	return exact(ctx, slices.Concat(scenario, []string{
		"--target", target, "--rate", "max", "--subscribers", strconv.Itoa(subscribers), "--warmup", warmup.String(), "--duration", window.String(),
	})...)
}

func meanSizeBytes(result *results.Result) int {
	return int(result.Rate.BytesPerSec / result.Rate.Achieved)
}

// arrivalsPerSec leaves out deliveries that were due in the window and were handled after it.
func arrivalsPerSec(result *results.Result) float64 {
	length := time.Duration(result.WindowNs)
	seconds := result.Series[:min(len(result.Series), int(length/time.Second))]
	var arrived int64
	for _, second := range seconds {
		arrived += second.Arrived
	}
	return float64(arrived) / float64(len(seconds))
}

func arrivalsPerCPUSec(result *results.Result) float64 {
	return arrivalsPerSec(result) / result.Generator.CPUCores
}
