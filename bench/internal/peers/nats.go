//go:build linux

package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const perCPUSec = "deliveries a CPU second"

func natsContests() []contest {
	row := func(subscribers, peerMessages int, audience string, target float64) contest {
		return contest{
			name: "nats-" + strconv.Itoa(subscribers), work: "`firehose`, unpaced, through nats-server to " + audience + ", publishing included",
			baseline: "`nats bench pub` with `sub`", program: "nats", unit: perCPUSec, target: target,
			round: func(ctx context.Context) (outcome, error) { return natsRound(ctx, subscribers, peerMessages) },
		}
	}
	// The counts keep the peer busy for about a window.
	return []contest{row(20, 150_000, "20 subscribers", 2), row(1, 2_000_000, "1 subscriber", 0.7)}
}

func natsBench(role, address string, clients, messages, sizeBytes int) []string {
	return []string{
		"nats", "--no-context", "--server", address, "bench", role, strings.ReplaceAll(topic, "/", "."), "--no-progress",
		"--clients", strconv.Itoa(clients), "--msgs", strconv.Itoa(messages), "--size", strconv.Itoa(sizeBytes),
	}
}

func natsRound(ctx context.Context, subscribers, peerMessages int) (o outcome, err error) {
	nats, err := startNATS()
	if err != nil {
		return o, err
	}
	defer nats.Shutdown()
	if o.result, err = unpaced(ctx, nats.ClientURL(), subscribers, "firehose"); err != nil {
		return o, err
	}
	sizeBytes := meanSizeBytes(o.result)
	used, err := natsBenchCPUTime(ctx, nats, subscribers, peerMessages, sizeBytes)
	if slow := nats.NumSlowConsumers(); slow > 0 {
		return o, fmt.Errorf("%w: nats-server found %d slow consumers", errVoid, slow)
	}
	o.ours, o.theirs, o.note = arrivalsPerCPUSec(o.result), float64(subscribers*peerMessages)/used.Seconds(), fmt.Sprintf(" (%d B)", sizeBytes)
	return o, err
}

// natsBenchCPUTime is what the two programs use from the first message to the last. That leaves out
// their start-up, and the publisher's sorting of its latencies at the end.
func natsBenchCPUTime(ctx context.Context, nats *server.Server, subscribers, messages, sizeBytes int) (time.Duration, error) {
	address, subscriptions := nats.Addr().String(), nats.NumSubscriptions()
	sub, err := start(ctx, nearCore, natsBench("sub", address, subscribers, messages, sizeBytes)...)
	if err != nil {
		return 0, err
	}
	defer sub.stop()
	if err := sub.await("subscribe", func() bool { return nats.NumSubscriptions() >= subscriptions+uint32(subscribers) }); err != nil {
		return 0, err
	}
	published := func() int64 {
		stats, _ := nats.Varz(nil) // fails only on a bad option
		return stats.InMsgs
	}
	before, subStartUp := published(), sub.cpuTime()
	pub, err := start(ctx, nearCore, natsBench("pub", address, 1, messages, sizeBytes)...)
	if err != nil {
		return 0, err
	}
	defer pub.stop()
	if err := pub.await("publish", func() bool { return published() > before }); err != nil {
		return 0, err
	}
	pubStartUp := pub.cpuTime()
	if err := pub.await("publish every message", func() bool { return published() >= before+int64(messages) }); err != nil {
		return 0, err
	}
	publishing := pub.cpuTime() - pubStartUp
	// It prints its statistics only once every client has had every message.
	err = sub.await("receive every message", func() bool { return strings.Contains(sub.printed(), "msgs/sec") })
	return publishing + sub.cpuTime() - subStartUp, err
}
