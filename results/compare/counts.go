package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tickstorm/tickstorm/results"
)

// The metrics that are counted and not timed, so that one sample can decide them.
const (
	lost           = "lost"
	failed         = "failed"
	allocations    = "allocs/op"
	allocatedBytes = "B/op"
)

// allocationSlack covers what map growth, pools and the runtime add to one run and not the next.
const allocationSlack = 0.01

// failedRuns is 1 for a run that failed, and else 0. Its unit tells it from a benchmark's "failed".
var failedRuns = key{failed, "runs"}

func (k key) isAlwaysJudged() bool { return k.metric == lost || k == failedRuns }

func (k key) isCount() bool {
	return k.isAlwaysJudged() || k.metric == allocations || k.metric == allocatedBytes
}

// judgeCount holds a count to the range of the base's own samples. One odd sample can stretch that
// range over a large rise, so such a rise is tested.
func (r *Row) judgeCount(before, after []float64, tolerance float64) {
	slack := allocationSlack
	if r.Metric == lost {
		slack = 0
	}
	switch {
	case exceeds(r.New.Median, r.Base.Max, slack), r.Metric == lost && r.Base.Max == 0 && r.New.Max > 0:
		r.Outcome = Worse
	case exceeds(r.New.Median, r.Base.Median, max(slack, tolerance)):
		r.testRise(before, after)
	case exceeds(r.Base.Min, r.New.Median, slack):
		r.Outcome = Better
	default:
		r.Outcome = Same
	}
}

func exceeds(value, limit, share float64) bool {
	return value-limit > max(limit, -limit)*(share+roundingError)
}

func (r *Row) testRise(before, after []float64) {
	if r.P, r.Outcome = new(rankTest(before, after)), Worse; *r.P > alpha {
		r.Outcome, r.looksWorse = Noisy, true
	}
}

// judgeFailures judges the runs' own verdicts.
func (s *subject) judgeFailures(r *Row, before, after []float64, tolerance float64) {
	var shares [2]float64
	for side, values := range [2][]float64{before, after} {
		for _, value := range values {
			if value > 0 {
				r.failures[side]++
			}
		}
		shares[side] = float64(r.failures[side]) / float64(max(len(values), 1))
	}
	if r.Outcome == Undecided || len(after) == 0 {
		return
	}
	rise := shares[newSide] - shares[baseSide]
	novel := faultsOnlyIn(s.sides[newSide], s.sides[baseSide], faultsOfFailure)
	switch {
	case len(novel) > 0, rise > 0 && (shares[baseSide] == 0 || shares[newSide] == 1):
		r.Outcome = Worse
	case rise > tolerance+roundingError:
		r.testRise(before, after)
	case len(before) == 0:
	case rise < 0 && shares[newSide] == 0:
		r.Outcome = Better
	default:
		r.Outcome = Same
	}
	if r.Outcome == Worse || r.Outcome == Noisy {
		r.reason = fmt.Sprintf("%s failed in %d of %d new runs, against %d of %d in the base.%s",
			r.Subject, r.failures[newSide], len(after), r.failures[baseSide], len(before), s.explainFailure(novel))
		return
	}
	if hidden := faultsOnlyIn(s.invalid[newSide], slices.Concat(s.sides[baseSide], s.invalid[baseSide]), alterations); len(hidden) > 0 {
		r.Outcome = Undecided
		r.reason = fmt.Sprintf("An invalid new run of %s had %s, which the base never had. Repeat the runs.", r.Subject, strings.Join(hidden, " and "))
	}
}

func (s *subject) explainFailure(novel []string) string {
	if len(novel) > 0 {
		return " Only the new runs had " + strings.Join(novel, " and ") + "."
	}
	for _, run := range s.runs(newSide) {
		if run.Verdict == results.Fail && len(run.Reasons) > 0 {
			return " " + run.Reasons[0]
		}
	}
	return ""
}

func faultsOnlyIn(these, others []*measurement, faultsOf func(*results.Result) []string) []string {
	var faults [2][]string
	for i, measurements := range [2][]*measurement{these, others} {
		for _, m := range measurements {
			if m.run != nil {
				faults[i] = append(faults[i], faultsOf(m.run)...)
			}
		}
	}
	slices.Sort(faults[0])
	return slices.DeleteFunc(slices.Compact(faults[0]), func(fault string) bool { return slices.Contains(faults[1], fault) })
}

// alterations are the faults that no stall of tickstorm's own can explain.
func alterations(run *results.Result) (faults []string) {
	if run.Book.Diverged > 0 {
		faults = append(faults, "a wrong book")
	}
	if run.Messages.Corrupt > 0 {
		faults = append(faults, "corrupt messages")
	}
	return faults
}

// faultsOfFailure tells one way of failing from another, so that a base that misses a threshold
// does not excuse a wrong book.
func faultsOfFailure(run *results.Result) []string {
	if run.Verdict != results.Fail {
		return nil
	}
	faults := alterations(run)
	for fault, found := range map[string]bool{
		"a damaged book":     run.Book.Damaged > 0 && !run.Book.Excused,
		"reordered messages": run.Messages.Reordered > 0 && run.Target.Ordered,
		"duplicates":         run.Messages.Duplicated > 0 && run.Target.ExactlyOnce,
		"unsent messages":    run.Messages.Unsent > 0,
		"a broker's fault":   slices.ContainsFunc(run.Faults, func(f results.Fault) bool { return f.By == results.ByBroker }),
	} {
		if found {
			faults = append(faults, fault)
		}
	}
	for _, check := range run.Checks {
		if !check.Met {
			faults = append(faults, "a miss of "+check.Expression)
		}
	}
	return faults
}
