//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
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
		name: "latency", work: "Reported p50 at 5,000 msg/s through Mosquitto", baseline: "a bare publisher and subscriber",
		unit: "us", target: 1.3, lowerIsBetter: true, round: latencyRound,
	}
}

func latencyRound(ctx context.Context) (o outcome, err error) {
	address, stop, err := startMosquitto(ctx)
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

func startMosquitto(ctx context.Context) (address string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	address = listener.Addr().String()
	listener.Close()
	folder, err := os.MkdirTemp("", "peers")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(folder)
	config := filepath.Join(folder, "mosquitto.conf")
	settings := fmt.Appendf(nil, "set_tcp_nodelay true\nallow_anonymous true\nlistener %d 127.0.0.1\n", listener.Addr().(*net.TCPAddr).Port)
	if err := os.WriteFile(config, settings, 0o600); err != nil {
		return "", nil, err
	}
	if stop, err = start(ctx, farCore, "mosquitto", "-c", config); err != nil {
		return "", nil, err
	}
	for range 100 {
		time.Sleep(50 * time.Millisecond)
		if conn, err := net.Dial("tcp", address); err == nil {
			return address, stop, conn.Close()
		}
	}
	stop()
	return "", nil, errors.New("mosquitto did not open its port")
}
