//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tickstorm/tickstorm/results"
)

// contest is one row of the table.
type contest struct {
	name, work, baseline, unit string
	program                    string  // a peer that must be on PATH
	target                     float64 // the ratio to reach, or to stay under if lowerIsBetter
	lowerIsBetter              bool
	condition                  condition
	rounds                     int // when set, in place of the table's
	round                      func(ctx context.Context) (outcome, error)
}

// condition is a part of a target that is not a ratio.
type condition struct {
	text  string
	holds func(*results.Result) bool
}

// outcome is tickstorm's figure and the baseline's, measured one after the other.
type outcome struct {
	ours, theirs float64
	note         string
	result       *results.Result // of tickstorm's run, if it was one
}

func (o outcome) ratio() float64 { return o.ours / o.theirs }

// errVoid marks a round in which a side did not do the whole work, so that its speed means nothing.
var errVoid = errors.New("the round does not count")

// maxVoidRounds is how many rounds of a row may be played again.
const maxVoidRounds = 3

// play returns the outcomes of the rounds that count, in order of their ratio.
func (c *contest) play(ctx context.Context, rounds int) (outcomes []outcome, err error) {
	for voidRounds := 0; len(outcomes) < rounds; {
		switch o, err := c.round(ctx); {
		case err == nil:
			outcomes = append(outcomes, o)
		case errors.Is(err, errVoid) && voidRounds < maxVoidRounds && ctx.Err() == nil:
			voidRounds++
			fmt.Fprintf(os.Stderr, "%s: %v\n", c.name, err)
		default:
			return nil, err
		}
	}
	slices.SortFunc(outcomes, func(a, b outcome) int { return cmp.Compare(a.ratio(), b.ratio()) })
	return outcomes, nil
}

func (c *contest) judge(o outcome) string {
	var parts []string
	met := true
	if c.target != 0 {
		parts = append(parts, fmt.Sprintf("%gx", c.target))
		met = o.ratio() == c.target || (o.ratio() < c.target) == c.lowerIsBetter
	}
	if c.condition.holds != nil {
		parts = append(parts, c.condition.text)
		met = met && c.condition.holds(o.result)
	}
	switch {
	case len(parts) == 0:
		return "none"
	case met:
		return strings.Join(parts, " ") + ", met"
	}
	return strings.Join(parts, " ") + ", **missed**"
}
