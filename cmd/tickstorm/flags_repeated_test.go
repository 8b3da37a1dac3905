package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestNoFlagDropsAnEarlierValue(t *testing.T) {
	for _, cmd := range commands() {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			name := "--" + flag.Name
			err := checkRepeatedFlags([]string{cmd.Name(), name + "=1", name + "=0"})
			if _, isList := flag.Value.(pflag.SliceValue); isList != (err == nil) {
				t.Errorf("%s %s twice: %v", cmd.Name(), name, err)
			}
		})
	}
}

func TestRepeatedFlagsAreRefusedWithoutTheirValues(t *testing.T) {
	for args, want := range map[string]struct {
		code int
		text string
	}{
		"run --dry-run --subscribe-to embedded:s3cret --subscribe-to=embedded:other": {2, "--subscribe-to takes one value"},
		"gen --replay first --replay second":                                         {2, "--replay takes one value"},
		"run --dry-run --password s3cret-1 --password s3cret-2":                      {2, "--password takes one value"},
		"run --dry-run --rate 70 --dry-run --rate=70":                                {0, "70 msg/s"},
	} {
		output, err := exec.CommandContext(t.Context(), "tickstorm", strings.Fields(args)...).CombinedOutput()
		if text := string(output); exitCodeOf(err) != want.code || !strings.Contains(text, want.text) || strings.Contains(text, "s3cret") {
			t.Errorf("%s: %v: %s", args, err, text)
		}
	}
}
