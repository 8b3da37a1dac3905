package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/bench/fleet"
	"github.com/tickstorm/tickstorm/results"
)

// fleetFlags say where a fleet's workers run.
type fleetFlags struct {
	fleet   fleet.Fleet
	cluster fleet.Kubernetes
	local   bool
}

func (f *fleetFlags) register(cmd *cobra.Command) {
	addSection(cmd, "Fleet", func(flags *pflag.FlagSet) {
		flags.IntVar(&f.fleet.Workers, "workers", 0, "deal the publishers and subscribers out to `N` workers")
		flags.BoolVar(&f.local, "local", false, "run the workers as processes on this machine")
		flags.StringVar(&f.cluster.Image, "image", "", "run the workers on Kubernetes, from an `IMAGE` with this release of tickstorm")
		flags.StringVar(&f.cluster.Context, "context", "", "kubectl's context, by `NAME` (default: the current one)")
		flags.StringVar(&f.cluster.Namespace, "namespace", "", "the namespace, by `NAME` (default: the context's)")
		flags.StringVar(&f.cluster.CPU, "cpu", "", "request this `QUANTITY` of CPU for each pod (default 1)")
		flags.StringVar(&f.cluster.Memory, "memory", "", "request this `QUANTITY` of memory for each pod (default 512Mi)")
		flags.DurationVar(&f.fleet.StartTimeout, "start-timeout", 0, "give the workers `D` to arrive (default 5m, or 30s with --local)")
	})
}

func (f *fleetFlags) given() bool {
	return f.local || f.cluster != fleet.Kubernetes{} || f.fleet.Workers != 0
}

func (f *fleetFlags) build(connection *connectionFlags) (built fleet.Fleet, err error) {
	built = f.fleet
	switch {
	case built.Workers == 0:
		return built, errors.New("a fleet needs --workers N")
	case f.local && f.cluster != fleet.Kubernetes{}:
		return built, errors.New("--local runs no pods, so it takes no --image, --context, --namespace, --cpu or --memory")
	case f.local:
		self, err := os.Executable()
		if err != nil {
			return built, err
		}
		built.Command = []string{self, "fleet", "worker"}
	case f.cluster.Image == "":
		return built, errors.New("a fleet needs --image IMAGE for Kubernetes, or --local for this machine")
	default:
		built.Kubernetes = &f.cluster
	}
	built.TLS, err = connection.tlsFiles()
	return built, err
}

func newFleetCommand() *cobra.Command {
	var (
		workers    fleetFlags
		workload   workloadFlags
		connection connectionFlags
		output     outputFlags
		dryRun     bool
	)
	cmd := &cobra.Command{
		Use:   "fleet [SCENARIO]",
		Short: "Run one scenario across Kubernetes pods",
		Long: `Run a scenario from several workers, through your kubectl or on this machine, and bring back one
result. Publishers and subscribers are dealt out in turn, so give it at least as many of each as
there are workers. The feed is the same for any number of workers.

Exit codes: 0 pass, 1 fail, 2 bad usage or could not start, 3 invalid, 130 interrupted.`,
		Example: `  # Four processes on this machine
  tickstorm fleet --local --workers 4 --publishers 4

  # Twenty pods against a broker in the cluster
  tickstorm fleet saturday-3pm --workers 20 --publishers 20 --image registry.example.com/tickstorm:1 --target mqtt://broker:1883

  # The manifests alone
  tickstorm fleet --workers 4 --publishers 4 --image registry.example.com/tickstorm:1 --target mqtt://broker:1883 --dry-run`,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := workload.scenario(args)
			if err != nil {
				return err
			}
			config, err := connection.config(s)
			if err != nil {
				return err
			}
			built, err := workers.build(&connection)
			if err != nil {
				return err
			}
			if dryRun {
				manifests, err := built.Manifests(config)
				if err == nil {
					_, err = cmd.OutOrStdout().Write(manifests)
				}
				return err
			}
			if s.Publishers < built.Workers {
				fmt.Fprintf(cmd.ErrOrStderr(), "Only %d of the %d workers will publish; --publishers %[2]d uses them all.\n", s.Publishers, built.Workers)
			}
			return measureAll(cmd, jobsFor([]bench.Config{config}, ""), &output, func(config bench.Config, _ *display) (*results.Result, error) {
				return built.Run(cmd.Context(), config)
			})
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the manifests, without the Secret, and create nothing")
	workers.register(cmd)
	workload.register(cmd)
	connection.register(cmd, "target", "subscribe-to", "client", "codec", "publisher-id", "topic-prefix", "headers",
		"username", "password", "password-file", "client-id", "logins", "ca-file", "cert-file", "key-file", "insecure")
	output.register(cmd)
	cmd.AddCommand(&cobra.Command{Use: "worker", Hidden: true, Args: cobra.NoArgs, RunE: runWorker})
	return cmd
}

func runWorker(cmd *cobra.Command, _ []string) error {
	surviveClosedPipes()
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	if os.Getenv(fleet.LifelineVariable) != "" {
		go func() {
			_, _ = io.Copy(io.Discard, cmd.InOrStdin()) // however it ends, the parent has let go
			cancel()
		}()
	}
	result, err := fleet.Work(ctx, os.Getenv, cmd.OutOrStdout())
	if err != nil || result == nil {
		return err
	}
	return exitFor(result.Verdict)
}
