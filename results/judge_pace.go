package results

import (
	"fmt"
	"slices"
	"time"

	"github.com/tickstorm/tickstorm/results/internal/units"
)

const (
	leastRateShare = 0.99
	// A backlog grows when latency's floor rises, twice running, by more than both of these.
	backlogStep      = 5 * time.Millisecond
	backlogStepShare = 0.005 // of a third of the window

	lightenBroker    = "Lower the load or give the broker more resources."
	lightenGenerator = "Lower the load, add --publishers, or give tickstorm cores of its own."
)

// whyBehind says who kept the publishers from their schedule, as the end of a sentence and advice.
func (j *judgement) whyBehind() (Culprit, string) {
	switch {
	case j.brokerFaulted():
		return ByBroker, ", because of the broker's fault above."
	case anyBy(j.Faults, ByGenerator):
		return ByGenerator, ", in a run that did not go to plan."
	case j.mostlyBlocked():
		return ByBroker, ", because the broker pushed back." + j.adviseOnBroker(lightenBroker)
	}
	return ByGenerator, ", because tickstorm itself could not keep up. " + lightenGenerator
}

func (j *judgement) mostlyBlocked() bool { return j.Generator.BlockedNs > j.Generator.BehindNs/2 }

// MissedRate reports whether a paced run fell short of 99% of its target.
func (r *Result) MissedRate() bool {
	if r.Rate.Target == nil {
		return false
	}
	// One message is allowed for the rounding of a slow rate to whole messages.
	return (*r.Rate.Target*leastRateShare-r.Rate.Achieved)*time.Duration(r.WindowNs).Seconds() > 1
}

func (j *judgement) judgePace() {
	if j.MissedRate() {
		by, why := j.whyBehind()
		var leftOver string
		if j.Messages.Unsent > 0 {
			leftOver = fmt.Sprintf(", leaving %s unsent", units.Plural(j.Messages.Unsent, "message"))
		}
		j.find(by, "The rate reached %s of the %s msg/s asked for%s%s", units.Number(j.Rate.Achieved), units.Number(*j.Rate.Target), leftOver, why)
	}
}

func (j *judgement) judgeUnsent(limits countLimits) {
	if j.Messages.Unsent > 0 && !limits.has(unsent) && !j.MissedRate() {
		by, why := j.whyBehind()
		j.find(by, "The publishers left %s unsent%s", units.Plural(j.Messages.Unsent, "message"), why)
	}
}

// leftWindowUnsent reports whether the publishers fell so far behind that the window may be empty.
func (j *judgement) leftWindowUnsent() bool { return j.Messages.Unsent > 0 && j.MissedRate() }

func (j *judgement) judgeUnacknowledged(limits countLimits) {
	if m := j.Messages; m.Unacknowledged > 0 && !limits.has(unacknowledged) && !anyBy(j.Faults, ByGenerator) {
		why := "." + j.adviseOnBroker("Look in the broker's log for the cause.")
		if j.brokerFaulted() {
			why = ", with the broker's fault above."
		}
		j.find(ByBroker, "The broker left %s of %s unacknowledged%s", units.Count(m.Unacknowledged), units.Plural(m.Published, "published message"), why)
	}
}

// judgeBacklog watches the fastest delivery of each third of the window. A storm raises the
// percentiles for a while, but only a queue that never empties raises the floor.
func (j *judgement) judgeBacklog() {
	seconds := len(j.Series)
	if j.Rate.Target == nil || seconds < 3 || j.WindowNs < int64(3*time.Second) {
		return
	}
	stepNs := max(int64(backlogStep), int64(backlogStepShare*float64(j.WindowNs)/3))
	var floorNs [3]int64
	for third := range floorNs {
		var sampled bool
		floorNs[third], sampled = fastest(j.Series[third*seconds/3 : (third+1)*seconds/3])
		if !sampled || third > 0 && floorNs[third]-floorNs[third-1] <= stepNs {
			return
		}
	}
	by, why := ByBroker, ", because messages queued on their way to the subscribers."+j.adviseOnBroker(lightenBroker)
	if len(j.Groups) > 0 && !slices.ContainsFunc(j.Groups, func(g Group) bool { return !g.Scripted }) {
		why += " Every group is scripted, so if it is slow on purpose, add a healthy one to judge the broker by."
	}
	// A backlog at the publishers delays the whole last third, which p90 lies in.
	if j.Latency[SendLag].estimate(90) > (floorNs[2]-floorNs[0])/2 {
		by, why = j.whyBehind()
	}
	j.find(by, "A backlog grew through the window, with the fastest delivery slowing from %s to %s%s", units.Duration(floorNs[0]), units.Duration(floorNs[2]), why)
}

func fastest(series []Second) (ns int64, sampled bool) {
	for _, second := range series {
		if len(second.EndToEnd.Buckets) > 0 && (!sampled || second.EndToEnd.Min < ns) {
			ns, sampled = second.EndToEnd.Min, true
		}
	}
	return ns, sampled
}
