package results

import (
	"math"
	"math/bits"
	"slices"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// usualRangeNs is about 68.7 s. At three digits that takes 216 KiB, and at two 30 KiB.
const usualRangeNs = 1<<36 - 1

// Recorder collects samples for a Histogram. It belongs to one goroutine at a time.
type Recorder struct {
	usual *hdrhistogram.Histogram
	// beyond holds larger samples at the same precision. Few runs ever need it.
	beyond     *hdrhistogram.Histogram
	min, max   int64
	outOfRange int64
}

// NewRecorder makes a recorder that keeps from 1 to 5 significant digits of each sample.
func NewRecorder(significantDigits int) *Recorder {
	return &Recorder{usual: hdrhistogram.New(1, usualRangeNs, significantDigits), min: math.MaxInt64, max: math.MinInt64}
}

// Record adds one sample. Any value is kept, and none in the usual range allocates.
func (r *Recorder) Record(v int64) { r.RecordN(v, 1) }

// RecordN adds n samples of one value.
func (r *Recorder) RecordN(v, n int64) {
	if n <= 0 {
		return
	}
	r.min, r.max = min(r.min, v), max(r.max, v)
	into := r.usual
	if uint64(v) > usualRangeNs {
		r.outOfRange += n
		into, v = r.outlierHistogram(v), max(v, 0)
	}
	_ = into.RecordValues(v, n) // fails only for a value outside its range
}

func (r *Recorder) outlierHistogram(v int64) *hdrhistogram.Histogram {
	if v < 0 {
		return r.usual
	}
	if r.beyond == nil {
		r.beyond = hdrhistogram.New(1, math.MaxInt64, int(r.usual.SignificantFigures()))
	}
	return r.beyond
}

// Count is the number of samples since the last Reset.
func (r *Recorder) Count() int64 {
	if r.beyond == nil {
		return r.usual.TotalCount()
	}
	return r.usual.TotalCount() + r.beyond.TotalCount()
}

// Reset forgets every sample.
func (r *Recorder) Reset() {
	if r.usual.TotalCount() > 0 {
		r.usual.Reset()
	}
	*r = Recorder{usual: r.usual, min: math.MaxInt64, max: math.MinInt64}
}

// Histogram is a copy of the samples so far.
func (r *Recorder) Histogram() Histogram {
	if r.Count() == 0 {
		return Histogram{}
	}
	buckets := appendBuckets(nil, r.usual)
	if r.beyond != nil {
		buckets = appendBuckets(buckets, r.beyond)
	}
	return Histogram{Buckets: buckets, Min: r.min, Max: r.max, OutOfRange: r.outOfRange}
}

// appendBuckets reads the counts directly, since the library's Distribution allocates for every
// empty bucket too. HDR's layout is two rows of single values, then rows of buckets that double in width.
func appendBuckets(dst []Bucket, from *hdrhistogram.Histogram) []Bucket {
	counts := from.Export().Counts
	filled := 0
	for _, count := range counts {
		if count > 0 {
			filled++
		}
	}
	dst = slices.Grow(dst, filled)
	rowBits := bits.Len(uint(math.Pow10(int(from.SignificantFigures()))))
	for index, count := range counts {
		if count > 0 {
			widthBits := max(index>>rowBits-1, 0)
			lower := int64(index-widthBits<<rowBits) << widthBits
			dst = append(dst, Bucket{Upper: lower + (1<<widthBits - 1), Count: count})
		}
	}
	return dst
}
