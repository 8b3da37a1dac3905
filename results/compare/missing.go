package compare

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// checkMissing refuses to pass over what the base measured and the new side did not.
func (s *subject) checkMissing(rows []*Row, subjects []*subject, options Options) error {
	const advice = "if that is meant, pass --allow-missing"
	switch {
	case options.AllowMissing, len(s.sides[baseSide]) == 0:
		return nil
	case s.isAbsent(newSide):
		if err := s.checkCPUs(subjects); err != nil {
			return err
		}
		var others []string
		for _, other := range subjects {
			if other.name == s.name && !other.isAbsent(newSide) {
				others = append(others, other.label)
			}
		}
		if len(others) > 0 {
			return fmt.Errorf("different workloads and targets are judged apart: %s is in the base but not in the new results, which have %s; %s", s.label, strings.Join(others, " and "), advice)
		}
		return fmt.Errorf("%s is in the base but not in the new results; %s", s.label, advice)
	case slices.ContainsFunc(rows, func(row *Row) bool { return row.Outcome == Worse && row.key().isAlwaysJudged() }):
		return nil // runs that delivered nothing have no latency, and are a regression
	}
	for _, row := range rows {
		if row.Outcome == Missing && options.judges(row.key()) {
			return fmt.Errorf("%s has %s in the base but not in the new results; %s", s.label, row.Metric, advice)
		}
	}
	return nil
}

// cpuSuffix is the GOMAXPROCS that go test adds to a benchmark's name, unless it is 1.
var cpuSuffix = regexp.MustCompile(`-(\d+)$`)

func splitCPUs(name string) (stem, cpus string) {
	if found := cpuSuffix.FindStringSubmatch(name); found != nil {
		return strings.TrimSuffix(name, found[0]), found[1]
	}
	return name, "1"
}

// checkCPUs explains a benchmark that seems to have vanished because only its suffix changed.
func (s *subject) checkCPUs(subjects []*subject) error {
	if !s.isAbsent(newSide) || len(s.runs(baseSide)) > 0 {
		return nil
	}
	stem, cpus := splitCPUs(s.name)
	for _, other := range subjects {
		otherStem, otherCPUs := splitCPUs(other.name)
		if other.isAbsent(baseSide) && other.name != s.name && (stem == otherStem || stem == other.name || s.name == otherStem) {
			switch { // the name itself may end in a number
			case stem == other.name:
				otherCPUs = "1"
			case s.name == otherStem:
				cpus = "1"
			}
			return fmt.Errorf("%s in the base and %s in the new results differ in their CPU suffix: GOMAXPROCS was %s and then %s; measure both with the same, such as go test -cpu %[3]s",
				s.label, other.label, cpus, otherCPUs)
		}
	}
	return nil
}

// checkSomethingIsJudged keeps a comparison of nothing, or of nothing that was asked for, from passing.
func (c *Comparison) checkSomethingIsJudged(subjects []*subject, options Options) error {
	asked := func(row *Row) bool {
		return len(options.Metrics) == 0 || row.Outcome == Worse || row.Outcome == Undecided ||
			slices.ContainsFunc(options.Metrics, row.key().isNamed)
	}
	if slices.ContainsFunc(c.Rows, func(row *Row) bool { return row.isJudged() && asked(row) }) {
		return nil
	}
	for _, s := range subjects {
		if err := s.checkCPUs(subjects); err != nil {
			return err
		}
		if s.mixesFormats() {
			return errors.New(s.explainFormats() + " Name another metric with --metric, or measure both sides with one release.")
		}
	}
	if i := slices.IndexFunc(c.Rows, func(row *Row) bool { return row.Base.Samples > 0 && row.New.Samples > 0 }); i >= 0 {
		return fmt.Errorf("the two sides have no judged metric in common; name one that both have, as in --metric %s", c.Rows[i].Metric)
	}
	return errors.New("the two sides have no judged metric in common, since they measured different things; run the same scenarios or benchmarks on both")
}
