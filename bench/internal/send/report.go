package send

import (
	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/results"
)

// Report adds the sending side's figures to a result, once nothing is being sent.
func (s *Sender) Report(result *results.Result) {
	window := s.control.Window.Span()
	var total sentSecond
	var lastHandedNs, lastDueNs int64
	for _, l := range s.lanes {
		f := &l.figures
		result.Messages.Add(f.messages)
		result.PayloadSizes.Merge(f.sizes.Histogram())
		result.Latency.Add(results.SendLag, f.sendLag.Histogram())
		result.Latency.Add(results.Encode, f.encode.Histogram())
		result.Latency.Add(results.Ack, l.meter.histogram())
		result.Generator.OwnLag.Merge(f.ownLag.Histogram())
		result.Generator.BehindNs += f.lag.behindNs
		result.Generator.BlockedNs += f.lag.blockedNs
		lastHandedNs, lastDueNs = max(lastHandedNs, f.lastHandedNs), max(lastDueNs, f.lastDueNs)
		for second, sent := range f.seconds {
			total.add(sent)
			clock.At(&result.Series, second).Add(results.Second{Offered: sent.offered, Published: sent.published, PayloadBytes: sent.payloadBytes})
		}
		for key, count := range f.incidents {
			result.Incidents = append(result.Incidents, results.Marker{Second: key.second, Kind: key.kind, Count: count})
		}
	}
	schedule := window
	// A feed that ends has a window that lasts until all of it is sent, so falling behind would lower its target too.
	if !s.plan.Source.Endless() && result.Messages.Unsent == 0 && lastHandedNs-lastDueNs > int64(clock.OnTime) {
		schedule.EndNs = min(window.EndNs, lastDueNs+int64(clock.OnTime))
	}
	result.Rate.Target = s.pace.targetRate(total.offered, schedule)
	result.Rate.Achieved = window.PerSecond(total.published, lastHandedNs)
	result.Rate.Ticks = window.PerSecond(total.ticks, lastHandedNs)
	result.Rate.BytesPerSec = window.PerSecond(total.payloadBytes, lastHandedNs)
}
