package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/bench/capacity"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/results/report"
)

func newCapacityCommand() *cobra.Command {
	var (
		workload   workloadFlags
		connection connectionFlags
		output     outputFlags
		options    capacity.Options
		workers    fleetFlags
	)
	cmd := &cobra.Command{
		Use:   "capacity [SCENARIO]",
		Short: "Search for the highest load that passes",
		Long: `Raise and lower the scenario's load until it finds the highest that passes, then hold that for
three times as long to confirm it. A pass needs no loss, no growing backlog, and
` + capacity.DefaultThreshold + ` unless a threshold sets another latency limit.
The search overloads the broker on purpose. Repeat --target to see several side by side.

Exit codes: 0 a load passed, 1 none did, 2 bad usage or could not start, 3 no answer could be
trusted, 130 interrupted.`,
		Example: `  # How many live matches, at real speed?
  tickstorm capacity --target mqtt://127.0.0.1:1883 --speed 1 --fixtures 1000

  # How many messages a second, with p99 under 10 ms?
  tickstorm capacity --vary rate --threshold 'endToEnd.p99<10ms'

  # How many fans can follow one match?
  tickstorm capacity cup-final --vary group:fans --duration 10s`,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := workload.scenario(args)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("duration") {
				options.Trial = s.Duration
			}
			configs, err := connection.configs(s)
			if err != nil {
				return err
			}
			runOnce := bench.Run
			if workers.given() {
				built, err := workers.build(&connection)
				if err != nil {
					return err
				}
				runOnce = built.Run
			}
			return measureAll(cmd, jobsFor(configs, ""), &output, func(config bench.Config, progress *display) (*results.Result, error) {
				progress.brief = true
				options.Progress = func(trial results.Trial) { progress.say("%s", describeTrial(options.Vary, trial)) }
				return capacity.Search(cmd.Context(), s, capacity.Trials(runOnce, config), options)
			})
		},
	}
	cmd.Flags().StringVar(&options.Vary, "vary", "fixtures", "the `LOAD` to vary: fixtures, rate or group:NAME")
	cmd.Flags().IntVar(&options.Max, "max", 0, "try no load above `N` (default 50000 fixtures or subscribers, or 100000000 msg/s)")
	workload.register(cmd)
	cmd.Flags().Lookup("duration").Usage = "measure each trial for `D` (default 3s with --vary rate, else the scenario's, up to 1m)"
	connection.register(cmd)
	workers.register(cmd)
	output.register(cmd)
	return cmd
}

func describeTrial(vary string, trial results.Trial) string {
	line := fmt.Sprintf("%s %s for %v: %s", vary, report.Number(trial.Load), time.Duration(trial.WindowNs).Round(100*time.Millisecond), trial.Verdict)
	switch {
	case len(trial.Reasons) > 0:
		return line + ". " + trial.Reasons[0]
	case trial.P99Ns != nil:
		line += ", p99 " + report.Duration(*trial.P99Ns)
	}
	return line + " at " + report.Number(trial.Rate.Achieved) + " msg/s"
}
