package watch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// Config says what to watch. Only Endpoints.SubscribeTo is required.
type Config struct {
	bench.Endpoints
	QoS      int
	Filters  []string      // MQTT-style; the default is the whole feed
	Duration time.Duration // 0 lasts until the context ends
	// Heartbeat is the longest silence allowed to a publisher that is not heard to state its own.
	Heartbeat time.Duration
	// Record, when set, gets each message that a consumer would apply, as a line of JSON. Whole
	// lines are written as they arrive, so a crash loses at most the last write.
	Record io.Writer
	// Subscribed, when set, is called once the broker has confirmed the subscription.
	Subscribed func()
}

// Run subscribes and audits until the duration is over or the context ends. An error means that it
// could not start. Losing the connection or the recording ends the watch early, with a report.
func Run(ctx context.Context, config Config) (*Report, error) {
	if config.Duration < 0 || config.Heartbeat < 0 {
		return nil, errors.New("the duration and the heartbeat cannot be negative")
	}
	filters := slices.Clone(config.Filters)
	if len(filters) == 0 {
		filters = []string{openbook.WholeFeedFilter}
	}
	feed, err := subscribe(ctx, config, filters)
	if err != nil {
		return nil, err
	}
	report, err := auditFeed(ctx, feed, config, filters)
	leftover := feed.close()
	switch {
	case leftover == nil:
	case err != nil:
		err = errors.Join(err, errors.New(leftoverNote(*leftover)))
	default:
		report.Leftovers, report.Notes = []results.Leftover{*leftover}, append(report.Notes, leftoverNote(*leftover))
	}
	return report, err
}

func auditFeed(ctx context.Context, feed *subscription, config Config, filters []string) (*Report, error) {
	stalls, stopStalls, err := watchStalls()
	if err != nil {
		return nil, fmt.Errorf("making a timer: %w", err)
	}
	audit := newAuditor(time.Now(), filters, config.Heartbeat, stalls)
	audit.copies.filters = feed.filters
	if config.Subscribed != nil {
		config.Subscribed()
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if config.Duration > 0 {
		defer time.AfterFunc(config.Duration, stop).Stop()
	}

	var lines []byte
	var recordErr error
	err = feed.receive(ctx, func(batch []transport.Delivery) {
		at := time.Now()
		lines = lines[:0]
		for _, delivery := range batch {
			if delivery.Retained {
				audit.recall(delivery.Payload)
			} else if audit.observe(delivery.Topic, delivery.Payload, at) && config.Record != nil {
				lines = appendLine(lines, delivery.Payload)
			}
		}
		if len(lines) > 0 && recordErr == nil {
			if _, recordErr = config.Record.Write(lines); recordErr != nil {
				stop()
			}
		}
		audit.worked(at, time.Now())
	})
	end := time.Now()
	stopStalls() // so that a stall which lasted until the end is on record
	report := audit.finish(end)
	if err = cmp.Or(recordErr, err); err != nil {
		at := 0
		if report.Stalls.spoil(report.WindowNs) {
			at = 1 // the stall comes first, since a broker cuts off a client that has gone quiet
		}
		report.Notes = slices.Insert(report.Notes, at, fmt.Sprintf("The watch was cut short: %v.", err))
		if report.Verdict == results.Pass {
			report.Verdict = results.Invalid
		}
	}
	return report, nil
}

// appendLine can drop line breaks because valid JSON has none within a string.
func appendLine(lines, payload []byte) []byte {
	for line := range bytes.Lines(payload) {
		lines = append(lines, bytes.TrimSpace(line)...)
	}
	return append(lines, '\n')
}
