package send

import (
	"slices"

	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/results"
)

// Report adds the sending side's figures to a result, once nothing is being sent.
func (s *Sender) Report(result *results.Result) {
	window := s.control.Window.Span()
	var total, handed sentSecond
	var lastHandedNs, lastDueNs, acked int64
	for _, l := range s.lanes {
		f := &l.figures
		result.Messages.Add(f.messages)
		result.PayloadSizes.Merge(f.sizes.Histogram())
		result.Latency.Add(results.SendLag, f.sendLag.Histogram())
		result.Latency.Add(results.Encode, f.encode.Histogram())
		result.LessOwn.Add(results.SendLag, f.pushBack.Histogram())
		l.meter.report(result)
		acked += l.meter.acked.Load()
		handed.add(f.handed)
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
	// A publisher that is far behind spends the window on the warm-up's messages. Its rate is what it sent meanwhile.
	if result.Messages.Unsent > 0 && window.PerSecond(handed.published, 0) > window.PerSecond(total.published, lastHandedNs) && handed.published < total.offered {
		total, lastHandedNs = handed, 0
	}
	result.Rate.Achieved = window.PerSecond(total.published, lastHandedNs)
	result.Rate.Ticks = window.PerSecond(total.ticks, lastHandedNs)
	result.Rate.BytesPerSec = window.PerSecond(total.payloadBytes, lastHandedNs)
	// Some transports acknowledge at every QoS.
	if acked > 0 || s.plan.Scenario.QoS > 0 {
		result.Messages.Unacknowledged = max(result.Messages.Published-acked, 0)
	}
	s.reportScripted(result)
}

// reportScripted compares the incidents that the scenario scripts with those that the feeds played.
func (s *Sender) reportScripted(result *results.Result) {
	for _, incident := range s.plan.Scenario.Incidents {
		at := slices.IndexFunc(result.Scripted, func(each results.Scripted) bool { return each.Kind == incident.Kind })
		if at < 0 {
			at, result.Scripted = len(result.Scripted), append(result.Scripted, results.Scripted{Kind: incident.Kind})
			for _, p := range s.publishers {
				result.Scripted[at].Happened += p.Forced(incident.Kind)
			}
		}
		result.Scripted[at].Planned += incident.Count
	}
}
