package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"
	"golang.org/x/perf/benchmath"
)

// alpha is the chance of any false alarm in one comparison, however many metrics it judges.
const alpha = 0.05

// pairedFromRounds is where comparing within rounds takes over. It is immune to a machine whose
// speed drifts, but with fewer rounds a single upset would hide a change from it.
const pairedFromRounds = 15

func newSample(values []float64) *benchmath.Sample {
	return benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds)
}

func median(values []float64) float64 {
	return benchmath.AssumeNothing.Summary(newSample(values), 1-alpha).Center
}

func summarise(values []float64) Summary {
	if len(values) == 0 {
		return Summary{}
	}
	return Summary{Samples: len(values), Median: median(values), Min: slices.Min(values), Max: slices.Max(values)}
}

type sample struct {
	value float64
	round int
}

// independent gives one value for each chance that noise had to differ: each sample of a file, but
// only each round of a gate, whose samples share a process. Rounds maps those to their values.
func independent(samples []sample, fold func([]float64) float64) (values []float64, rounds map[int]float64) {
	grouped := map[int][]float64{}
	for _, s := range samples {
		grouped[s.round] = append(grouped[s.round], s.value)
	}
	if loose, ok := grouped[0]; ok {
		return loose, nil
	}
	rounds = map[int]float64{}
	for round, group := range grouped {
		rounds[round] = fold(group)
	}
	return slices.Collect(maps.Values(rounds)), rounds
}

// roundRatios divides new by base within each round that measured both.
func roundRatios(base, next map[int]float64) (ratios []float64) {
	for round, before := range base {
		if after, ok := next[round]; ok && before > 0 {
			ratios = append(ratios, after/before)
		}
	}
	return ratios
}

// rankTest is the two-sided Mann-Whitney U test, as in benchstat.
func rankTest(base, next []float64) float64 {
	// With ties the library's answer depends on the order of its arguments: it is the tail that
	// is wanted when the lower sample comes first.
	if median(base) > median(next) {
		base, next = next, base
	}
	return min(benchmath.AssumeNothing.Compare(newSample(base), newSample(next)).P, 1)
}

// signTest is the two-sided chance that a fair coin would split the rounds this unevenly.
func signTest(ratios []float64) float64 {
	var up, down int
	for _, ratio := range ratios {
		if ratio > 1 {
			up++
		} else if ratio < 1 {
			down++
		}
	}
	return min(2*stats.BinomialDist{N: up + down, P: 0.5}.CDF(float64(min(up, down))), 1)
}

// canDecide reports whether samples of these sizes could be significant at all: the rank test's
// smallest p, for sides that do not overlap, is 2 in (base+next choose base).
func canDecide(base, next, metrics int) bool {
	orderings := 1.0
	for i := 1; i <= base && !math.IsInf(orderings, 0); i++ {
		orderings *= float64(next+i) / float64(i)
	}
	return min(base, next) > 1 && 2/orderings*float64(metrics) <= alpha
}

func samplesNeeded(metrics int) int {
	n := 2
	for !canDecide(n, n, metrics) {
		n++
	}
	return n
}

// correct applies Holm's correction for the number of rows tested.
func correct(rows []*Row) {
	slices.SortStableFunc(rows, func(a, b *Row) int { return cmp.Compare(*a.P, *b.P) })
	floor := 0.0
	for i, row := range rows {
		floor = max(floor, min(*row.P*float64(len(rows)-i), 1))
		*row.P = floor
	}
}
