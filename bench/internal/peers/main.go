//go:build linux

// Command peers times tickstorm beside its baselines, one core to each side, and prints the table.
// Run it from the root of the repository, after "make build". It needs Linux and two idle cores.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/results/report"
)

// contest is one row of the table.
type contest struct {
	name, work, baseline, unit string
	target                     float64 // the ratio to reach, or to stay under if lowerIsBetter
	lowerIsBetter              bool
	round                      func(ctx context.Context) (outcome, error)
}

// outcome is tickstorm's figure and the baseline's, measured one after the other.
type outcome struct {
	ours, theirs float64
	note         string
	result       *results.Result // of tickstorm's run, if it was one
}

func (o outcome) ratio() float64 { return o.ours / o.theirs }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if len(os.Args) > 1 && baselines[os.Args[1]] != nil {
		stop()
		err = runBaseline(os.Args[1], os.Args[2:])
	} else {
		err = printTable(ctx)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(1)
	}
}

func printTable(ctx context.Context) error {
	only := flag.String("only", "", "run the rows whose name matches this `expression`")
	rounds := flag.Int("rounds", 3, "rounds for each row; the one with the median ratio is shown")
	keep := flag.String("keep", "", "save the results of the rounds shown in this `folder`")
	flag.Parse()
	wanted, err := regexp.Compile(*only)
	if err != nil || *rounds < 1 {
		return cmp.Or(err, errors.New("-rounds must be at least 1"))
	}
	if err := takeFarCore(); err != nil {
		return err
	}
	fmt.Print("| Row | Work | Baseline | tickstorm | Baseline's | Ratio | Range | Target |\n| --- | --- | --- | --- | --- | --- | --- | --- |\n")
	for _, c := range slices.Concat(publishContests(), []contest{receiveContest(), latencyContest()}, benchmarkContests()) {
		if !wanted.MatchString(c.name) {
			continue
		}
		outcomes, err := c.play(ctx, *rounds)
		if absent := (*exec.Error)(nil); errors.As(err, &absent) {
			fmt.Fprintf(os.Stderr, "%s is skipped: %s is not on PATH\n", c.name, absent.Name)
			continue
		} else if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		median := outcomes[len(outcomes)/2]
		fmt.Printf("| %s | %s | %s | %s %s | %s | %.2fx | %.2f to %.2f | %s |\n", c.name, c.work+median.note, c.baseline,
			report.Number(median.ours), c.unit, report.Number(median.theirs), median.ratio(), outcomes[0].ratio(), outcomes[len(outcomes)-1].ratio(), c.judge(median))
		if *keep != "" && median.result != nil {
			if _, err := median.result.Save(filepath.Join(*keep, c.name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// play returns the rounds' outcomes in order of their ratio.
func (c *contest) play(ctx context.Context, rounds int) (outcomes []outcome, err error) {
	for range rounds {
		o, err := c.round(ctx)
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, o)
	}
	slices.SortFunc(outcomes, func(a, b outcome) int { return cmp.Compare(a.ratio(), b.ratio()) })
	return outcomes, nil
}

func (c *contest) judge(o outcome) string {
	switch {
	case c.target == 0:
		return "none"
	case o.ratio() == c.target || (o.ratio() < c.target) == c.lowerIsBetter:
		return fmt.Sprintf("%gx, met", c.target)
	}
	return fmt.Sprintf("%gx, **missed**", c.target)
}
