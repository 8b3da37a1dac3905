package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tickstorm/tickstorm/results/compare"
)

func newGateCommand() *cobra.Command {
	var (
		judging    judgingFlags
		base, next string
		rounds     int
		timeout    time.Duration
	)
	cmd := &cobra.Command{
		Use:   "gate --base CMD --new CMD",
		Short: "Run two commands in interleaved rounds, then compare",
		Long: `Run both commands once a round, in random order, and compare what they print: results as JSON,
lines of go test -bench output, or both. Taking turns gives both builds the same share of a noisy
machine. While noise or invalid runs leave the verdict open, the gate takes up to three times the
rounds.

Exit codes: 0 no regression, 1 a regression or a failed command, 2 the two cannot be compared,
3 the rounds were too few or too noisy to decide.`,
		Example: `  tickstorm gate --base './old.test -test.run=NONE -test.bench=.' --new './new.test -test.run=NONE -test.bench=.'

  tickstorm gate --base 'tickstorm run --json --target mqtt://127.0.0.1:1883' \
                 --new  'tickstorm run --json --target mqtt://127.0.0.1:1884'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := judging.options()
			switch {
			case err != nil:
				return err
			case strings.TrimSpace(base) == "" || strings.TrimSpace(next) == "":
				return errors.New("gate needs a command after each of --base and --new")
			case timeout <= 0:
				return errors.New("--timeout must be more than 0")
			}
			surviveClosedPipes()
			comparison, err := compare.Gate{
				Base: compare.Shell(base, timeout), New: compare.Shell(next, timeout), Rounds: rounds, Options: options,
				Progress: func(round int) { fmt.Fprintln(cmd.ErrOrStderr(), describeRound(round, rounds)) },
				Warn:     func(warning string) { warnOfBadLine(cmd, warning) },
			}.Run(cmd.Context())
			if errors.Is(err, compare.ErrCommandFailed) {
				fmt.Fprintln(cmd.ErrOrStderr(), "tickstorm:", err)
				return exitFail
			}
			if err != nil {
				return err
			}
			return judging.finish(cmd, comparison)
		},
	}
	cmd.Flags().StringVar(&base, "base", "", "the shell `CMD` that measures the build to compare with")
	cmd.Flags().StringVar(&next, "new", "", "the shell `CMD` that measures the build to judge")
	cmd.Flags().IntVar(&rounds, "rounds", compare.DefaultRounds, "run each command `N` times, or more to settle what is noisy")
	cmd.Flags().DurationVar(&timeout, "timeout", 30*time.Minute, "fail a command that runs for longer than `D`")
	judging.register(cmd)
	return cmd
}

func describeRound(round, planned int) string {
	if round <= planned {
		return fmt.Sprintf("round %d of %d", round, planned)
	}
	return fmt.Sprintf("round %d of at most %d, to settle the verdict", round, compare.MaxBatches*planned)
}
