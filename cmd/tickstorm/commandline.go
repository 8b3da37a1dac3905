package main

import (
	"cmp"
	"os"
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
			case flag.Name == "username":
				value = shownUsername(cmd.Flags(), value)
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

// shownUsername masks --username if it is a token at any of the command's URLs, since every result
// of a series holds the whole command.
func shownUsername(flags *pflag.FlagSet, user string) string {
	given := func(name string) string { return flags.Lookup(name).Value.String() }
	// Only whether there is a password matters, so its file's name will do.
	login := transport.Login{User: user, Password: cmp.Or(given("password"), given("password-file"), os.Getenv(passwordVariable))}
	targets, _ := flags.GetStringArray("target") // every command that saves a result has it
	for _, url := range append(targets, given("subscribe-to")) {
		if shown := transport.MaskUser(url, login); shown != user {
			return shown
		}
	}
	return user
}

func shellQuote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
