package compare

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tickstorm/tickstorm/results"
)

// DefaultTolerance is the largest change that passes however certain it is.
const DefaultTolerance = 0.10

// DefaultMetrics are judged when Options names none.
var DefaultMetrics = []string{"endToEnd.p50", "endToEnd.p99", "rate", "ns/op", allocations}

// testsPerScenario is how many tests the DefaultMetrics make of one scenario's runs.
const testsPerScenario = 4

// roundingError lets 110 against 100 be within 10%.
const roundingError = 1e-12

// Options says what to judge, and how strictly.
type Options struct {
	Tolerance float64 // a share of the base: 0.1 is 10%
	// Metrics are judged and the rest only shown. A name is a metric, a family such as "rate", or
	// a benchmark's unit. Loss and failed runs are always judged.
	Metrics      []string
	AllowMissing bool // pass over what the base measured and the new side did not
}

// Comparison is the judgement of a change.
type Comparison struct {
	// Verdict is Fail for a regression, or else Invalid when the samples are too few or too noisy
	// to rule one out.
	Verdict       results.Verdict `json:"verdict"`
	Reasons       []string        `json:"reasons"`
	Notes         []string        `json:"notes,omitempty"`
	Tolerance     float64         `json:"tolerance"`
	SamplesNeeded int             `json:"samplesNeeded,omitempty"` // on each side, when there are too few
	Rows          []*Row          `json:"metrics"`

	overlaid [2][]*results.Result // the runs whose endToEnd curves can share a chart
	doubts   []string             // reasons not to pass that no row holds
}

// Row is one metric of one scenario or benchmark.
type Row struct {
	Subject string  `json:"subject"`
	Metric  string  `json:"metric"`
	Unit    string  `json:"unit"`
	Base    Summary `json:"base"`
	New     Summary `json:"new"`
	// Change is a share of the base, and nil when there is nothing to divide. It is between the
	// medians or, when Paired, the median of the rounds' own changes.
	Change *float64 `json:"change"`
	Paired bool     `json:"paired,omitempty"`
	// P is the chance of such a difference between identical builds, corrected for the number of
	// metrics judged. It is nil on rows that are exact or only shown.
	P       *float64 `json:"p,omitempty"`
	Outcome Outcome  `json:"outcome"`

	worse      float64 // the sign of a change for the worse
	looksWorse bool    // of a noisy row
	failures   [2]int  // on each side, of the row that counts failed runs
	reason     string  // when the figures do not explain the outcome
}

func (r *Row) key() key { return key{r.Metric, r.Unit} }

// Summary describes one side's samples of a metric.
type Summary struct {
	Samples int     `json:"samples"`
	Median  float64 `json:"median"`
	Min     float64 `json:"min"`
	Max     float64 `json:"max"`
}

// Outcome is the judgement of one metric.
type Outcome string

// The outcomes.
const (
	Worse     Outcome = "worse"
	Better    Outcome = "better"
	Same      Outcome = "same"  // within the tolerance
	Noisy     Outcome = "noisy" // beyond the tolerance, but so is the noise
	Undecided Outcome = "undecided"
	Shown     Outcome = "shown" // not judged
	Added     Outcome = "added"
	Missing   Outcome = "missing"
)

func (o Options) check() error {
	if !(o.Tolerance >= 0) || math.IsInf(o.Tolerance, 0) {
		return fmt.Errorf("the tolerance must be zero or more, not %v%%", o.Tolerance*100)
	}
	return nil
}

func (o Options) judges(k key) bool {
	names := o.Metrics
	if len(names) == 0 {
		names = DefaultMetrics
	}
	return k.isAlwaysJudged() || slices.ContainsFunc(names, k.isNamed)
}

func (k key) isNamed(name string) bool {
	return k.metric == tidy(name) || strings.HasPrefix(k.metric, name+".")
}

// Compare judges next against base. Sides that cannot be compared are an error, never a pass.
func Compare(base, next *Samples, options Options) (*Comparison, error) {
	subjects := match(base, next)
	if err := errors.Join(options.check(), checkSides(subjects, base, options)); err != nil {
		return nil, err
	}
	c := &Comparison{Tolerance: options.Tolerance, Notes: notes(base, next, subjects)}
	direction := func(unit string) int { return betterWhen(unit, base, next) }
	for _, s := range subjects {
		rows, err := s.rows(options, direction)
		if err != nil {
			return nil, err
		}
		if err := s.checkMissing(rows, subjects, options); err != nil {
			return nil, err
		}
		c.Rows = append(c.Rows, rows...)
		if !s.mixesFormats() {
			for side := range s.sides {
				c.overlaid[side] = append(c.overlaid[side], s.runs(side)...)
			}
		} else if !options.AllowMissing && s.hasRedefined(options) {
			c.doubts = append(c.doubts, "The latency of "+s.label+" cannot be judged across result formats. Save a new baseline, or pass --allow-missing to judge the rest.")
		}
	}
	if err := c.checkSomethingIsJudged(subjects, options); err != nil {
		return nil, err
	}
	c.judge()
	c.conclude()
	return c, nil
}

// checkSides finds what more samples cannot mend.
func checkSides(subjects []*subject, base *Samples, options Options) error {
	for _, s := range subjects {
		if before, after := s.sides[baseSide], s.sides[newSide]; len(before) > 0 && len(after) > 0 {
			if err := before[0].workload.mustEqual(after[0].workload); err != nil {
				return err
			}
		}
	}
	if slices.ContainsFunc(subjects, func(s *subject) bool { return s.isAllInvalid(baseSide) }) {
		return nil // its metrics are not known
	}
	for _, name := range options.Metrics {
		if !base.hasMetric(name) {
			return fmt.Errorf("the base has no metric %q", name)
		}
	}
	return nil
}

// judge settles the rows that were tested, which takes knowing how many there are.
func (c *Comparison) judge() {
	var tested []*Row
	unmeasured := 0
	for _, row := range c.Rows {
		switch {
		case row.Outcome != Undecided || row.reason != "":
		case row.P != nil:
			tested = append(tested, row)
		case row.Base.Samples+row.New.Samples == 0:
			unmeasured = testsPerScenario
			fallthrough
		default:
			c.SamplesNeeded = 1
		}
	}
	correct(tested)
	if unmeasured > 0 {
		c.SamplesNeeded = samplesNeeded(len(tested) + unmeasured)
	}
	for _, row := range tested {
		change := math.Copysign(math.Inf(1), row.New.Median)
		if row.Change != nil {
			change = *row.Change
		}
		switch {
		case !canDecide(row.Base.Samples, row.New.Samples, len(tested)):
			c.SamplesNeeded = samplesNeeded(len(tested) + unmeasured)
		case math.Abs(change) <= c.Tolerance+roundingError:
			row.Outcome = Same
		case *row.P > alpha:
			row.Outcome, row.looksWorse = Noisy, change*row.worse > 0
		case change*row.worse > 0:
			row.Outcome = Worse
		default:
			row.Outcome = Better
		}
	}
}
