package compare

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tickstorm/tickstorm/results"
)

func (r *Row) isJudged() bool {
	return r.Outcome != Shown && r.Outcome != Added && r.Outcome != Missing
}

func (c *Comparison) conclude() {
	var regressions []string
	doubts := c.doubts
	if c.SamplesNeeded > 0 {
		doubts = append(doubts, fmt.Sprintf("Too few samples to decide: at least %d are needed on each side.", c.SamplesNeeded))
	}
	judged := 0
	for _, row := range c.Rows {
		if row.isJudged() {
			judged++
		}
		switch {
		case row.Outcome == Worse:
			regressions = append(regressions, row.describe("is worse"))
		case row.looksWorse:
			doubts = append(doubts, row.describe("looks worse")+" The samples vary too much to be sure; take more.")
		case row.Outcome == Undecided && row.reason != "":
			doubts = append(doubts, row.reason)
		case row.Outcome == Noisy:
			c.Notes = append(c.Notes, row.describe("looks better")+" The samples vary too much to be sure.")
		}
	}
	switch {
	case len(regressions) > 0:
		c.Verdict, c.Reasons, c.Notes = results.Fail, regressions, append(doubts, c.Notes...)
	case len(doubts) > 0:
		c.Verdict, c.Reasons = results.Invalid, doubts
	default:
		c.Verdict = results.Pass
		c.Reasons = []string{fmt.Sprintf("No regression beyond %.4g%% in the metrics judged (%d).", c.Tolerance*100, judged)}
	}
}

func (r *Row) describe(finding string) string {
	switch {
	case r.reason != "":
		return r.reason
	case r.Metric == lost && r.P == nil:
		return fmt.Sprintf("%s lost up to %.0f messages a run, against %.0f in the base.", r.Subject, r.New.Max, r.Base.Max)
	}
	return fmt.Sprintf("%s %s %s: from %s to %s (%s).", r.Subject, r.Metric, finding, quantity(r.Unit, r.Base.Median), quantity(r.Unit, r.New.Median), r.changeText())
}

// notes gives what a reader should know before trusting the verdict.
func notes(base, next *Samples, subjects []*subject) (sentences []string) {
	for _, s := range subjects {
		sentences = append(sentences, s.notes()...)
	}
	for _, name := range slices.Sorted(maps.Keys(base.settings)) {
		before, after := slices.Sorted(slices.Values(base.settings[name])), slices.Sorted(slices.Values(next.settings[name]))
		if len(after) > 0 && !slices.Equal(before, after) {
			sentences = append(sentences, fmt.Sprintf("The %s differs: %s in the base, %s in the new results.", name, strings.Join(before, " and "), strings.Join(after, " and ")))
		}
	}
	for side, samples := range [2]*Samples{base, next} {
		if samples.copies > 0 {
			sentences = append(sentences, fmt.Sprintf("Copies of a %s run or file left out: %d.", sideNames[side], samples.copies))
		}
		if samples.badLines > 0 {
			sentences = append(sentences, fmt.Sprintf("Unreadable %s lines left out: %d. The first is %s.", sideNames[side], samples.badLines, samples.Warnings[0]))
		}
	}
	return sentences
}

func (s *subject) notes() (sentences []string) {
	if s.mixesFormats() {
		sentences = append(sentences, s.explainFormats())
	}
	if s.shared > 0 {
		sentences = append(sentences, fmt.Sprintf("Runs of %s that both sides hold: %d. A side that has others is judged without them.", s.label, s.shared))
	}
	for side, name := range sideNames {
		if count := len(s.invalid[side]); count > 0 {
			sentences = append(sentences, fmt.Sprintf("Invalid %s runs of %s left out: %d.", name, s.label, count))
		}
		if slices.ContainsFunc(s.runs(side), func(run *results.Result) bool { return run.Verdict == results.Fail }) {
			sentences = append(sentences, fmt.Sprintf("Some %s runs of %s failed their own checks; they count as samples.", name, s.label))
		}
		if !(trait{address, ""}).isUniform(s.sides[side]) {
			sentences = append(sentences, fmt.Sprintf("Each %s run of %s used another port; they count as one target.", name, s.label))
		}
	}
	return sentences
}

func (s *subject) explainFormats() string {
	var formats [2][]int
	for side, measurements := range s.sides {
		for _, m := range measurements {
			formats[side] = append(formats[side], m.format)
		}
	}
	var where []string
	for side, place := range [2]string{"the base", "the new results"} {
		var numbers []string
		for _, format := range slices.Compact(slices.Sorted(slices.Values(formats[side]))) {
			numbers = append(numbers, fmt.Sprint(format))
		}
		if len(numbers) > 0 {
			where = append(where, fmt.Sprintf("format %s in %s", strings.Join(numbers, " and "), place))
		}
	}
	return fmt.Sprintf("endToEnd, staleness and transport of %s are not compared, since they mean different things in its result formats (%s): from format 2, heartbeats are timed apart and refetched prices count.",
		s.label, strings.Join(where, ", "))
}
