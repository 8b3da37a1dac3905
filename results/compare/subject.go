package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tickstorm/tickstorm/results"
)

// The indexes of anything that is kept for each side.
const (
	baseSide = iota
	newSide
)

var sideNames = [2]string{"base", "new"}

// subject is one thing that was measured: a benchmark, or a scenario against one target.
type subject struct {
	name    string // of the scenario or the benchmark
	label   string
	sides   [2][]*measurement // the samples
	invalid [2][]*measurement
	shared  int // runs that both sides hold
}

func newSubject(label string, sides [2][]*measurement) *subject {
	s := &subject{label: label}
	for side, measurements := range sides {
		for _, m := range measurements {
			if s.name = m.name; m.invalid {
				s.invalid[side] = append(s.invalid[side], m)
			} else {
				s.sides[side] = append(s.sides[side], m)
			}
		}
	}
	// When one side's folder holds the other's, the runs that they share would dilute a change.
	for _, side := range []int{newSide, baseSide} {
		elsewhere := map[string]bool{}
		for _, m := range s.sides[1-side] {
			elsewhere[m.identity] = m.identity != ""
		}
		own := slices.DeleteFunc(slices.Clone(s.sides[side]), func(m *measurement) bool { return elsewhere[m.identity] })
		s.shared = max(s.shared, len(s.sides[side])-len(own))
		if len(own) > 0 {
			s.sides[side] = own
		}
	}
	return s
}

func (s *subject) isAbsent(side int) bool { return len(s.sides[side])+len(s.invalid[side]) == 0 }

func (s *subject) isAllInvalid(side int) bool { return len(s.sides[side]) == 0 && !s.isAbsent(side) }

func (s *subject) runs(side int) (runs []*results.Result) {
	for _, m := range s.sides[side] {
		if m.run != nil {
			runs = append(runs, m.run)
		}
	}
	return runs
}

// redefinedStages mean one thing in result format 1 and another from format 2.
var redefinedStages = []results.Stage{results.EndToEnd, results.Staleness, results.Transit}

func (s *subject) mixesFormats() bool {
	all := slices.Concat(s.sides[:]...)
	return slices.ContainsFunc(all, func(m *measurement) bool { return m.format != all[0].format })
}

func (k key) isRedefined() bool {
	stage, _, _ := strings.Cut(k.metric, ".")
	return slices.Contains(redefinedStages, results.Stage(stage))
}

// hasRedefined reports whether a metric that would be judged changed its meaning.
func (s *subject) hasRedefined(options Options) bool {
	return slices.ContainsFunc(s.sides[baseSide], func(m *measurement) bool {
		return slices.ContainsFunc(m.figures, func(f figure) bool { return f.isRedefined() && options.judges(f.key) })
	})
}

// rows fills in a row for each metric, as far as it can be without the other subjects' rows.
func (s *subject) rows(options Options, direction func(unit string) int) (rows []*Row, err error) {
	var keys []key
	samples, mixed := map[key][2][]sample{}, s.mixesFormats()
	for side, measurements := range s.sides {
		for _, m := range measurements {
			for _, f := range m.figures {
				if mixed && f.isRedefined() {
					continue
				}
				both, known := samples[f.key]
				if !known {
					keys = append(keys, f.key)
				}
				both[side] = append(both[side], sample{f.value, m.round})
				samples[f.key] = both
			}
		}
	}
	if len(keys) == 0 && s.isAllInvalid(baseSide) && s.isAllInvalid(newSide) {
		keys = []key{failedRuns} // so that the table and the verdict show it as undecided
	}
	for _, k := range keys {
		row := &Row{Subject: s.label, Metric: k.metric, Unit: k.unit, worse: float64(-direction(k.unit))}
		if err := s.measure(row, samples[k], options); err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (s *subject) measure(row *Row, samples [2][]sample, options Options) error {
	fold, judged := median, options.judges(row.key())
	if row.key().isAlwaysJudged() {
		fold = slices.Max
	}
	before, baseRounds := independent(samples[baseSide], fold)
	after, nextRounds := independent(samples[newSide], fold)
	row.Base, row.New, row.Outcome = summarise(before), summarise(after), Shown
	ratios := roundRatios(baseRounds, nextRounds)
	switch row.Paired = len(ratios) >= pairedFromRounds; {
	case len(before) == 0 || len(after) == 0:
		s.measureOneSided(row, judged)
	case row.Paired:
		row.Change = new(median(ratios) - 1)
	case row.Base.Median != 0:
		row.Change = new((row.New.Median - row.Base.Median) / math.Abs(row.Base.Median))
	case row.New.Median == 0:
		row.Change = new(0.0)
	}
	switch {
	case row.key() == failedRuns:
		s.judgeFailures(row, before, after, options.Tolerance)
	case !judged, len(before) == 0, len(after) == 0:
	case row.key().isCount():
		row.judgeCount(before, after, options.Tolerance)
	case row.worse == 0:
		return fmt.Errorf("cannot tell whether more %s is better; add the line \"Unit %[1]s better=higher\" or \"better=lower\" to the output", row.Unit)
	case row.Paired:
		row.P, row.Outcome = new(signTest(ratios)), Undecided
	default:
		row.P, row.Outcome = new(rankTest(before, after)), Undecided
	}
	return nil
}

func (s *subject) measureOneSided(row *Row, judged bool) {
	lacking, outcome := newSide, Missing
	if row.Base.Samples == 0 {
		lacking, outcome = baseSide, Added
	}
	switch {
	case !s.isAllInvalid(lacking):
		row.Outcome = outcome
	case judged:
		row.Outcome = Undecided
		if !row.key().isCount() {
			row.P = new(1.0)
		}
	}
}
