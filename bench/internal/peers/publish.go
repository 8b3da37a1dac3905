//go:build linux

package main

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/tickstorm/tickstorm/bench/broker"
	_ "github.com/tickstorm/tickstorm/bench/transport/nats" // for its embedded broker
	"github.com/tickstorm/tickstorm/results"
)

// endless is more messages than any peer sends before it is stopped.
const endless = 50_000_000

// rival gives the command with which a baseline publishes constant bytes as fast as it can.
type rival func(address string, sizeBytes int) []string

func publishContests() []contest {
	paho := func(name string, qos int) rival {
		return func(address string, sizeBytes int) []string { return baseline(name, address, qos, sizeBytes) }
	}
	stock := paho("paho-publish", 0)
	nats := func(address string, sizeBytes int) []string { return natsBench("pub", address, 1, endless, sizeBytes) }
	emqtt := func(address string, sizeBytes int) []string {
		return emqttBench("pub", address, "-c", "1", "-I", "0", "-s", strconv.Itoa(sizeBytes))
	}
	mqttBenchmark := func(address string, sizeBytes int) []string {
		return []string{
			"mqtt-benchmark", "-broker", "tcp://" + address, "-clients", "1", "-count", strconv.Itoa(endless), "-qos", "0", "-message-interval", "0",
			"-topic", topic, "-size", strconv.Itoa(sizeBytes), "-quiet",
		}
	}
	return []contest{
		{name: "publish", work: intoSink, baseline: "stock paho", unit: "msg/s", target: 15, round: race("discard", stock, "firehose")},
		{name: "publish-buffered", work: intoSink, baseline: "paho over a buffered connection", unit: "msg/s", round: race("discard", paho("paho-buffered", 0), "firehose")},
		{
			name: "publish-wide", work: intoSink + ", with 10,000 fixtures", baseline: "stock paho", unit: "msg/s", target: 6,
			round: race("discard", stock, "firehose", "--fixtures", "10000"),
		},
		{
			name: "publish-qos1", work: intoSink + ", at QoS 1", baseline: "stock paho, async", unit: "msg/s", target: 28,
			round: race("discard", paho("paho-publish", 1), "firehose", "--qos", "1"),
		},
		{name: "ticks", work: "`matchday`, conflated, unpaced, into a sink", baseline: "stock paho", unit: "msg/s", round: race("discard", stock, "matchday")},
		{name: "emqtt-bench", work: intoSink, baseline: "emqtt-bench", program: "emqtt_bench", unit: "msg/s", round: race("discard", emqtt, "firehose")},
		{name: "mqtt-benchmark", work: intoSink, baseline: "mqtt-benchmark", program: "mqtt-benchmark", unit: "msg/s", round: race("discard", mqttBenchmark, "firehose")},
		{
			name: "nats", work: "`firehose`, unpaced, into nats-server with no subscriber", baseline: "`nats bench pub`", program: "nats",
			unit: "msg/s", target: 1, round: race("nats", nats, "firehose"),
		},
	}
}

const intoSink = "`firehose`, unpaced, into a sink"

// emqttBench stops Erlang's schedulers from spinning while idle, which would count as its work.
func emqttBench(role, address string, flags ...string) []string {
	host, port, _ := net.SplitHostPort(address)
	const noSpinning = "ERL_FLAGS=+sbwt none +sbwtdcpu none +sbwtdio none"
	return append([]string{"env", noSpinning, "emqtt_bench", role, "-h", host, "-p", port, "-q", "0", "-t", topic}, flags...)
}

// race has tickstorm and then a rival publish, unpaced, to a broker in this process.
func race(brokerKind string, other rival, scenario ...string) func(context.Context) (outcome, error) {
	return func(ctx context.Context) (o outcome, err error) {
		server, err := broker.Start(brokerKind, "")
		if err != nil {
			return o, err
		}
		defer server.Close()
		if o.result, err = publishOnly(ctx, server, scenario...); err != nil {
			return o, err
		}
		_, address, _ := strings.Cut(server.URL(), "://")
		sizeBytes := meanSizeBytes(o.result)
		o.ours, o.note = o.result.Rate.Achieved, fmt.Sprintf(" (%d B)", sizeBytes)
		if o.result.Messages.Conflated > 0 {
			o.note = fmt.Sprintf(" (%d B, %.2f ticks a message)", sizeBytes, o.result.Rate.Ticks/o.ours)
		}
		o.theirs, err = steadyRate(ctx, server, other(address, sizeBytes))
		return o, err
	}
}

// publishOnly is an unpaced run without subscribers, all of whose messages the broker must count.
func publishOnly(ctx context.Context, server *broker.Broker, scenario ...string) (*results.Result, error) {
	before := messagesAt(server)
	result, err := unpaced(ctx, server.URL(), 0, scenario...)
	if counted := messagesAt(server) - before; err == nil && counted < result.Messages.Published {
		err = fmt.Errorf("%w: tickstorm reports %d messages, and the broker counted %d", errVoid, result.Messages.Published, counted)
	}
	return result, err
}

func messagesAt(server *broker.Broker) int64 {
	messages, _ := server.Counts()
	return messages
}

// steadyRate counts at the broker what a command publishes, once it is under way.
func steadyRate(ctx context.Context, server *broker.Broker, command []string) (float64, error) {
	idle := messagesAt(server)
	publisher, err := start(ctx, nearCore, command...)
	if err != nil {
		return 0, err
	}
	defer publisher.stop()
	if err := publisher.await("publish", func() bool { return messagesAt(server) > idle }); err != nil {
		return 0, err
	}
	time.Sleep(warmup)
	before, began := messagesAt(server), time.Now()
	time.Sleep(window)
	after, took := messagesAt(server), time.Since(began)
	err = publisher.await("publish until it had been timed", func() bool { return messagesAt(server) > after })
	return float64(after-before) / took.Seconds(), err
}
