package results

import (
	"fmt"
	"math"
	"slices"

	"github.com/tickstorm/tickstorm/results/internal/units"
)

// busyLimit is the share of its time beyond which a subscriber, not the broker, sets the latency.
const busyLimit = 0.9

// undecided marks a finding that makes a run invalid without being either side's limit.
const undecided Culprit = ""

// judgement gathers what is wrong with a run. A finding against the broker fails it, and any other
// makes it invalid.
type judgement struct {
	*Result
	findings []Fault
}

func (j *judgement) find(by Culprit, format string, args ...any) {
	j.findings = append(j.findings, Fault{By: by, Reason: fmt.Sprintf(format, args...)})
}

// Judge sets Verdict, Reasons, Checks, LimitedBy, each Fault's By and Reason, and each Book's Converged
// and Excused. It reads only saved fields, so a loaded result is judged the same again. A rate or share that came from
// dividing by an empty window becomes 0.
func (r *Result) Judge() {
	r.zeroUndefined()
	r.Checks = []Check{}
	for i, fault := range r.Faults {
		r.Faults[i] = fault.judged()
	}
	j := &judgement{Result: r, findings: slices.Clone(r.Faults)}
	whole := r.asOneGroup()

	j.judgeSilence(whole)
	j.judgeBusySubscribers()
	j.judgePace()
	j.judgeBacklog()
	j.judgeClocks()
	limits := j.judgeThresholds(whole, r.Workload.Thresholds, nil)
	j.judgeUnsent(limits)
	if len(r.Groups) == 0 {
		j.judgeDeliveries(whole, limits)
		r.Book = whole.Book
	} else {
		for i := range r.Groups {
			group := &r.Groups[i]
			j.judgeDeliveries(group, j.judgeThresholds(group, group.Thresholds, limits))
		}
		r.concludeBook()
	}
	j.conclude()
}

func (r *Result) zeroUndefined() {
	figures := []*float64{
		r.Rate.Target, &r.Rate.Achieved, &r.Rate.Delivered, &r.Rate.Ticks, &r.Rate.BytesPerSec,
		&r.Generator.SubscriberShare, &r.Generator.CPUCores,
	}
	for i := range r.Groups {
		figures = append(figures, &r.Groups[i].BusiestShare)
	}
	for _, figure := range figures {
		if figure != nil && (math.IsNaN(*figure) || math.IsInf(*figure, 0)) {
			*figure = 0
		}
	}
}

// asOneGroup is the whole run as a group without a name.
func (r *Result) asOneGroup() *Group {
	whole := &Group{Messages: r.Messages.Ledger, Latency: r.Latency, Book: r.Book}
	for _, group := range r.Groups {
		whole.Subscribers += group.Subscribers
		whole.Disconnects += group.Disconnects
	}
	whole.Subscribers = max(whole.Subscribers, r.Workload.Subscribers)
	return whole
}

// conclude puts the reasons that decide the verdict first.
func (j *judgement) conclude() {
	j.Verdict, j.LimitedBy, j.Reasons = Pass, "", []string{}
	var failures []string
	for _, finding := range j.findings {
		switch {
		case slices.Contains(j.Reasons, finding.Reason) || slices.Contains(failures, finding.Reason):
		case finding.By == ByBroker:
			failures = append(failures, finding.Reason)
		default:
			j.Reasons = append(j.Reasons, finding.Reason)
		}
	}
	if len(failures) > 0 {
		j.Verdict, j.LimitedBy = Fail, ByBroker
	}
	if len(j.Reasons) > 0 {
		j.Verdict = Invalid
	}
	if anyBy(j.findings, ByGenerator) {
		j.LimitedBy = ByGenerator
	}
	j.Reasons = append(j.Reasons, failures...)
}

func anyBy(faults []Fault, by Culprit) bool {
	return slices.ContainsFunc(faults, func(fault Fault) bool { return fault.By == by })
}

// brokerFaulted means that missing samples, a low rate and lag need no other explanation.
func (j *judgement) brokerFaulted() bool { return anyBy(j.Faults, ByBroker) }

// where names a group in a sentence, unless there is no other that it could be.
func (j *judgement) where(g *Group) string {
	if g.Name == "" || len(j.Groups) < 2 {
		return ""
	}
	return fmt.Sprintf(" in group %q", g.Name)
}

// judgeSilence keeps a run that measured nothing from passing, whatever its thresholds allow.
func (j *judgement) judgeSilence(whole *Group) {
	switch {
	case len(j.Faults) > 0:
	case whole.Subscribers == 0:
		if j.Rate.Achieved == 0 {
			j.find(undecided, "Nothing was published in the window, so nothing was measured. Raise --duration or the load.")
		}
	case j.lostEverything(whole):
		j.find(ByBroker, "Nothing was delivered in the measured window. Check that the broker routes these topics to the subscribers, and that they may read them.")
	case j.Rate.Delivered == 0: // probes, snapshots and heartbeats prove a path but load none
		j.find(undecided, "No subscriber had anything to receive in the window, so nothing was measured. Check the subscribers' filters, or raise --duration.")
	}
}

// lostEverything allows for the probes and snapshots that arrived before the window.
func (j *judgement) lostEverything(g *Group) bool {
	silentWindow := j.Rate.Delivered == 0 || g.Name != "" && g.Latency[EndToEnd].Count() == 0
	return g.Messages.Lost > 0 && (g.Messages.Delivered == 0 || silentWindow)
}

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

func (j *judgement) judgeBusySubscribers() {
	for i := range j.Groups {
		if group := &j.Groups[i]; !group.Scripted && group.BusiestShare > busyLimit {
			j.find(ByGenerator, "A subscriber%s was busy for %s of the window, so the latency is tickstorm's own. Lower the load, or split the feed between subscribers with filters.",
				j.where(group), units.Percent(group.BusiestShare))
		}
	}
	if share := j.Generator.SubscriberShare; share > busyLimit {
		j.find(ByGenerator, "The subscribers took %s of this machine's cores, so the latency is tickstorm's own. Use fewer subscribers, more cores, or tickstorm fleet.", units.Percent(share))
	}
}

// crossClockStages start on a publisher's clock and end on a subscriber's.
var crossClockStages = []Stage{EndToEnd, Staleness, Transit}

func (j *judgement) judgeClocks() {
	if j.Fleet == nil {
		return
	}
	var earliestNs int64
	for _, stage := range crossClockStages {
		earliestNs = min(earliestNs, j.Latency[stage].Min)
		for _, group := range j.Groups {
			earliestNs = min(earliestNs, group.Latency[stage].Min)
		}
	}
	if earliestNs < -j.Fleet.ClockUncertaintyNs {
		j.find(undecided, "A message seemed to arrive %s before it was sent, though the workers' clocks should agree within %s. Synchronise the nodes' clocks and run again.",
			units.Duration(-earliestNs), units.Duration(j.Fleet.ClockUncertaintyNs))
	}
}
