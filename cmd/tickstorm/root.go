package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	_ "github.com/tickstorm/tickstorm/bench/transport/all" // the command speaks every protocol
	"github.com/tickstorm/tickstorm/results"
)

// commands lists the commands in the order that help shows them. Each reads and writes through its
// cobra.Command, and stops when cmd.Context() is cancelled.
func commands() []*cobra.Command {
	return []*cobra.Command{
		newRunCommand(),
		newGenCommand(),
		newScenariosCommand(),
		newBrokerCommand(),
		newCapacityCommand(),
		newCompareCommand(),
		newGateCommand(),
		newWatchCommand(),
		newReportCommand(),
		newFleetCommand(),
		newAsyncAPICommand(),
	}
}

// exitCode is an error for an outcome that the command has already reported. Any other error is
// printed, and exits with exitUsage.
type exitCode int

const (
	exitFail        exitCode = 1
	exitUsage       exitCode = 2 // or could not start
	exitInvalid     exitCode = 3
	exitInterrupted exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// exitFor is what a command returns for a verdict.
func exitFor(verdict results.Verdict) error {
	switch verdict {
	case results.Pass:
		return nil
	case results.Fail:
		return exitFail
	}
	return exitInvalid
}

// execute runs a command line and returns its exit code.
func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := checkRepeatedFlags(args)
	if err == nil {
		err = root.ExecuteContext(ctx)
	}
	if err == nil {
		return 0
	}
	code, reported := errors.AsType[exitCode](err)
	if !reported {
		code = exitUsage
		if !errors.Is(err, context.Canceled) {
			fmt.Fprintln(stderr, "tickstorm:", maskArguments(err.Error(), args))
		}
	}
	if ctx.Err() != nil {
		code = exitInterrupted
	}
	return int(code)
}

func newRoot() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "tickstorm",
		Short: "Load generator and benchmark suite for live odds feeds",
		Long: `tickstorm simulates live matches, drives their odds through a broker as OpenBook messages,
and measures how late each price is and whether the consumer's book is right.

Exit codes: 0 pass, 1 fail, 2 bad usage or could not start, 3 invalid, 130 interrupted.`,
		Example: `  # Ten seconds of five sports through an embedded broker
  tickstorm run

  # The same through your own broker, with a latency limit
  tickstorm run --target mqtt://127.0.0.1:1883 --threshold 'endToEnd.p99<50ms'`,
		Version:       results.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(explainFlagError)
	root.SetUsageFunc(writeUsage)
	root.AddCommand(commands()...)
	return root
}
