//go:build linux

package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tickstorm/tickstorm/results"
)

const (
	latencyRate   = 5000
	latencyWarmup = 500 * time.Millisecond
	latencyWindow = 3 * time.Second
)

func latencyContest() contest {
	return contest{
		name: "latency", work: "Reported p50, paced at 5,000 msg/s, through Mosquitto", baseline: "a bare publisher and subscriber",
		unit: "us", program: "mosquitto", target: 1.15, lowerIsBetter: true, round: latencyRound,
	}
}

func latencyRound(ctx context.Context) (o outcome, err error) {
	url, stop, err := startMosquitto(ctx)
	if err != nil {
		return o, err
	}
	defer stop()
	o.result, err = passing(ctx, "firehose", "--target", url, "--rate", strconv.Itoa(latencyRate),
		"--warmup", latencyWarmup.String(), "--duration", latencyWindow.String())
	if err != nil {
		return o, err
	}
	medianUs := func(stage results.Stage) float64 {
		ns, _ := o.result.Latency[stage].Percentile(50)
		return float64(ns) / 1000
	}
	o.ours, o.note = medianUs(results.EndToEnd), fmt.Sprintf(" (`sendLag` p50 %.1f us)", medianUs(results.SendLag))
	out, err := output(on(ctx, nearCore, baseline("bare-pair", strings.TrimPrefix(url, "mqtt://"), 0, meanSizeBytes(o.result))...))
	if err == nil {
		_, err = fmt.Sscan(string(out), &o.theirs)
	}
	o.theirs /= 1000
	return o, err
}
