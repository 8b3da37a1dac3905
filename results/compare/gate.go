package compare

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tickstorm/tickstorm/results"
)

// DefaultRounds is enough for the paired test to shrug off a few disturbed rounds.
const DefaultRounds = 20

// MaxBatches is how many times over a gate takes its rounds while the verdict is unsettled. It
// judges only between batches, since every look is another chance of a false alarm.
const MaxBatches = 3

// maxRounds bounds a batch.
const maxRounds = 10_000

// ErrCommandFailed is wrapped by the error of a gate whose command failed.
var ErrCommandFailed = errors.New("failed")

// A Command measures once, and returns what it printed: results, benchmark lines or both.
type Command func(ctx context.Context) ([]byte, error)

// Gate measures two builds side by side.
type Gate struct {
	Base, New Command
	Rounds    int
	Options
	// Progress, when set, is called before each round, counted from 1.
	Progress func(round int)
	// Warn, when set, is told of the first few lines on each side that could not be read.
	Warn func(warning string)
}

// Run runs both commands once a round, in a random order each time so that neither always finds
// the machine warm, and compares what they printed. Each round gives each side one sample.
// While noise or invalid runs leave the verdict open, it takes up to MaxBatches times the rounds.
func (g Gate) Run(ctx context.Context) (*Comparison, error) {
	if g.Rounds < 1 || g.Rounds > maxRounds {
		return nil, fmt.Errorf("the rounds must be from 1 to %d, not %d", maxRounds, g.Rounds)
	}
	if err := g.check(); err != nil {
		return nil, err
	}
	var base, next Samples
	for round := 1; ; round++ {
		if err := g.takeRound(ctx, round, [2]*Samples{&base, &next}); err != nil {
			return nil, err
		}
		// Different workloads or a misspelt metric need not wait for the last round.
		if round == 1 {
			if err := checkSides(match(&base, &next), &base, g.Options); err != nil {
				return nil, err
			}
		}
		if round%g.Rounds != 0 {
			continue
		}
		c, err := Compare(&base, &next, g.Options)
		if err != nil {
			return nil, err
		}
		shortOfRuns := c.SamplesNeeded > 0 && base.invalidRuns+next.invalidRuns > 0
		noisy := slices.ContainsFunc(c.Rows, func(row *Row) bool { return row.looksWorse })
		if c.Verdict == results.Invalid && (noisy || shortOfRuns) && round < MaxBatches*g.Rounds {
			continue
		}
		if round > g.Rounds {
			c.Notes = append(c.Notes, fmt.Sprintf("The gate took %d rounds, since %d did not settle the verdict.", round, g.Rounds))
		}
		return c, nil
	}
}

func (g Gate) takeRound(ctx context.Context, round int, sides [2]*Samples) error {
	if g.Progress != nil {
		g.Progress(round)
	}
	for _, side := range rand.Perm(2) {
		samples, warned := sides[side], len(sides[side].Warnings)
		samples.round = round
		if err := samples.measure(ctx, [2]Command{g.Base, g.New}[side], sideNames[side]); err != nil {
			return err
		}
		if g.Warn != nil {
			for _, warning := range samples.Warnings[warned:] {
				g.Warn(warning)
			}
		}
	}
	return nil
}

func (s *Samples) measure(ctx context.Context, command Command, label string) error {
	output, failure := command(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	invalidBefore := s.invalidRuns
	err := s.Read(bytes.NewReader(output), fmt.Sprintf("the %s command's output in round %d", label, s.round))
	// tickstorm run exits 3 for an invalid run, which costs a sample and says nothing of the build.
	var exit interface{ ExitCode() int }
	onlyInvalid := errors.As(failure, &exit) && exit.ExitCode() == 3 && s.invalidRuns > invalidBefore
	if failure != nil && !onlyInvalid {
		return fmt.Errorf("the %s command %w in round %d: %w", label, ErrCommandFailed, s.round, failure)
	}
	return err
}
