package results

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tickstorm/tickstorm/results/internal/units"
)

// countLimits holds the counts that have thresholds, and whether all of a count's were met.
type countLimits map[string]bool

func (c countLimits) has(count string) bool {
	_, has := c[count]
	return has
}

// judgeThresholds checks a group's thresholds, and returns the count limits that apply to it.
func (j *judgement) judgeThresholds(g *Group, expressions []string, inherited countLimits) countLimits {
	limits := countLimits{}
	maps.Copy(limits, inherited)
	for _, expression := range expressions {
		check := Check{Expression: expression, Group: g.Name}
		switch t, err := ParseThreshold(expression); {
		case err != nil:
			j.find(undecided, "Could not judge %v", err)
		case t.Stage != "":
			check.Observed, check.Met = j.checkLatency(g, t)
		case rates[t.Metric] != nil:
			check.Observed, check.Met = j.checkRate(t)
		default:
			check.Observed, check.Met = j.checkCount(g, t)
			limits[t.Metric] = check.Met && (limits[t.Metric] || !limits.has(t.Metric))
		}
		j.Checks = append(j.Checks, check)
	}
	return limits
}

func (j *judgement) missed(g *Group, t Threshold, observed string) string {
	return fmt.Sprintf("%s was %s%s, which misses %s", t.Metric, observed, j.where(g), t)
}

func (j *judgement) checkCount(g *Group, t Threshold) (observed string, met bool) {
	count := counts[t.Metric](j.Result, g)
	observed, met = units.Count(count), t.holds(float64(count))
	if !met {
		const advice = "Look in the broker's log for the cause, or change the threshold."
		by, why := ByBroker, "."+j.adviseOnBroker(advice)
		switch t.Metric {
		case unsent:
			by, why = j.whyBehind()
		case lost, unrecovered:
			by, why = j.whyLost(g, advice)
		case corrupt:
			why = "." + g.FirstCorrupt.sentence()
		}
		j.find(by, "%s%s", j.missed(g, t, observed), why)
	}
	return observed, met
}

func (j *judgement) checkRate(t Threshold) (observed string, met bool) {
	rate := rates[t.Metric](j.Rate)
	observed, met = units.Number(rate)+" msg/s", t.holds(rate)
	if !met {
		by, why := ByBroker, ". Change the load or the threshold."
		if !t.isCeiling() && (j.MissedRate() || j.Rate.Target == nil) && !j.sentEnoughFor(t) {
			by, why = j.whyBehind()
		}
		j.find(by, "%s%s", j.missed(&Group{}, t, observed), why)
	}
	return observed, met
}

// sentEnoughFor reports whether a delivered rate would have been met had the broker kept up.
func (j *judgement) sentEnoughFor(t Threshold) bool {
	fanOut := float64(j.Messages.Expected) / float64(max(j.Messages.Published, 1))
	return t.Metric == deliveredRate && t.holds(j.Rate.Achieved*fanOut)
}

// ownStages time nothing but tickstorm.
var ownStages = []Stage{Own, Encode, ReceiveWait, Apply, MergePatch}

func (j *judgement) checkLatency(g *Group, t Threshold) (observed string, met bool) {
	samples, lessOwn := g.Latency[t.Stage], g.LessOwn[t.Stage]
	if slices.Contains([]Stage{SendLag, Encode, Ack}, t.Stage) {
		samples, lessOwn = j.Latency[t.Stage], j.LessOwn[t.Stage] // no group has the publishers' stages
	}
	ns, enough := samples.Percentile(t.Percentile)
	if !enough {
		j.findTooFewSamples(g, t, samples.Count())
		return "", false
	}
	observed, met = units.Duration(ns), t.holds(float64(ns))
	if !met && observed == units.Duration(int64(t.Limit)) {
		observed = units.Count(ns) + " ns" // rounding would hide the miss
	}
	lessOwnNs := lessOwn.estimate(t.Percentile)
	switch {
	case j.clocksCouldOverturn(t, ns):
		j.find(undecided, "%s was %s%s, too close to %s to judge when the workers' clocks agree only within %s. Put the workers closer together, or widen the threshold.",
			t.Metric, observed, j.where(g), t, units.Duration(j.Fleet.ClockUncertaintyNs))
	case met:
	case slices.Contains(ownStages, t.Stage):
		j.find(ByGenerator, "%s. That stage is tickstorm's own work, so it says nothing of the broker. Give tickstorm cores of its own, or change the threshold.", j.missed(g, t, observed))
	case !j.brokerFaulted() && t.isCeiling() && lessOwn.Count() > 0 && t.holds(float64(lessOwnNs)):
		j.find(ByGenerator, "%s, but without tickstorm's own lag and stalls it was %s. %s", j.missed(g, t, observed), units.Duration(lessOwnNs), freeGenerator)
	case !j.brokerFaulted() && t.isCeiling() && lessOwn.Count() > 0 && j.HadFullCores() && t.holds(float64(lessOwnNs-int64(unseenWait))):
		j.find(ByGenerator, "%s. %s, which could explain that. %s", j.missed(g, t, observed), j.describeFullCores(), spreadSubscribers)
	case t.Stage == Staleness && t.isCeiling() && j.Workload.ConflateWallNs > ns/2:
		j.find(ByBroker, "%s. Most of that is the conflation window of %s; narrow it with --conflate.", j.missed(g, t, observed), units.Duration(j.Workload.ConflateWallNs))
	case t.Waits() && t.isCeiling():
		j.find(ByBroker, "%s.%s", j.missed(g, t, observed), j.adviseOnBroker(lightenBroker))
	default:
		j.find(ByBroker, "%s. Change the load or the threshold.", j.missed(g, t, observed))
	}
	return observed, met
}

func (j *judgement) findTooFewSamples(g *Group, t Threshold, count int64) {
	by, advice := undecided, " Raise --duration or the load, or use a lower percentile."
	switch {
	case j.brokerFaulted() || j.lostEverything(g) || j.leftWindowUnsent() && j.mostlyBlocked():
		by, advice = ByBroker, ""
	case len(j.Faults) > 0:
		advice = ""
	case g.Name == "" && slices.ContainsFunc(j.Groups, func(other Group) bool { return other.Scripted && other.Latency[t.Stage].Count() > count }):
		advice = " Scripted groups stay out of the run's latency; put the threshold on the group."
	case count == 0:
		advice = " Check that this run has that stage, or remove the threshold."
	}
	j.find(by, "%s could not be judged%s: it needs %s and had %s.%s", t, j.where(g), units.Plural(samplesNeeded(t.Percentile), "sample"), units.Count(count), advice)
}

func (j *judgement) clocksCouldOverturn(t Threshold, ns int64) bool {
	if j.Fleet == nil || !slices.Contains(crossClockStages, t.Stage) {
		return false
	}
	return t.holds(float64(ns-j.Fleet.ClockUncertaintyNs)) != t.holds(float64(ns+j.Fleet.ClockUncertaintyNs))
}
