package results

import (
	"math"
	"math/bits"
)

// Histogram is a finished HDR histogram, held sparsely so that thousands merge quickly.
// The zero value is empty. No method writes into Buckets, so copies are safe to merge into.
type Histogram struct {
	Buckets []Bucket // rising by Upper
	Max     int64    // the true largest sample
	Min     int64    // the true smallest, negative when two clocks disagree
	// OutOfRange counts samples that were negative or beyond the recorder's usual range. They are
	// in Buckets too: the negative ones at zero, the large ones at their own value.
	OutOfRange int64
}

// Bucket counts the samples whose HDR bucket ends at Upper.
type Bucket struct {
	Upper int64
	Count int64
}

// Count is the number of samples.
func (h Histogram) Count() int64 {
	var count int64
	for _, bucket := range h.Buckets {
		count += bucket.Count
	}
	return count
}

// Percentile is the value that p percent of the samples do not exceed, for p from 0 to 100. It errs
// upwards, by no more than the recorder's precision, and never past Max. It reports false unless
// a sample ranks above it: p99 takes 100 samples, and p100 one.
func (h Histogram) Percentile(p float64) (int64, bool) {
	count := h.Count()
	if !(p >= 0 && p <= 100) || count < samplesNeeded(p) {
		return 0, false
	}
	return h.estimate(p), true
}

// Ranks are worked out in whole billionths, since 99.9% of 1,000 is above 999 in floating point.
const billion = 1e9

func billionths(p float64) uint64 { return uint64(math.Round(p * (billion / 100))) }

func samplesNeeded(p float64) int64 {
	above := billion - billionths(p)
	if above == 0 {
		return 1
	}
	return int64((billion + above - 1) / above)
}

// estimate is Percentile however few the samples, and 0 for none.
func (h Histogram) estimate(p float64) int64 {
	high, low := bits.Mul64(uint64(h.Count()), billionths(p))
	rank, remainder := bits.Div64(high, low, billion)
	if remainder > 0 {
		rank++
	}
	if rank == 0 {
		return h.Min
	}
	var seen uint64
	for _, bucket := range h.Buckets {
		if seen += uint64(bucket.Count); seen >= rank {
			return min(bucket.Upper, h.Max)
		}
	}
	return h.Max
}

// Merge adds the samples of other. When their precisions differ, the outcome has the coarser one.
func (h *Histogram) Merge(other Histogram) {
	if len(other.Buckets) == 0 {
		return
	}
	if len(h.Buckets) == 0 {
		*h = other
		return
	}
	ours, theirs := h.Buckets, other.Buckets
	// Histograms of one stage share most of their buckets.
	merged := make([]Bucket, 0, max(len(ours), len(theirs))+min(len(ours), len(theirs))/8)
	for len(ours) > 0 && len(theirs) > 0 {
		switch a, b := ours[0], theirs[0]; {
		case a.Upper == b.Upper:
			merged, ours, theirs = append(merged, Bucket{a.Upper, a.Count + b.Count}), ours[1:], theirs[1:]
		case a.Upper < b.Upper:
			merged, ours = append(merged, a), ours[1:]
		default:
			merged, theirs = append(merged, b), theirs[1:]
		}
	}
	*h = Histogram{
		Buckets:    append(append(merged, ours...), theirs...),
		Max:        max(h.Max, other.Max),
		Min:        min(h.Min, other.Min),
		OutOfRange: h.OutOfRange + other.OutOfRange,
	}
}
