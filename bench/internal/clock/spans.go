package clock

import "sort"

// maxSpans bounds a Spans. Beyond it the older half is forgotten.
const maxSpans = 1 << 14

// Spans is a list of stretches of time that do not overlap, oldest first. Add never changes what
// a copy can see, so a copy may be read while the original grows.
type Spans []countedSpan

type countedSpan struct {
	Span
	beforeNs int64 // the length of all earlier spans
}

// Add appends the part of a span that lies after the others.
func (s *Spans) Add(span Span) {
	var beforeNs int64
	if len(*s) > 0 {
		last := (*s)[len(*s)-1]
		span.StartNs, beforeNs = max(span.StartNs, last.EndNs), last.beforeNs+last.LengthNs()
	}
	if len(*s) == maxSpans {
		*s = append(make(Spans, 0, maxSpans), (*s)[maxSpans/2:]...)
	}
	if span.LengthNs() > 0 {
		*s = append(*s, countedSpan{span, beforeNs})
	}
}

// OverlapNs is how much of an interval the spans cover.
func (s Spans) OverlapNs(fromNs, untilNs int64) int64 {
	if len(s) == 0 || fromNs >= s[len(s)-1].EndNs {
		return 0
	}
	return s.overlapNs(fromNs, untilNs)
}

func (s Spans) overlapNs(fromNs, untilNs int64) int64 {
	return max(s.coveredBeforeNs(untilNs)-s.coveredBeforeNs(fromNs), 0)
}

func (s Spans) coveredBeforeNs(atNs int64) int64 {
	i := len(s) - 1
	if s[i].StartNs > atNs {
		i = max(sort.Search(i, func(i int) bool { return s[i].StartNs > atNs })-1, 0)
	}
	return s[i].beforeNs + s[i].OverlapNs(s[i].StartNs, atNs)
}
