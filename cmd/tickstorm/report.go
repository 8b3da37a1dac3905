package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/results/report"
)

func newReportCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "report RESULT...",
		Short: "Render a saved result",
		Long: `Render a saved result to standard output. RESULT is a result.json or its folder. Several
results are shown side by side.

The exit code is 0 whenever the report was written, whatever the run's verdict.`,
		Example: `  tickstorm report results/before

  tickstorm report results/before --format junit > junit.xml

  tickstorm report results/mqtt results/nats --format html > brokers.html`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("report takes a result.json, or the folder that a run saved it in")
			}
			format = strings.ToLower(format)
			if err := report.CheckFormat(format); err != nil {
				return err
			}
			runs := make([]*results.Result, len(paths))
			for i, path := range paths {
				var err error
				if runs[i], err = results.Load(path); err != nil {
					return err
				}
			}
			surviveClosedPipes()
			if len(runs) > 1 {
				return unlessPipeClosed(report.SideBySide(cmd.OutOrStdout(), format, paths, runs))
			}
			return unlessPipeClosed(report.Render(cmd.OutOrStdout(), format, runs[0]))
		},
	}
	cmd.Flags().StringVar(&format, "format", "text", "print in this `FORMAT`: "+strings.Join(report.Formats, ", "))
	return cmd
}
