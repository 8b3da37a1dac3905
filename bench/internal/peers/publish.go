//go:build linux

package main

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/tickstorm/tickstorm/bench/broker"
)

const (
	publishWarmup = 500 * time.Millisecond
	publishWindow = 2 * time.Second
	// endless is more messages than any peer sends before it is stopped.
	endless = "50000000"
)

// rival gives the command with which a baseline publishes constant bytes as fast as it can.
type rival func(address string, sizeBytes int) []string

func publishContests() []contest {
	paho := func(qos int) rival {
		return func(address string, sizeBytes int) []string { return baseline("paho-publish", address, qos, sizeBytes) }
	}
	nats := func(address string, sizeBytes int) []string {
		subject := strings.ReplaceAll(topic, "/", ".")
		return []string{"nats", "--no-context", "--server", address, "bench", "pub", subject, "--size", strconv.Itoa(sizeBytes), "--msgs", endless, "--no-progress"}
	}
	emqttBench := func(address string, sizeBytes int) []string {
		host, port, _ := net.SplitHostPort(address)
		return []string{"emqtt_bench", "pub", "-h", host, "-p", port, "-c", "1", "-I", "0", "-q", "0", "-t", topic, "-s", strconv.Itoa(sizeBytes)}
	}
	mqttBenchmark := func(address string, sizeBytes int) []string {
		return []string{
			"mqtt-benchmark", "-broker", "tcp://" + address, "-clients", "1", "-count", endless, "-qos", "0", "-message-interval", "0",
			"-topic", topic, "-size", strconv.Itoa(sizeBytes), "-quiet",
		}
	}
	const firehose = "`firehose` into a sink, QoS 0"
	return []contest{
		{name: "publish", work: firehose, baseline: "stock paho", unit: "msg/s", target: 12, round: race("discard", paho(0), "firehose")},
		{
			name: "publish-wide", work: "The same with 10,000 fixtures", baseline: "stock paho", unit: "msg/s", target: 6,
			round: race("discard", paho(0), "firehose", "--fixtures", "10000"),
		},
		{
			name: "publish-qos1", work: "`firehose` into a sink, QoS 1", baseline: "stock paho, async", unit: "msg/s", target: 20,
			round: race("discard", paho(1), "firehose", "--qos", "1"),
		},
		{name: "ticks", work: "`matchday`, conflated", baseline: "stock paho, msg/s", unit: "ticks/s", target: 7, round: inTicks(race("discard", paho(0), "matchday"))},
		{name: "emqtt-bench", work: firehose, baseline: "emqtt-bench", unit: "msg/s", round: race("discard", emqttBench, "firehose")},
		{name: "mqtt-benchmark", work: firehose, baseline: "mqtt-benchmark", unit: "msg/s", round: race("discard", mqttBenchmark, "firehose")},
		{name: "nats", work: "`firehose` into nats-server", baseline: "`nats bench pub`", unit: "msg/s", target: 1, round: race("nats", nats, "firehose")},
	}
}

// race has tickstorm and then a rival publish, unpaced, to a broker in this process.
func race(brokerKind string, other rival, scenario ...string) func(context.Context) (outcome, error) {
	return func(ctx context.Context) (o outcome, err error) {
		if _, err := exec.LookPath(other("", 0)[0]); err != nil {
			return o, err
		}
		server, err := broker.Start(brokerKind, "")
		if err != nil {
			return o, err
		}
		defer server.Close()
		o.result, err = passing(ctx, append(scenario, "--target", server.URL(), "--rate", "max", "--subscribers", "0",
			"--warmup", publishWarmup.String(), "--duration", publishWindow.String())...)
		if err != nil {
			return o, err
		}
		if counted, _ := server.Counts(); float64(counted) < 0.99*float64(o.result.Messages.Published) {
			return o, fmt.Errorf("tickstorm reports %d messages, and the broker counted %d", o.result.Messages.Published, counted)
		}
		address, _ := url.Parse(server.URL())
		sizeBytes := meanSizeBytes(o.result)
		o.ours, o.note = o.result.Rate.Achieved, fmt.Sprintf(" (%d B)", sizeBytes)
		o.theirs, err = steadyRate(ctx, server, other(address.Host, sizeBytes))
		return o, err
	}
}

func inTicks(round func(context.Context) (outcome, error)) func(context.Context) (outcome, error) {
	return func(ctx context.Context) (outcome, error) {
		o, err := round(ctx)
		if err == nil {
			o.ours = o.result.Rate.Ticks
		}
		return o, err
	}
}

// steadyRate counts at the broker what a command publishes, once it is under way.
func steadyRate(ctx context.Context, server *broker.Broker, command []string) (float64, error) {
	count := func() int64 { messages, _ := server.Counts(); return messages }
	time.Sleep(publishWarmup) // for the broker to read the last of the previous publisher's
	idle := count()
	stop, err := start(ctx, nearCore, command...)
	if err != nil {
		return 0, err
	}
	defer stop()
	for deadline := time.Now().Add(10 * time.Second); count() == idle; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return 0, fmt.Errorf("%q published nothing", command)
		}
	}
	time.Sleep(publishWarmup)
	before, began := count(), time.Now()
	time.Sleep(publishWindow)
	after, took := count(), time.Since(began)
	if time.Sleep(100 * time.Millisecond); count() == after {
		return 0, fmt.Errorf("%q stopped before it had been timed", command)
	}
	return float64(after-before) / took.Seconds(), nil
}
