//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/testserver"
	"github.com/tickstorm/tickstorm/results"
)

const (
	latencyRate   = 5000
	latencyWarmup = 500 * time.Millisecond
	latencyWindow = 3 * time.Second
)

func latencyContest() contest {
	return contest{
		name: "latency", work: "Reported p50 at 5,000 msg/s through Mosquitto", baseline: "a bare publisher and subscriber",
		unit: "us", target: 1.3, lowerIsBetter: true, round: latencyRound,
	}
}

func latencyRound(ctx context.Context) (o outcome, err error) {
	address, stop, err := startMosquitto()
	if err != nil {
		return o, err
	}
	defer stop()
	o.result, err = passing(ctx, "firehose", "--target", "mqtt://"+address, "--rate", strconv.Itoa(latencyRate),
		"--warmup", latencyWarmup.String(), "--duration", latencyWindow.String())
	if err != nil {
		return o, err
	}
	medianUs := func(stage results.Stage) float64 {
		ns, _ := o.result.Latency[stage].Percentile(50)
		return float64(ns) / 1000
	}
	o.ours, o.note = medianUs(results.EndToEnd), fmt.Sprintf(" (`sendLag` p50 %.1f us)", medianUs(results.SendLag))
	out, err := output(on(ctx, nearCore, baseline("bare-pair", address, 0, meanSizeBytes(o.result))...))
	if err == nil {
		_, err = fmt.Sscan(string(out), &o.theirs)
	}
	o.theirs /= 1000
	return o, err
}

// startMosquitto leaves the broker on this process's core.
func startMosquitto() (address string, stop func(), err error) {
	folder, err := os.MkdirTemp("", "peers")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(folder)
	server, err := testserver.StartMosquitto(folder)
	if err != nil {
		return "", nil, err
	}
	return server.Address(), server.Kill, nil
}
