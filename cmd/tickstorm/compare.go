package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/results/compare"
)

func newCompareCommand() *cobra.Command {
	var judging judgingFlags
	cmd := &cobra.Command{
		Use:   "compare BASE NEW",
		Short: "Judge two sets of results, or two outputs of go test -bench",
		Long: `Judge NEW against BASE. Each is a result, the output of go test -bench (with or without -json), or a
folder of them. One run is one sample; a copy or an invalid run is none. Runs of different targets
or workloads are judged apart.

A change fails only if it is larger than the tolerance and more than noise. A run that fails where
the base passed, any rise in loss, and a rise of over 1% in allocations also fail.

Exit codes: 0 no regression, 1 a regression, 2 the two cannot be compared, 3 the samples are too few
or too noisy to decide.`,
		Example: `  # Five runs or more on each side
  tickstorm compare results/before results/after

  tickstorm compare old.txt new.txt --tolerance 5% --format markdown`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return fmt.Errorf("compare takes BASE and NEW, and got %d arguments; put each side's files in a folder", len(args))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := judging.options(args...)
			if err != nil {
				return err
			}
			base, baseErr := compare.Load(args[0])
			next, nextErr := compare.Load(args[1])
			if err := cmp.Or(baseErr, nextErr); err != nil {
				return err
			}
			for _, warning := range slices.Concat(base.Warnings, next.Warnings) {
				warnOfBadLine(cmd, warning)
			}
			comparison, err := compare.Compare(base, next, options)
			if err != nil {
				return err
			}
			return judging.finish(cmd, comparison)
		},
	}
	judging.register(cmd)
	return cmd
}

func warnOfBadLine(cmd *cobra.Command, warning string) {
	fmt.Fprintln(cmd.ErrOrStderr(), "tickstorm: warning:", warning)
}

// judgingFlags are what compare and gate have in common.
type judgingFlags struct {
	tolerance, format, summary string
	metrics                    []string
	allowMissing, json         bool
}

func (j *judgingFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&j.tolerance, "tolerance", fmt.Sprintf("%v%%", compare.DefaultTolerance*100), "pass changes up to this `PERCENT`")
	flags.StringSliceVar(&j.metrics, "metric", nil, "judge these `NAMES`, loss and failed runs, in place of "+strings.Join(compare.DefaultMetrics, ", "))
	flags.BoolVar(&j.allowMissing, "allow-missing", false, "pass over what only the base measured")
	flags.StringVar(&j.format, "format", "text", "print in this `FORMAT`: "+strings.Join(compare.Formats, ", "))
	flags.BoolVar(&j.json, "json", false, "the same as --format json")
	flags.StringVar(&j.summary, "summary", "", "also add the comparison to `FILE` in Markdown, as CI job summaries take it")
	cmd.MarkFlagsMutuallyExclusive("json", "format")
}

// checkSummary refuses a file that added Markdown would spoil: an input, or any result.
func (j *judgingFlags) checkSummary(inputs []string) error {
	if info, err := os.Stat(j.summary); err == nil && info.Mode().IsRegular() {
		_, notResult := results.Load(j.summary)
		if notResult == nil || slices.ContainsFunc(inputs, func(input string) bool { return isSameFile(input, j.summary) }) {
			return fmt.Errorf("--summary: %s holds measurements, which a summary would spoil; name another file", j.summary)
		}
	}
	return nil
}

func (j *judgingFlags) options(inputs ...string) (compare.Options, error) {
	if err := j.checkSummary(inputs); err != nil {
		return compare.Options{}, err
	}
	if j.format = strings.ToLower(j.format); j.json {
		j.format = "json"
	}
	number, isPercent := strings.CutSuffix(strings.TrimSpace(j.tolerance), "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	// A bare 0.1 might mean a tenth, or a tenth of a percent.
	if err != nil || !isPercent && percent > 0 && percent <= 1 {
		return compare.Options{}, fmt.Errorf("--tolerance: write %q as a percentage, such as 10%%", j.tolerance)
	}
	return compare.Options{Tolerance: percent / 100, Metrics: j.metrics, AllowMissing: j.allowMissing}, compare.CheckFormat(j.format)
}

func (j *judgingFlags) finish(cmd *cobra.Command, comparison *compare.Comparison) error {
	surviveClosedPipes()
	err := unlessPipeClosed(comparison.Write(cmd.OutOrStdout(), j.format))
	if j.summary != "" {
		file, fileErr := os.OpenFile(j.summary, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
		if fileErr == nil {
			fileErr = cmp.Or(comparison.Write(file, "markdown"), file.Close())
		}
		err = errors.Join(err, fileErr)
	}
	return cmp.Or(err, exitFor(comparison.Verdict))
}
