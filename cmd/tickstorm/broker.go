package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tickstorm/tickstorm/bench/broker"
)

const countEvery = 5 * time.Second

func newBrokerCommand() *cobra.Command {
	var kind, listen string
	var discard, child bool
	cmd := &cobra.Command{
		Use:   "broker",
		Short: "Run an embedded broker by itself",
		Long: `Run an embedded broker until Ctrl-C. It prints its URL on stdout, and its counts on stderr.
It admits anyone who can reach it, so it listens on loopback unless --listen names a host.`,
		Example: `  tickstorm broker --listen 127.0.0.1:1883

  # A sink that acknowledges and counts, for measuring the generator's own ceiling
  tickstorm broker --discard

  tickstorm broker --kind nats`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			surviveClosedPipes()
			kind = strings.ToLower(kind)
			if discard {
				kind = "discard"
			}
			b, err := broker.Start(kind, cmp.Or(listen, broker.UsualAddress(kind)))
			if err != nil {
				return err
			}
			defer b.Close()
			fmt.Fprintln(cmd.OutOrStdout(), b.URL())
			if child {
				// Ctrl-C reaches the whole process group, and the parent still needs to drain. Only
				// the end of stdin stops a child, and that comes however the parent ends.
				ignoreInterrupts()
				_, err := io.Copy(io.Discard, cmd.InOrStdin())
				return err
			}
			showCounts(cmd.Context(), cmd.ErrOrStderr(), b)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&listen, "listen", "", "listen on `ADDR`; port 0 takes a free one (default 127.0.0.1:1883, or :4222 for nats)")
	flags.StringVar(&kind, "kind", "mqtt", "the `KIND` of broker: mqtt or nats")
	flags.BoolVar(&discard, "discard", false, "be an MQTT sink that acknowledges and counts, and delivers nothing")
	flags.BoolVar(&child, "child", false, "run until stdin ends")
	flags.Lookup("child").Hidden = true
	cmd.MarkFlagsMutuallyExclusive("kind", "discard")
	return cmd
}

// showCounts reports the totals while they move, and once more at the end.
func showCounts(ctx context.Context, w io.Writer, b *broker.Broker) {
	for shown := int64(0); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-time.After(countEvery):
		}
		if messages, bytes := b.Counts(); messages != shown || ctx.Err() != nil {
			fmt.Fprintf(w, "received %d messages, %d payload bytes\n", messages, bytes)
			shown = messages
		}
	}
}

// startChildBroker runs an embedded broker as another instance of this program.
func startChildBroker(ctx context.Context, kind string) (url string, stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return "", nil, err
	}
	child := exec.Command(self, "broker", "--child", "--kind", kind, "--listen", "127.0.0.1:0")
	child.Stderr = os.Stderr
	return broker.StartChild(ctx, child)
}
