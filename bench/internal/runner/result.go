package runner

import (
	"cmp"
	"encoding/json"
	"runtime"
	"slices"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/receive"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
)

// result gathers the facts once every goroutine has stopped.
func (r *run) result(sent receive.Sent) *results.Result {
	result := r.describe()
	r.sender.Report(result)
	r.receiver.Report(result, sent)
	r.monitor.Report(result)
	result.ShareCores(runtime.GOMAXPROCS(0))
	result.Outages = r.control.Outages()
	cutOff := slices.IndexFunc(result.Outages, func(outage results.Outage) bool { return outage.Who == results.Publishers })
	if cutOff >= 0 && !r.control.Aborted() {
		outage := result.Outages[cutOff]
		r.control.Record(results.Fault{Kind: results.PublishersCutOff, Detail: outage.Cause, WaitNs: outage.UntilNs - outage.FromNs, AtNs: outage.FromNs})
	}
	result.Faults = r.control.Faults()
	return results.Merge([]*results.Result{result}) // which sums and sorts the lanes' incidents
}

func (r *run) describe() *results.Result {
	s, window := r.plan.Scenario, r.control.Window.Span()
	resolved, _ := json.Marshal(s) // a resolved scenario holds nothing that JSON cannot
	result := &results.Result{
		Format: results.Format, Name: s.Name, RunID: r.plan.Worker.RunID, Scenario: resolved, Machine: results.ThisMachine(),
		StartedAt: time.Unix(0, window.StartNs).UTC(), WindowNs: window.LengthNs(), Target: r.routes.Publish.Describe().Transport,
		Series: make([]results.Second, (window.LengthNs()+int64(time.Second)-1)/int64(time.Second)),
		Workload: results.Workload{
			Seed: s.Seed, Pace: string(s.Pace()), Speed: s.Speed, Fixtures: s.Fixtures, Sports: s.Sports, Sources: s.Sources,
			ConflateNs: int64(s.Conflate), Publishers: s.Publishers, Subscribers: s.SubscriberCount(), QoS: s.QoS,
			Codec: cmp.Or(string(r.plan.Codec), "fragments"), Thresholds: s.Thresholds,
		},
	}
	if s.Pace() == scenarios.ByMatches {
		speed := s.SpeedProfile()
		if len(s.Stages) > 0 {
			result.Workload.Speed = (speed.AmountAt(s.End()) - speed.AmountAt(s.Warmup)) / s.Duration.Seconds()
		}
		if result.Workload.Speed > 0 {
			result.Workload.ConflateWallNs = int64(float64(s.Conflate) / result.Workload.Speed)
		}
	}
	r.plan.Source.Describe(&result.Workload)
	result.Target.Embedded = r.Embedded
	if r.routes.Subscribe != r.routes.Publish {
		result.SubscribeTo = new(r.routes.Subscribe.Describe().Transport)
	}
	return result
}
