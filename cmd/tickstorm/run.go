package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
)

// runFlags are the flags of the run command.
type runFlags struct {
	workload   workloadFlags
	connection connectionFlags
	replay     replayFlags
	output     outputFlags
	sweeps     []string
	dryRun     bool
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [SCENARIO]",
		Short: "Load a broker and measure",
		Long: `Drive a scenario through a broker, apply every message to a consumer's book, and judge the run.
SCENARIO is a built-in name or a YAML file (default: ` + scenarios.DefaultName + `). A flag wins over the scenario.
Repeat --target, or give --sweep, to run several in turn and see them side by side.

Exit codes: 0 pass, 1 fail, 2 bad usage or could not start, 3 invalid, 130 interrupted.`,
		Example: `  tickstorm run

  # Your own broker, at a set rate, with a latency limit
  tickstorm run --target mqtt://127.0.0.1:1883 --rate 5000 --qos 1 --threshold 'endToEnd.p99<20ms'

  # What does conflation save, and how stale does it make prices?
  tickstorm run --speed 5 --sweep conflate=0,50ms,250ms

  # One storm on two brokers
  tickstorm run goal-storm --target embedded:mqtt --target embedded:nats

  # A recording, a hundred times over and ten times as fast
  tickstorm run --replay saturday.jsonl.gz --fixtures 100 --speed 10

  # The generator's own ceiling
  tickstorm run firehose --rate max --subscribers 0 --target embedded:discard`,
		RunE: func(cmd *cobra.Command, args []string) error {
			defer f.replay.close(cmd)
			jobs, err := f.jobs(cmd, args)
			if err != nil {
				return err
			}
			if f.dryRun {
				return showPlans(cmd.Context(), cmd.OutOrStdout(), jobs, f.output.json)
			}
			return measureAll(cmd, jobs, &f.output, func(config bench.Config, _ *display) (*results.Result, error) {
				return bench.Run(cmd.Context(), config)
			})
		},
	}
	f.workload.register(cmd)
	f.replay.register(cmd)
	f.connection.register(cmd)
	f.output.register(cmd)
	cmd.Flags().StringArrayVar(&f.sweeps, "sweep", nil, "run each value of a workload flag or of group:NAME in turn, given as `KEY=A,B,C`")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "print the hosts, users, topics and peak rate without connecting")
	return cmd
}

// jobs makes a job for each value of the sweep on each target.
func (f *runFlags) jobs(cmd *cobra.Command, args []string) ([]job, error) {
	base, err := f.replay.baseScenario(cmd, args)
	if err != nil {
		return nil, err
	}
	variants, err := f.variants()
	if err != nil {
		return nil, err
	}
	var jobs []job
	for _, variant := range variants {
		s, err := f.workload.override(base, variant...)
		if err != nil {
			return nil, err
		}
		if f.connection.shared.Replay, err = f.replay.open(cmd, s); err != nil {
			return nil, err
		}
		configs, err := f.connection.configs(s)
		if err != nil {
			return nil, err
		}
		var label string
		if len(variant) > 0 {
			label = variant[0].key + "=" + variant[0].value
		}
		jobs = append(jobs, jobsFor(configs, label)...)
	}
	return jobs, nil
}

// variants lists the extra settings of each run. Without a sweep there is one run, with none.
func (f *runFlags) variants() ([][]setting, error) {
	if len(f.sweeps) == 0 {
		return [][]setting{nil}, nil
	}
	var keys []string
	for _, workloadKey := range workloadKeys {
		keys = append(keys, workloadKey.name)
	}
	sweep, err := scenarios.ParseSweep(f.sweeps[0], keys)
	switch given := f.workload.flags.Changed; {
	case len(f.sweeps) > 1:
		return nil, fmt.Errorf("--sweep varies one key, and was given %d times", len(f.sweeps))
	case err != nil:
		return nil, err
	case given(sweep.Key):
		return nil, fmt.Errorf("--%s is swept, so it cannot also be set", sweep.Key)
	case sweep.Key == "rate" && given("speed"), sweep.Key == "speed" && given("rate"):
		return nil, errTwoPaces
	}
	var variants [][]setting
	for _, value := range sweep.Values {
		variants = append(variants, []setting{{sweep.Key, value}})
	}
	return variants, nil
}
