//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	relaySubscribers = 20
	crowdSubscribers = 2000
	// crowdRate is low enough for both sides to read each message before the next arrives.
	crowdRate = 8
)

func relayContest() contest {
	return contest{
		name: "relay-20", work: "`firehose`, unpaced, through an MQTT relay that only copies to 20 subscribers, publishing included",
		baseline: "an epoll loop that only counts frames", unit: "deliveries/s", target: 0.5, round: relayRound,
	}
}

func relayRound(ctx context.Context) (o outcome, err error) {
	r, err := startRelay()
	if err != nil {
		return o, err
	}
	defer r.Close()
	if o.result, err = unpaced(ctx, "mqtt://"+r.Address(), relaySubscribers, "firehose"); err != nil {
		return o, err
	}
	sizeBytes := meanSizeBytes(o.result)
	out, err := output(on(ctx, nearCore, baseline("count-frames", r.Address(), 0, sizeBytes)...))
	var theirCores float64
	if err == nil {
		_, err = fmt.Sscan(string(out), &o.theirs, &theirCores)
	}
	// A side that leaves its core idle was waiting for the relay.
	o.ours, o.note = arrivalsPerSec(o.result), fmt.Sprintf(" (%d B; cores %.0f%% and %.0f%% busy)", sizeBytes, 100*o.result.Generator.CPUCores, 100*theirCores)
	return o, err
}

func crowdContest() contest {
	return contest{
		name: "crowd", work: fmt.Sprintf("`firehose`, paced at %d msg/s, through the same relay to 2,000 subscribers, one message a read", crowdRate),
		baseline: "emqtt-bench `sub`", program: "emqtt_bench", unit: perCPUSec, target: 3, round: crowdRound,
	}
}

func crowdRound(ctx context.Context) (o outcome, err error) {
	r, err := startRelay()
	if err != nil {
		return o, err
	}
	defer r.Close()
	// Few fixtures keep the opening snapshots short.
	o.result, err = exact(ctx, "firehose", "--target", "mqtt://"+r.Address(), "--fixtures", "8", "--rate", strconv.Itoa(crowdRate),
		"--subscribers", strconv.Itoa(crowdSubscribers), "--warmup", warmup.String(), "--duration", window.String())
	if err != nil {
		return o, err
	}
	sizeBytes := meanSizeBytes(o.result)
	o.ours, o.note = arrivalsPerCPUSec(o.result), fmt.Sprintf(" (%d B)", sizeBytes)
	o.theirs, err = emqttDeliveriesPerCPUSec(ctx, sizeBytes)
	return o, err
}

func emqttDeliveriesPerCPUSec(ctx context.Context, sizeBytes int) (float64, error) {
	r, err := startRelay()
	if err != nil {
		return 0, err
	}
	defer r.Close()
	crowd, err := start(ctx, nearCore, emqttBench("sub", r.Address(), "-c", strconv.Itoa(crowdSubscribers), "-i", "1")...)
	if err != nil {
		return 0, err
	}
	defer crowd.stop()
	if err := crowd.await("subscribe", func() bool { return len(r.audience()) == crowdSubscribers }); err != nil {
		return 0, err
	}
	frame, ticks := appendFrame(nil, bytes.Repeat([]byte("x"), sizeBytes)), time.Tick(time.Second/crowdRate)
	sendFor := func(length time.Duration) (deliveries int) {
		for range length * crowdRate / time.Second {
			r.send(frame)
			deliveries += crowdSubscribers
			<-ticks
		}
		return deliveries
	}
	warming, before := sendFor(warmup), crowd.cpuTime()
	timed, used := sendFor(window), crowd.cpuTime()-before
	total := fmt.Sprintf("recv total=%d ", warming+timed)
	err = crowd.await("receive every message", func() bool { return strings.Contains(crowd.printed(), total) })
	return float64(timed) / used.Seconds(), err
}
