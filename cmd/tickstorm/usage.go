package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tickstorm/tickstorm/results/spelling"
)

const (
	sectionAnnotation = "section"
	helpColumns       = 100
)

// addSection adds flags that help lists under a title of their own. Given names, it adds only those.
func addSection(cmd *cobra.Command, title string, define func(*pflag.FlagSet), only ...string) {
	flags := unsortedFlags()
	define(flags)
	cmd.Flags().SortFlags = false
	flags.VisitAll(func(flag *pflag.Flag) {
		if len(only) == 0 || slices.Contains(only, flag.Name) {
			flag.Annotations = map[string][]string{sectionAnnotation: {title}}
			cmd.Flags().AddFlag(flag)
		}
	})
}

func unsortedFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	return flags
}

func writeUsage(cmd *cobra.Command) error {
	var text strings.Builder
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "Usage:\n  %s COMMAND [flags]\n\nCommands:\n", cmd.CommandPath())
	} else {
		fmt.Fprintf(&text, "Usage:\n  %s\n", cmd.UseLine())
	}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			fmt.Fprintf(&text, "  %-*s %s\n", sub.NamePadding(), sub.Name(), sub.Short)
		}
	}
	if cmd.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", cmd.Example)
	}
	titles, sections := []string{}, map[string]*pflag.FlagSet{}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		title := strings.Join(append(slices.Clone(flag.Annotations[sectionAnnotation]), "Flags"), " ")
		if sections[title] == nil {
			titles, sections[title] = append(titles, title), unsortedFlags()
		}
		sections[title].AddFlag(flag)
	})
	for _, title := range titles {
		fmt.Fprintf(&text, "\n%s:\n%s", title, sections[title].FlagUsagesWrapped(helpColumns))
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), text.String())
	return err
}

// explainFlagError names the nearest flag to an unknown one, and never repeats its value, which
// may be a password.
func explainFlagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				names = append(names, flag.Name)
			}
		})
		dashes, name := "--", unknown.GetSpecifiedName()
		if letters := unknown.GetSpecifiedShortnames(); letters != "" {
			// Other tools take -psecret, so the letters are shown only when they spell a flag.
			dashes = "-"
			if word, _, _ := strings.Cut(letters, "="); slices.Contains(names, word) {
				name = word
			}
		}
		err = fmt.Errorf("unknown flag %s%s; the nearest is --%s", dashes, name, spelling.Nearest(name, names))
	}
	if malformed, ok := errors.AsType[*pflag.InvalidSyntaxError](err); ok {
		name, _, _ := strings.Cut(malformed.GetSpecifiedFlag(), "=")
		err = fmt.Errorf("bad flag syntax: %s", name)
	}
	return fmt.Errorf("%w\nSee \"%s --help\"", err, cmd.CommandPath())
}
