package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/watch"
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
			surviveClosedPipes()
			audit, err := watchAndRecord(cmd, config, recordPath)
			if err != nil {
				return err
			}
			if asJSON {
				err = writeJSON(cmd.OutOrStdout(), audit)
			} else {
				err = audit.WriteText(cmd.OutOrStdout())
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
		fmt.Fprintf(cmd.ErrOrStderr(), "Watching %s; Ctrl-C ends the watch.\n", transport.MaskURL(config.SubscribeTo))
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
