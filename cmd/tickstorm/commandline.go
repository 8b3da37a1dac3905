package main

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tickstorm/tickstorm/bench/transport"
)

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// maskArguments hides the secrets of any URL among the arguments that a message quotes, as it may
// when one is given in the wrong place.
func maskArguments(message string, args []string) string {
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		if strings.Contains(arg, "://") {
			message = strings.NewReplacer(arg, transport.MaskURL(arg), strconv.Quote(arg), strconv.Quote(transport.MaskURL(arg))).Replace(message)
		}
	}
	return message
}

// commandLine spells the running command for a POSIX shell, with its secrets masked.
func commandLine(cmd *cobra.Command) string {
	words := []string{cmd.CommandPath()}
	for _, arg := range cmd.Flags().Args() {
		words = append(words, shellQuote(arg))
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			switch {
			case flag.Name == "password":
				value = transport.Mask
			case flag.Name == "target" || flag.Name == "subscribe-to" || strings.Contains(value, "://"):
				value = transport.MaskURL(value)
			}
			switch flag.NoOptDefVal {
			case "":
				words = append(words, "--"+flag.Name, shellQuote(value))
			case value:
				words = append(words, "--"+flag.Name)
			default:
				words = append(words, "--"+flag.Name+"="+shellQuote(value))
			}
		}
	})
	return strings.Join(words, " ")
}

func shellQuote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
