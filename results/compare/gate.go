package compare

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
)

// DefaultRounds is enough for the paired test to shrug off a few disturbed rounds.
const DefaultRounds = 20

// maxRounds bounds a gate.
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
}

// Run runs both commands once a round, in a random order each time so that neither always finds
// the machine warm, and compares what they printed. Each round gives each side one sample.
func (g Gate) Run(ctx context.Context) (*Comparison, error) {
	if g.Rounds < 1 || g.Rounds > maxRounds {
		return nil, fmt.Errorf("the rounds must be from 1 to %d, not %d", maxRounds, g.Rounds)
	}
	if err := g.check(); err != nil {
		return nil, err
	}
	var samples [2]Samples
	commands, labels := [2]Command{g.Base, g.New}, [2]string{"base", "new"}
	for round := 1; round <= g.Rounds; round++ {
		if g.Progress != nil {
			g.Progress(round)
		}
		for _, side := range rand.Perm(2) {
			samples[side].round = round
			if err := samples[side].measure(ctx, commands[side], labels[side]); err != nil {
				return nil, err
			}
		}
		// Different workloads or a misspelt metric need not wait for the last round.
		if round == 1 && len(samples[0].invalid) == 0 {
			if err := checkSides(&samples[0], &samples[1], g.Options); err != nil {
				return nil, err
			}
		}
	}
	return Compare(&samples[0], &samples[1], g.Options)
}

func (s *Samples) measure(ctx context.Context, command Command, label string) error {
	output, failure := command(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	invalidBefore := s.invalidRuns()
	err := s.Read(bytes.NewReader(output), fmt.Sprintf("the %s command's output in round %d", label, s.round))
	// tickstorm run exits 3 for an invalid run, which costs a sample and says nothing of the build.
	var exit interface{ ExitCode() int }
	onlyInvalid := errors.As(failure, &exit) && exit.ExitCode() == 3 && s.invalidRuns() > invalidBefore
	if failure != nil && !onlyInvalid {
		return fmt.Errorf("the %s command %w in round %d: %w", label, ErrCommandFailed, s.round, failure)
	}
	return err
}

func (s *Samples) invalidRuns() (total int) {
	for _, count := range s.invalid {
		total += count
	}
	return total
}
