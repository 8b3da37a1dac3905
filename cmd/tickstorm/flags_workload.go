package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tickstorm/tickstorm/scenarios"
)

// workloadKeys are the scenario keys that have a flag, in the order that they are applied.
var workloadKeys = []struct{ name, usage string }{
	{"rate", "exactly `N` messages a second in total, evenly spaced; max is unpaced"},
	{"speed", "let the matches set the pace, at `X` match seconds per second"},
	{"fixtures", "`N` live matches"},
	{"sports", "a `LIST` of soccer, tennis, basketball, cricket and horse-racing, with commas"},
	{"sources", "`N` bookmakers pricing each match"},
	{"conflate", "fold a fixture's ticks within `D` of match time; 0 is off"},
	{"duration", "measure for `D`, such as 30s; stages and scripted events stretch to fit"},
	{"warmup", "send for `D` before measuring"},
	{"publishers", "`N` publishers, each with its own connection and fixtures"},
	{"subscribers", "`N` whole-feed subscribers in place of the scenario's; 0 only publishes"},
	{"recover", "subscribers refetch what they miss, and the run waits for a broker that restarts"},
	{"qos", "delivery `LEVEL`: 0 at most once, 1 at least once, 2 exactly once"},
	{"heartbeat", "`D` between a publisher's heartbeats"},
	{"seed", "one seed `N` gives the same messages"},
}

var errTwoPaces = errors.New("--rate and --speed both set the pace; give one")

// setting is one override of a scenario's key.
type setting struct{ key, value string }

// workloadFlags are the flags that override a scenario.
type workloadFlags struct {
	flags      *pflag.FlagSet
	thresholds []string
}

// register adds the flags, or only the named ones, to a command that takes an optional SCENARIO.
func (w *workloadFlags) register(cmd *cobra.Command, only ...string) {
	w.flags = cmd.Flags()
	cmd.Args = atMostOneScenario
	cmd.ValidArgsFunction = cobra.FixedCompletions(scenarios.Names(), cobra.ShellCompDirectiveDefault)
	addSection(cmd, "Workload", func(flags *pflag.FlagSet) {
		for _, key := range workloadKeys {
			if key.name == "recover" {
				flags.Bool(key.name, false, key.usage)
			} else {
				flags.String(key.name, "", key.usage)
			}
		}
		flags.StringArrayVar(&w.thresholds, "threshold", nil, "an `EXPR` that a pass needs, such as 'endToEnd.p99<5ms' or 'lost<=10'; repeatable")
	}, only...)
}

func atMostOneScenario(cmd *cobra.Command, args []string) error {
	if len(args) > 1 {
		return fmt.Errorf("%s takes one scenario, and got %d arguments; write a list with commas and no spaces", cmd.Name(), len(args))
	}
	return nil
}

// scenario loads the scenario that the arguments name, and overrides it.
func (w *workloadFlags) scenario(args []string) (*scenarios.Scenario, error) {
	base, err := loadScenario(args)
	if err != nil {
		return nil, err
	}
	return w.override(base)
}

func loadScenario(args []string) (*scenarios.Scenario, error) {
	switch {
	case len(args) == 0:
		return scenarios.Default(), nil
	case strings.Contains(args[0], "://"):
		return nil, errors.New("the argument is a scenario's name or file; a broker's URL goes after --target")
	}
	return scenarios.Load(args[0])
}

// override returns a resolved copy of a scenario with the flags applied, then any more settings.
func (w *workloadFlags) override(base *scenarios.Scenario, more ...setting) (*scenarios.Scenario, error) {
	if w.flags.Changed("rate") && w.flags.Changed("speed") {
		return nil, errTwoPaces
	}
	var settings []setting
	for _, key := range workloadKeys {
		if w.flags.Changed(key.name) {
			settings = append(settings, setting{key.name, w.flags.Lookup(key.name).Value.String()})
		}
	}
	settings = append(settings, more...)
	for _, expression := range w.thresholds {
		settings = append(settings, setting{"threshold", expression})
	}
	s := base.Clone()
	for _, setting := range settings {
		if err := s.Set(setting.key, setting.value); err != nil {
			return nil, fmt.Errorf("--%s: %s", setting.key, strings.TrimPrefix(err.Error(), setting.key+" "))
		}
	}
	if err := s.Resolve(); err != nil {
		return nil, fmt.Errorf("%s with these flags: %w", s.Name, err)
	}
	return s, nil
}
