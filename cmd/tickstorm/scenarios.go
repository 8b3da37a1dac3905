package main

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/tickstorm/tickstorm/scenarios"
)

func newScenariosCommand() *cobra.Command {
	var schema bool
	cmd := &cobra.Command{
		Use:   "scenarios [NAME]",
		Short: "List the built-in scenarios, or print one to copy",
		Example: `  tickstorm scenarios

  # Start your own from a built-in one
  tickstorm scenarios goal-storm > mine.yaml

  # Completion and checks in an editor
  tickstorm scenarios --schema > scenario.schema.json`,
		Args:              atMostOneScenario,
		ValidArgsFunction: cobra.FixedCompletions(scenarios.Names(), cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var text []byte
			switch {
			case schema && len(args) > 0:
				return errors.New("--schema describes every scenario, so it takes no name")
			case schema:
				text, err = scenarios.Schema()
				text = append(text, '\n')
			case len(args) > 0:
				text, err = scenarios.Source(args[0])
			default:
				return listScenarios(cmd.OutOrStdout())
			}
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&schema, "schema", false, "print the JSON Schema of a scenario file")
	return cmd
}

func listScenarios(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, name := range scenarios.Names() {
		s, err := scenarios.Builtin(name)
		if err != nil {
			return err
		}
		if name == scenarios.DefaultName {
			s.Description += " (default)"
		}
		fmt.Fprintf(table, "%s\t%v\t%s\n", name, s.End(), s.Description)
	}
	return table.Flush()
}
