//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/tickstorm/tickstorm/bench/broker"
	"github.com/tickstorm/tickstorm/results"
)

const (
	scrapeInterval = 500 * time.Millisecond
	// manyPublishers is also the fixtures on both sides, since each publisher needs one.
	manyPublishers = "2000"
	memoryLimitMB  = 250
)

// burdenContests set tickstorm with a burden beside tickstorm without it.
func burdenContests() []contest {
	return []contest{
		{
			name: "listen", work: intoSink + ", with `--listen` and `/metrics` scraped twice a second", baseline: "the same without `--listen`",
			unit: "msg/s", target: 0.95, round: listenRound,
		},
		{
			name: "publishers", work: intoSink + ", from 2,000 publishers with a fixture each", baseline: "one publisher with 2,000 fixtures",
			unit: "msg/s", target: 0.8,
			condition: condition{fmt.Sprintf("in %d MB", memoryLimitMB), func(r *results.Result) bool { return peakMB(r) <= memoryLimitMB }},
			round: func(ctx context.Context) (outcome, error) {
				return withAndWithout(ctx, []string{"--publishers", manyPublishers}, "firehose", "--fixtures", manyPublishers)
			},
		},
	}
}

func peakMB(result *results.Result) float64 { return float64(result.Generator.PeakRSSBytes) / 1e6 }

func withAndWithout(ctx context.Context, burden []string, scenario ...string) (o outcome, err error) {
	sink, err := broker.Start("discard", "")
	if err != nil {
		return o, err
	}
	defer sink.Close()
	if o.result, err = publishOnly(ctx, sink, slices.Concat(scenario, burden)...); err != nil {
		return o, err
	}
	without, err := publishOnly(ctx, sink, scenario...)
	if err != nil {
		return o, err
	}
	o.ours, o.theirs, o.note = o.result.Rate.Achieved, without.Rate.Achieved, fmt.Sprintf(" (peak %.0f MB)", peakMB(o.result))
	return o, nil
}

func listenRound(ctx context.Context) (outcome, error) {
	address, err := freeAddress()
	if err != nil {
		return outcome{}, err
	}
	scraping, stop := context.WithCancel(ctx)
	scrapes := make(chan int)
	go func() { scrapes <- scrapeUntilDone(scraping, "http://"+address+"/metrics") }()
	o, err := withAndWithout(ctx, []string{"--listen", address}, "firehose")
	stop()
	if answered := <-scrapes; err == nil && answered < int(window/time.Second) {
		err = fmt.Errorf("%w: only %d scrapes were answered", errVoid, answered)
	}
	return o, err
}

func scrapeUntilDone(ctx context.Context, url string) (answered int) {
	client := http.Client{Timeout: window}
	for ticks := time.Tick(scrapeInterval); ; {
		select {
		case <-ctx.Done():
			return answered
		case <-ticks:
		}
		if response, err := client.Get(url); err == nil {
			if _, err := io.Copy(io.Discard, response.Body); err == nil && response.StatusCode == http.StatusOK {
				answered++
			}
			response.Body.Close()
		}
	}
}
