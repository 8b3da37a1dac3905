package compare

import (
	"errors"
	"fmt"
	"maps"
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

// Options says what to judge, and how strictly.
type Options struct {
	Tolerance float64 // a share of the base: 0.1 is 10%
	// Metrics are judged and the rest only shown. A name is a metric, a family such as "rate", or
	// a benchmark's unit. Loss is always judged.
	Metrics      []string
	AllowMissing bool // pass over what the base measured and the new side did not
}

// Comparison is the judgement of a change.
type Comparison struct {
	// Verdict is Fail for a regression, or else Invalid when there are too few samples to decide.
	Verdict       results.Verdict `json:"verdict"`
	Reasons       []string        `json:"reasons"`
	Notes         []string        `json:"notes,omitempty"`
	Tolerance     float64         `json:"tolerance"`
	SamplesNeeded int             `json:"samplesNeeded,omitempty"` // on each side, when there are too few
	Rows          []*Row          `json:"metrics"`

	base, next *Samples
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

	worse float64 // the sign of a change for the worse
}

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
	return k.metric == lost || slices.ContainsFunc(names, k.isNamed)
}

func (k key) isNamed(name string) bool {
	return k.metric == tidy(name) || strings.HasPrefix(k.metric, name+".")
}

// Compare judges next against base. Sides that cannot be compared are an error, never a pass.
func Compare(base, next *Samples, options Options) (*Comparison, error) {
	if err := errors.Join(options.check(), checkSides(base, next, options)); err != nil {
		return nil, err
	}
	c := &Comparison{Tolerance: options.Tolerance, Notes: notes(base, next), base: base, next: next}
	keys := slices.Clone(base.keys)
	for _, k := range next.keys {
		if base.values[k] == nil {
			keys = append(keys, k)
		}
	}
	var tested []*Row
	judged := 0
	for _, k := range keys {
		row, err := c.measure(k, options)
		if err != nil {
			return nil, err
		}
		if row.P != nil {
			tested = append(tested, row)
		}
		if row.Outcome != Shown && row.Outcome != Added && row.Outcome != Missing {
			judged++
		}
		c.Rows = append(c.Rows, row)
	}
	for name := range base.invalid {
		if !base.has(name) && !next.has(name) {
			c.SamplesNeeded = samplesNeeded(len(tested) + testsPerScenario)
		}
	}
	if judged == 0 && c.SamplesNeeded == 0 {
		return nil, errors.New("the two sides have no judged metric in common; name one with --metric")
	}
	c.judge(tested)
	c.conclude(judged)
	return c, nil
}

func checkSides(base, next *Samples, options Options) error {
	for _, name := range slices.Sorted(maps.Keys(base.workloads)) {
		if other, ok := next.workloads[name]; ok {
			if err := base.workloads[name].mustEqual(other); err != nil {
				return err
			}
		}
	}
	for _, name := range options.Metrics {
		if !slices.ContainsFunc(base.keys, func(k key) bool { return k.isNamed(name) }) {
			return fmt.Errorf("the base has no metric %q", name)
		}
	}
	return nil
}

// measure fills in a row as far as it can be without the other rows.
func (c *Comparison) measure(k key, options Options) (*Row, error) {
	fold := median
	if k.metric == lost {
		fold = slices.Max
	}
	before, baseRounds := independent(c.base.values[k], fold)
	after, nextRounds := independent(c.next.values[k], fold)
	row := &Row{Subject: k.subject, Metric: k.metric, Unit: k.unit, Base: summarise(before), New: summarise(after), Outcome: Shown}
	row.worse = float64(-betterWhen(k.unit, c.base, c.next))
	if len(before) == 0 || len(after) == 0 {
		return row, c.measureOneSided(row, options.judges(k), options.AllowMissing)
	}

	ratios := roundRatios(baseRounds, nextRounds)
	switch row.Paired = len(ratios) >= pairedFromRounds; {
	case row.Paired:
		row.Change = new(median(ratios) - 1)
	case row.Base.Median != 0:
		row.Change = new((row.New.Median - row.Base.Median) / math.Abs(row.Base.Median))
	case row.New.Median == 0:
		row.Change = new(0.0)
	}
	switch {
	case !options.judges(k):
	case k.metric == lost || k.metric == allocations:
		row.Outcome = row.judgeExactly()
	case row.worse == 0:
		return nil, fmt.Errorf("cannot tell whether more %s is better; add the line \"Unit %[1]s better=higher\" or \"better=lower\" to the output", k.unit)
	case row.Paired:
		row.P, row.Outcome = new(signTest(ratios)), Undecided
	default:
		row.P, row.Outcome = new(rankTest(before, after)), Undecided
	}
	return row, nil
}

func (c *Comparison) measureOneSided(row *Row, judged, allowMissing bool) error {
	lacking, outcome := c.next, Missing
	if row.Base.Samples == 0 {
		lacking, outcome = c.base, Added
	}
	allInvalid := lacking.invalid[row.Subject] > 0 && !lacking.has(row.Subject)
	switch {
	case allInvalid && !judged:
	case allInvalid:
		row.Outcome = Undecided
		if row.Metric != lost {
			row.P = new(1.0)
		}
	case outcome == Added || allowMissing:
		row.Outcome = outcome
	case !lacking.has(row.Subject):
		return fmt.Errorf("%s is in the base but not in the new results; if that is meant, pass --allow-missing", row.Subject)
	case judged:
		return fmt.Errorf("%s has %s in the base but not in the new results; if that is meant, pass --allow-missing", row.Subject, row.Metric)
	default:
		row.Outcome = outcome
	}
	return nil
}

// judgeExactly allows no tolerance and needs one sample. A count that varies between the base's
// own samples is held to their range.
func (r *Row) judgeExactly() Outcome {
	switch {
	case r.New.Median > r.Base.Max, r.Metric == lost && r.Base.Max == 0 && r.New.Max > 0:
		return Worse
	case r.New.Median < r.Base.Min:
		return Better
	}
	return Same
}

func (c *Comparison) judge(tested []*Row) {
	correct(tested)
	for _, row := range tested {
		change := math.Copysign(math.Inf(1), row.New.Median)
		if row.Change != nil {
			change = *row.Change
		}
		switch {
		case !canDecide(row.Base.Samples, row.New.Samples, len(tested)):
			c.SamplesNeeded = samplesNeeded(len(tested))
		case math.Abs(change) <= c.Tolerance+1e-12: // so that 110 against 100 is within 10%
			row.Outcome = Same
		case *row.P > alpha:
			row.Outcome = Noisy
		case change*row.worse > 0:
			row.Outcome = Worse
		default:
			row.Outcome = Better
		}
	}
}

func (c *Comparison) conclude(judged int) {
	noisy := 0
	for _, row := range c.Rows {
		switch {
		case row.Outcome == Worse:
			c.Reasons = append(c.Reasons, row.regression())
		case row.Outcome == Noisy && (row.New.Median-row.Base.Median)*row.worse > 0:
			noisy++
		}
	}
	if noisy > 0 {
		c.Notes = append(c.Notes, fmt.Sprintf("Metrics that look worse by more than the tolerance, but within their noise: %d. More samples would settle it.", noisy))
	}
	switch {
	case len(c.Reasons) > 0:
		c.Verdict = results.Fail
	case c.SamplesNeeded > 0:
		c.Verdict = results.Invalid
		c.Reasons = []string{fmt.Sprintf("Too few samples to decide: at least %d are needed on each side.", c.SamplesNeeded)}
	default:
		c.Verdict = results.Pass
		c.Reasons = []string{fmt.Sprintf("No regression beyond %.4g%% in the metrics judged (%d).", c.Tolerance*100, judged)}
	}
}

func (r *Row) regression() string {
	if r.Metric == lost {
		return fmt.Sprintf("%s lost up to %.0f messages a run, against %.0f in the base.", r.Subject, r.New.Max, r.Base.Max)
	}
	return fmt.Sprintf("%s %s is worse: from %s to %s (%s).", r.Subject, r.Metric, r.quantity(r.Base.Median), r.quantity(r.New.Median), r.changeText())
}

// notes gives what a reader should know before trusting the verdict.
func notes(base, next *Samples) (sentences []string) {
	for _, name := range slices.Sorted(maps.Keys(base.settings)) {
		before, after := slices.Sorted(slices.Values(base.settings[name])), slices.Sorted(slices.Values(next.settings[name]))
		if len(after) > 0 && !slices.Equal(before, after) {
			sentences = append(sentences, fmt.Sprintf("The %s differs: %s in the base, %s in the new results.", name, strings.Join(before, " and "), strings.Join(after, " and ")))
		}
	}
	for i, side := range []*Samples{base, next} {
		label := []string{"base", "new"}[i]
		for _, name := range slices.Sorted(maps.Keys(side.invalid)) {
			sentences = append(sentences, fmt.Sprintf("Invalid %s runs of %s left out: %d.", label, name, side.invalid[name]))
		}
		if slices.ContainsFunc(side.Runs, func(run *results.Result) bool { return run.Verdict == results.Fail }) {
			sentences = append(sentences, fmt.Sprintf("Some %s runs failed their own checks; they count as samples.", label))
		}
	}
	return sentences
}
