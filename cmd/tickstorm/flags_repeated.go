package main

import (
	"fmt"

	"github.com/spf13/pflag"
)

// checkRepeatedFlags refuses a second value for a flag that holds one, where pflag would keep the
// last. The error quotes neither, since they may be secrets.
func checkRepeatedFlags(args []string) (refusal error) {
	cmd, rest, _ := newRoot().Find(args) // running the command reports every other mistake
	cmd.InitDefaultHelpFlag()
	given := map[string]string{}
	_ = cmd.Flags().ParseAll(rest, func(flag *pflag.Flag, value string) error {
		_, isList := flag.Value.(pflag.SliceValue)
		if earlier, repeated := given[flag.Name]; repeated && !isList && earlier != value {
			refusal = fmt.Errorf("--%s takes one value, and was given more than once\nSee \"%s --help\"", flag.Name, cmd.CommandPath())
		}
		given[flag.Name] = value
		return refusal
	})
	return refusal
}
