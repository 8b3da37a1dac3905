package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/tickstorm/tickstorm/bench/watch"
	"github.com/tickstorm/tickstorm/results/report"
)

func newWatchCommand() *cobra.Command {
	var (
		connection connectionFlags
		config     watch.Config
		recordPath string
		asJSON     bool
	)
	cmd := &cobra.Command{
		Use:   "watch --subscribe-to URL",
		Short: "Audit and record somebody else's feed",
		Long: `Subscribe to an OpenBook feed and audit it: rates, sizes, latency, duplicates, order, gaps,
heartbeats, lifecycle rules and topics. It publishes nothing.

Exit codes: 0 no violation, 1 violations, 2 could not start, 3 nothing came, the connection was
lost or the watch fell behind, 130 ended by Ctrl-C.`,
		Example: `  tickstorm watch --subscribe-to mqtt://127.0.0.1:1883 --duration 1m

  # Record the soccer, to replay it with "tickstorm run --replay soccer.jsonl"
  tickstorm watch --subscribe-to mqtt://127.0.0.1:1883 --filter 'openbook/v1/+/soccer/#' --record soccer.jsonl`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("watch takes no arguments; the broker's URL goes after --subscribe-to")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			endpoints, err := connection.config(nil)
			if err != nil {
				return err
			}
			config.Endpoints = endpoints.Endpoints
			audit, err := watchAndRecord(cmd, config, recordPath)
			if err != nil {
				return err
			}
			surviveClosedPipes()
			if asJSON {
				err = writeJSON(cmd.OutOrStdout(), audit)
			} else {
				err = writeAudit(cmd.OutOrStdout(), audit)
			}
			return cmp.Or(unlessPipeClosed(err), cmd.Context().Err(), exitFor(audit.Verdict))
		},
	}
	flags := cmd.Flags()
	flags.DurationVar(&config.Duration, "duration", 0, "watch for `D`, such as 1m (default: until Ctrl-C)")
	flags.StringArrayVar(&config.Filters, "filter", nil, "take only the topics that this MQTT-style `FILTER` passes; repeatable")
	flags.IntVar(&config.QoS, "qos", 0, "subscribe at this `LEVEL`: 0, 1 or 2")
	flags.DurationVar(&config.Heartbeat, "heartbeat", 0, "allow a silence of `D` to publishers whose own heartbeatMs is not heard")
	flags.StringVar(&recordPath, "record", "", "save the feed in a new `FILE`, for --replay")
	flags.BoolVar(&asJSON, "json", false, "print the audit as JSON")
	connection.register(cmd, "subscribe-to", "client", "topic-prefix", "source-addr",
		"username", "password", "password-file", "client-id", "ca-file", "cert-file", "key-file", "insecure")
	return cmd
}

func watchAndRecord(cmd *cobra.Command, config watch.Config, path string) (*watch.Report, error) {
	config.Subscribed = func() {
		fmt.Fprintf(cmd.ErrOrStderr(), "Watching %s; Ctrl-C ends the watch.\n", maskURL(config.SubscribeTo))
	}
	if path == "" {
		return watch.Run(cmd.Context(), config)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("--record: %s exists, and a recording never replaces a file", path)
	} else if err != nil {
		return nil, fmt.Errorf("--record: %w", err)
	}
	config.Record = file
	audit, err := watch.Run(cmd.Context(), config)
	closeErr := file.Close()
	if err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return audit, closeErr
}

// listedPublishers is as many as the summary names.
const listedPublishers = 10

func writeAudit(w io.Writer, r *watch.Report) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(label, format string, args ...any) {
		fmt.Fprintf(table, "  %s\t%s\n", label, report.Printable(fmt.Sprintf(format, args...)))
	}
	var violations int64
	for _, v := range r.Violations {
		violations += v.Count
	}
	fmt.Fprintf(table, "%s  violations: %s, in %s of %s\n\n", strings.ToUpper(string(r.Verdict)), report.Count(violations),
		report.Duration(r.WindowNs), report.Printable(strings.Join(r.Filters, " and ")))
	for _, v := range r.Violations {
		row(string(v.Rule), "%s", report.Count(v.Count))
		for _, example := range v.Examples {
			row("", "%s", example)
		}
		fmt.Fprintln(table, "\t")
	}
	row("messages", "%s, of which %s conflated; %s fixtures", report.Count(r.Messages), report.Count(r.Conflated), report.Count(r.Fixtures))
	row("rate", "%s/s and %s/s; %s in the busiest second", report.Number(r.Rate.Mean), report.Bytes(r.Rate.BytesPerSec), report.Count(r.Rate.Peak))
	if r.Latency.Count() > 0 {
		var sizes, latencies string
		for i, size := range []int64{r.Sizes.P50Bytes, r.Sizes.P99Bytes} {
			if size > 0 {
				sizes += fmt.Sprintf("%s %s, ", []string{"p50", "p99"}[i], report.Bytes(float64(size)))
			}
		}
		for _, percent := range []float64{50, 90, 99, 99.9} {
			if ns, ok := r.Latency.Percentile(percent); ok {
				latencies += fmt.Sprintf("p%v %s, ", percent, report.Duration(ns))
			}
		}
		row("size", "%smax %s", sizes, report.Bytes(float64(r.Sizes.MaxBytes)))
		row("latency", "%smax %s", latencies, report.Duration(r.Latency.Max))
	}
	for _, p := range r.Publishers[:min(len(r.Publishers), listedPublishers)] {
		row("publisher", "%s: %s messages, longest silence %s", p.ID, report.Count(p.Messages), report.Duration(p.LongestSilenceNs))
	}
	if more := len(r.Publishers) - listedPublishers; more > 0 {
		row("", "and %d more, which --json lists", more)
	}
	label := "kinds"
	for _, kind := range slices.Sorted(maps.Keys(r.Kinds)) {
		row(label, "%-26s %s", kind, report.Count(r.Kinds[kind]))
		label = ""
	}
	fmt.Fprintln(table)
	for _, note := range r.Notes {
		fmt.Fprintln(table, report.Printable(note))
	}
	return table.Flush()
}
