package results

// Histogram is a finished HDR histogram, held sparsely so that thousands merge quickly.
// The zero value is empty.
type Histogram struct {
	Buckets []Bucket // rising by Upper
	Max     int64    // the true largest sample
	Min     int64    // the true smallest, negative when two clocks disagree
	// OutOfRange counts samples that were negative or beyond the recorder's range. They are in
	// Buckets too: at zero, and at the largest of them.
	OutOfRange int64
}

// Bucket counts the samples whose HDR bucket ends at Upper.
type Bucket struct {
	Upper int64
	Count int64
}
