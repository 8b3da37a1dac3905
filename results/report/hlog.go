package report

import (
	"errors"
	"io"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/tickstorm/tickstorm/results"
)

// writeIntervalLog writes each second's endToEnd histogram in HdrHistogram's log format.
func writeIntervalLog(w io.Writer, r *results.Result) error {
	log := hdrhistogram.NewHistogramLogWriter(w)
	baseMs, startMs := r.StartedAt.Truncate(time.Second).UnixMilli(), r.StartedAt.UnixMilli()
	log.SetBaseTime(baseMs)
	if err := errors.Join(log.OutputLogFormatVersion(), log.OutputComment("[endToEnd of "+Printable(r.Name)+": values in ns, Interval_Max in ms]"),
		log.OutputStartTime(baseMs), log.OutputBaseTime(baseMs), log.OutputLegend()); err != nil {
		return err
	}
	// Readers add intervals together, so all have one range.
	highestNs := int64(time.Second)
	for _, second := range r.Series {
		highestNs = max(highestNs, second.EndToEnd.Max)
	}
	interval := hdrhistogram.New(1, highestNs, 2) // the precision of the series
	spans := latencySpans(r.Series)
	for i, second := range r.Series {
		if spans[i] == 0 {
			continue
		}
		interval.Reset()
		for _, bucket := range second.EndToEnd.Buckets {
			if err := interval.RecordValues(max(min(bucket.Upper, second.EndToEnd.Max), 0), bucket.Count); err != nil {
				return err
			}
		}
		fromMs := int64(i) * 1000
		interval.SetStartTimeMs(startMs + fromMs)
		interval.SetEndTimeMs(startMs + min(fromMs+1000*int64(spans[i]), max(time.Duration(r.WindowNs).Milliseconds(), fromMs+1)))
		if err := log.OutputIntervalHistogram(interval); err != nil {
			return err
		}
	}
	return nil
}

// latencySpans gives how many seconds each second's histogram covers. In a very long run that has
// been saved, one covers its neighbours too, and theirs cover none.
func latencySpans(series []results.Second) []int {
	span, spans := results.SecondsPerHistogram(len(series)), make([]int, len(series))
	for i, second := range series {
		if i%span != 0 && len(second.EndToEnd.Buckets) > 0 {
			span = 1 // the series has not been folded
		}
	}
	for i := 0; i < len(series); i += span {
		spans[i] = span
	}
	return spans
}
