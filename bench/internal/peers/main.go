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

	"github.com/tickstorm/tickstorm/results/report"
)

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
	var failures []error
	for _, c := range contests() {
		if !wanted.MatchString(c.name) || ctx.Err() != nil {
			continue
		}
		if _, err := exec.LookPath(c.program); c.program != "" && err != nil {
			fmt.Fprintf(os.Stderr, "%s is skipped: %s is not on PATH\n", c.name, c.program)
		} else if err := printRow(ctx, c, cmp.Or(c.rounds, *rounds), *keep); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", c.name, err))
		}
	}
	return cmp.Or(ctx.Err(), errors.Join(failures...))
}

func contests() []contest {
	return slices.Concat(natsContests(), []contest{relayContest(), crowdContest()}, capacityContests(),
		publishContests(), burdenContests(), []contest{receiveContest(), latencyContest()}, benchmarkContests())
}

func printRow(ctx context.Context, c contest, rounds int, keepFolder string) error {
	outcomes, err := c.play(ctx, rounds)
	if err != nil {
		fmt.Printf("| %s | %s | %s | | | | | **not measured** |\n", c.name, c.work, c.baseline)
		return err
	}
	median, comparison := outcomes[len(outcomes)/2], "| |"
	if median.theirs > 0 {
		comparison = fmt.Sprintf("%s | %.2fx | %.2f to %.2f", report.Number(median.theirs), median.ratio(), outcomes[0].ratio(), outcomes[len(outcomes)-1].ratio())
	}
	fmt.Printf("| %s | %s | %s | %s %s | %s | %s |\n", c.name, c.work+median.note, c.baseline, report.Number(median.ours), c.unit, comparison, c.judge(median))
	if keepFolder != "" && median.result != nil {
		_, err = median.result.Save(filepath.Join(keepFolder, c.name))
	}
	return err
}
