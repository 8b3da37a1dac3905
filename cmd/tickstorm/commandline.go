package main

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const mask = "xxxxx"

var (
	// urlLogin reaches to the last @, since a password that was not percent-encoded may hold anything.
	urlLogin     = regexp.MustCompile(`(?s)^(.*?://)?([^:]*:)?.*@`)
	secretOption = regexp.MustCompile(`(?i)([?&][^=&]*(?:pass|secret|token|key|sig|auth|credential|query\.|send)[^=&]*=)[^&]*`)
	plainWord    = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
)

// maskURL hides the password, lone token and secret options of a URL, even a malformed one.
func maskURL(url string) string {
	return secretOption.ReplaceAllString(urlLogin.ReplaceAllString(url, "${1}${2}"+mask+"@"), "${1}"+mask)
}

// maskArguments hides the secrets of any URL among the arguments that a message quotes, as it may
// when one is given in the wrong place.
func maskArguments(message string, args []string) string {
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		if strings.Contains(arg, "://") {
			message = strings.NewReplacer(arg, maskURL(arg), strconv.Quote(arg), strconv.Quote(maskURL(arg))).Replace(message)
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
				value = mask
			case flag.Name == "target" || flag.Name == "subscribe-to" || strings.Contains(value, "://"):
				value = maskURL(value)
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
