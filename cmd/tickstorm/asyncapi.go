package main

import (
	"github.com/spf13/cobra"

	"github.com/tickstorm/tickstorm/bench"
)

func newAsyncAPICommand() *cobra.Command {
	var (
		workload   workloadFlags
		connection connectionFlags
	)
	cmd := &cobra.Command{
		Use:   "asyncapi [SCENARIO]",
		Short: "Describe a run's servers, channels and messages",
		Long: `Print an AsyncAPI 3.0 document for the run that the same flags would make. It connects to
nothing, and the document holds no credentials. A run with --listen serves its own at /asyncapi.json.`,
		Example: `  tickstorm asyncapi --target mqtt://127.0.0.1:1883 --qos 1 > asyncapi.json

  # In by Kafka, out by WebSocket
  tickstorm asyncapi --target 'kafka://127.0.0.1:9092?topic=odds' --subscribe-to json+ws://127.0.0.1:8080/feed`,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := workload.scenario(args)
			if err != nil {
				return err
			}
			config, err := connection.config(s)
			if err != nil {
				return err
			}
			document, err := bench.AsyncAPI(config)
			if err == nil {
				_, err = cmd.OutOrStdout().Write(document)
			}
			return err
		},
	}
	workload.register(cmd)
	connection.register(cmd)
	return cmd
}
