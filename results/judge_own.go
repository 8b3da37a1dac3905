package results

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tickstorm/tickstorm/results/internal/units"
)

const (
	// busyLimit is the share of its time beyond which a subscriber, not the broker, sets the latency.
	busyLimit = 0.9
	// ownLimit is how much of p99 tickstorm may cause, if that is also over half of it.
	ownLimit = 25 * time.Millisecond
	// ownLimitOnFullCores is how much of p99 shows that tickstorm fell behind, if that is also over a quarter of it.
	ownLimitOnFullCores = 5 * time.Millisecond
	// unseenWait is how long a message can wait for a full core without showing as a stall.
	unseenWait = 3 * time.Millisecond
	// longStall is enough to cost a connection, or to spoil an unpaced run's rate.
	longStall = 250 * time.Millisecond

	freeGenerator     = "Give tickstorm cores of its own, or lower the load."
	spreadSubscribers = "Use fewer subscribers, more cores, or tickstorm fleet."
)

// ShareCores sets Generator.SubscriberShare from the CPU time of processes that shared some cores.
// With many connections most of the work is in their reads, which only CPU time shows. Where that
// time includes a broker's or an unpaced publisher's, it only bounds the share.
func (r *Result) ShareCores(cores int) {
	g := &r.Generator
	share := min(g.CPUCores/float64(cores), 1)
	onlyPublishes := r.Workload.Subscribers == 0 || len(r.Groups) > 0 && !slices.ContainsFunc(r.Groups, func(group Group) bool { return group.Subscribers > 0 })
	if !onlyPublishes && r.Rate.Target != nil && r.Target.Embedded != InProcess {
		g.SubscriberShare = max(g.SubscriberShare, share)
	} else {
		g.SubscriberShare = min(g.SubscriberShare, share)
	}
}

func (s Stall) lengthNs() int64 { return s.UntilNs - s.FromNs }

func (s Stall) String() string {
	return fmt.Sprintf("stalled for %s at %s s", units.Duration(s.lengthNs()), units.Number(time.Duration(s.FromNs).Seconds()))
}

// stallBefore finds a long stall that an event at some instant may follow from.
func (r *Result) stallBefore(atNs int64) (Stall, bool) {
	at := slices.IndexFunc(r.Generator.Stalls, func(s Stall) bool {
		return s.lengthNs() >= int64(longStall) && atNs >= s.FromNs && atNs <= s.UntilNs+max(s.lengthNs(), int64(time.Second))
	})
	if at < 0 {
		return Stall{}, false
	}
	return r.Generator.Stalls[at], true
}

// judgeOwn finds the ways in which tickstorm got into its own figures. After one of them, no
// reason advises changing the broker.
func (j *judgement) judgeOwn() {
	before := len(j.findings)
	j.judgeStalls()
	j.judgeBusySubscribers()
	j.limitedItself = len(j.findings) > before || j.fellBehindOnFullCores()
}

func (j *judgement) judgeStalls() {
	for _, outage := range j.Outages {
		if stall, found := j.stallBefore(outage.FromNs); found && !outage.Scripted {
			j.find(ByGenerator, "tickstorm %s, and lost a connection just afterwards. %s", stall, freeGenerator)
			return
		}
	}
	if j.Rate.Target == nil {
		j.judgeUnpacedStalls()
		return
	}
	if stalls := j.Generator.Stalls; j.Messages.Unsent > 0 && !j.mostlyBlocked() && !j.brokerFaulted() && len(stalls) > 0 && stalls[0].lengthNs() >= int64(longStall) {
		j.find(ByGenerator, "tickstorm %s, and did not catch up. %s", stalls[0], freeGenerator)
		return
	}
	if len(j.Groups) == 0 {
		j.judgeOwnShare("", SendLag, j.Latency[SendLag].Histogram, j.Generator.OwnLag)
	}
	for i := range j.Groups {
		g := &j.Groups[i]
		if j.judgeOwnShare(j.where(g), EndToEnd, g.Latency[EndToEnd].Histogram, g.Latency[Own].Histogram) {
			return
		}
	}
}

// judgeOwnShare reports whether tickstorm caused too much of a stage's p99.
func (j *judgement) judgeOwnShare(where string, stage Stage, samples, own Histogram) bool {
	ns, ownNs := samples.estimate(99), own.estimate(99)
	if ownNs <= int64(ownLimit) || 2*ownNs <= ns {
		return false
	}
	how := "stalled or fell behind"
	if stalls := j.Generator.Stalls; len(stalls) > 0 && stalls[0].lengthNs() > int64(ownLimit) {
		how = stalls[0].String()
	}
	j.find(ByGenerator, "tickstorm %s, and itself caused %s of the %s at p99 of %s%s. %s", how, units.Duration(min(ownNs, ns)), units.Duration(ns), stage, where, freeGenerator)
	return true
}

// judgeUnpacedStalls protects the rate, which is all that an unpaced run measures.
func (j *judgement) judgeUnpacedStalls() {
	var stalledNs int64
	for _, stall := range j.Generator.Stalls {
		if stall.lengthNs() >= int64(longStall) {
			stalledNs += max(min(stall.UntilNs, j.WindowNs)-max(stall.FromNs, 0), 0)
		}
	}
	if float64(stalledNs) > (1-leastRateShare)*float64(j.WindowNs) {
		j.find(ByGenerator, "tickstorm stalled for %s of the window, which lowered the rate. Give it cores of its own.", units.Duration(stalledNs))
	}
}

func (j *judgement) judgeBusySubscribers() {
	for i := range j.Groups {
		if group := &j.Groups[i]; !group.Scripted && group.BusiestShare > busyLimit {
			j.find(ByGenerator, "A subscriber%s was busy for %s of the window, so the latency is tickstorm's own. Lower the load, or split the feed between subscribers with filters.",
				j.where(group), units.Percent(group.BusiestShare))
		}
	}
}

// fellBehindOnFullCores needs more than full cores, since reads and writes grow larger and cheaper
// as the load rises.
func (j *judgement) fellBehindOnFullCores() bool {
	ownNs := j.Latency[Own].estimate(99)
	return j.HadFullCores() && ownNs > int64(ownLimitOnFullCores) && 4*ownNs > j.Latency[EndToEnd].estimate(99)
}

// judgeFullCores comes last. A run that met every check on full cores has passed.
func (j *judgement) judgeFullCores() {
	if len(j.findings) > 0 && j.fellBehindOnFullCores() {
		reason := fmt.Sprintf("%s, and tickstorm fell behind. %s", j.describeFullCores(), spreadSubscribers)
		j.findings = slices.Insert(j.findings, len(j.Faults), Fault{By: ByGenerator, Reason: reason})
	}
}

// HadFullCores reports whether subscribing left the cores so little time that messages waited for them.
func (r *Result) HadFullCores() bool { return r.Generator.SubscriberShare > busyLimit }

func (r *Result) describeFullCores() string {
	return "The subscribers took " + units.Percent(r.Generator.SubscriberShare) + " of this machine's cores"
}

// judgeFaults words the faults. One that would be the broker's is not, if it follows a long stall.
func (j *judgement) judgeFaults() {
	for i, fault := range j.Faults {
		fault = fault.judged()
		if stall, found := j.stallBefore(fault.AtNs); found && fault.By == ByBroker && fault.AtNs != 0 {
			evidence, _, _ := strings.Cut(fault.Reason, ". ")
			fault.By, fault.Reason = ByGenerator, fmt.Sprintf("tickstorm %s, which may be why this happened: %s.", stall, strings.TrimSuffix(evidence, "."))
		}
		j.Faults[i], j.findings = fault, append(j.findings, fault)
	}
}

// adviseOnBroker gives a step to take on the broker, unless tickstorm's own trouble comes first.
func (j *judgement) adviseOnBroker(advice string) string {
	if j.limitedItself {
		return ""
	}
	return " " + advice
}
