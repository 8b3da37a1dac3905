//go:build linux

package main

import (
	"context"
	"fmt"

	"github.com/tickstorm/tickstorm/results"
)

func capacityContests() []contest {
	row := func(name, title, program string, begin brokerStarter) contest {
		return contest{
			name: "capacity-" + name, work: "`capacity firehose --vary rate --subscribers 20` against " + title, baseline: "none",
			program: program, unit: "msg/s", rounds: 1,
			condition: condition{"limited by the broker", func(r *results.Result) bool { return r.Capacity.Value > 0 && r.Capacity.LimitedBy == results.ByBroker }},
			round:     func(ctx context.Context) (outcome, error) { return search(ctx, begin) },
		}
	}
	return []contest{
		row("mosquitto", "Mosquitto", "mosquitto", startMosquitto),
		row("nats", "nats-server", "", startNATSBroker),
		row("flashmq", "FlashMQ with one thread", "flashmq", startFlashMQ),
	}
}

// search keeps the default length of a trial, which is the shortest in which a backlog is judged.
func search(ctx context.Context, begin brokerStarter) (o outcome, err error) {
	url, stop, err := begin(ctx)
	if err != nil {
		return o, err
	}
	defer stop()
	o.result, err = tickstorm(ctx, "capacity", "firehose", "--vary", "rate", "--subscribers", "20", "--target", url, "--warmup", warmup.String())
	if err != nil {
		return o, err
	}
	found := o.result.Capacity
	if found == nil {
		return o, fmt.Errorf("the search gave no answer: %q", o.result.Reasons)
	}
	o.ours, o.note = found.Value, fmt.Sprintf(" (limited by the %s; tickstorm's core %.0f%% busy at that rate)", found.LimitedBy, 100*o.result.Generator.CPUCores)
	return o, nil
}
