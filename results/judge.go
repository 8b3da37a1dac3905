package results

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tickstorm/tickstorm/results/internal/units"
)

// undecided marks a finding that makes a run invalid without being either side's limit.
const undecided Culprit = ""

// judgement gathers what is wrong with a run. A finding against the broker fails it, and any other
// makes it invalid.
type judgement struct {
	*Result
	findings      []Fault
	limitedItself bool // tickstorm stalled or was too busy
}

func (j *judgement) find(by Culprit, format string, args ...any) {
	j.findings = append(j.findings, Fault{By: by, Reason: fmt.Sprintf(format, args...)})
}

// Judge sets Verdict, Reasons, Checks, LimitedBy, each Fault's By and Reason, and each Book's Converged
// and Excused. It reads only saved fields, so a loaded result is judged the same again. A rate or share that came from
// dividing by an empty window becomes 0. A result of an earlier format lacks facts that today's rules
// need, so it keeps the verdict that it was saved with.
func (r *Result) Judge() {
	if r.Format > 0 && r.Format < Format && r.Verdict != "" {
		return
	}
	r.zeroUndefined()
	r.Checks = []Check{}
	j := &judgement{Result: r}
	whole := r.asOneGroup()

	j.judgeFaults()
	j.judgeOwn()
	j.judgeOutages()
	j.judgeCorruption(whole)
	j.judgeSilence(whole)
	j.judgeScripted()
	j.judgePace()
	j.judgeBacklog()
	j.judgeClocks()
	limits := j.judgeThresholds(whole, r.Workload.Thresholds, nil)
	j.judgeUnsent(limits)
	j.judgeUnacknowledged(limits)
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
	j.judgeFullCores()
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
	whole := &Group{Messages: r.Messages.Ledger, Latency: r.Latency, LessOwn: r.LessOwn, Book: r.Book}
	for _, group := range r.Groups {
		whole.Subscribers += group.Subscribers
		whole.Disconnects += group.Disconnects
		whole.LostAfterStall += group.LostAfterStall
		whole.FirstCorrupt = cmp.Or(whole.FirstCorrupt, group.FirstCorrupt)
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

// judgeSilence keeps a run, or a group, that measured nothing from passing, whatever its thresholds allow.
func (j *judgement) judgeSilence(whole *Group) {
	switch {
	case len(j.Faults) > 0, j.leftWindowUnsent(), j.limitedItself:
	case whole.Subscribers == 0:
		if j.Rate.Achieved == 0 {
			j.find(undecided, "Nothing was published in the window, so nothing was measured. Raise --duration or the load.")
		}
	case j.lostEverything(whole):
		j.find(ByBroker, "Nothing was delivered in the measured window. Check that the broker routes these topics to the subscribers, and that they may read them.")
	case j.Rate.Delivered == 0 && whole.Latency[EndToEnd].Count() == 0: // probes, snapshots and heartbeats prove a path but load none
		j.find(undecided, "No subscriber%s had anything to receive in the window, so nothing was measured. Check the subscribers' filters, or raise --duration.", j.inEveryGroup())
	default:
		for i := range j.Groups {
			j.judgeSilentGroup(&j.Groups[i])
		}
	}
}

func (j *judgement) inEveryGroup() string {
	var names []string
	for _, g := range j.Groups {
		names = append(names, strconv.Quote(g.Name))
	}
	if len(names) == 0 {
		return ""
	}
	return " of group " + strings.Join(names, " or ")
}

func (j *judgement) judgeSilentGroup(g *Group) {
	switch {
	case g.Subscribers == 0, g.Latency[EndToEnd].Count() > 0 && g.Messages.Delivered > 0:
	case g.Messages.Lost > 0:
		j.find(ByBroker, "Nothing was delivered%s in the measured window. Check that the broker lets it read its topics.", j.where(g))
	default:
		j.find(undecided, "Group %q had no price to receive in the window, so it put no load on the broker. Check its filters and when it joins, or raise --duration.", g.Name)
	}
}

// judgeScripted requires the storm that the scenario describes. A run that was cut short has a better reason.
func (j *judgement) judgeScripted() {
	for _, s := range j.Scripted {
		if s.Happened < s.Planned && len(j.Faults) == 0 && j.Messages.Unsent == 0 {
			j.find(undecided, "%d of %d scripted %s incidents happened, so the load was not the one described. Each needs a match in play that can take it at that moment of match time: add fixtures, spread them with within, or move them.",
				s.Happened, s.Planned, s.Kind)
		}
	}
}

// judgeOutages fails a connection that never came back, even if its messages were all refetched.
func (j *judgement) judgeOutages() {
	for _, outage := range j.Outages {
		if lastedNs := outage.UntilNs - outage.FromNs; outage.Unended && !outage.Scripted && lastedNs > int64(time.Second) && len(j.Faults) == 0 {
			j.find(ByBroker, "Group %q lost the broker at %s s (%s), and was still without it when the run ended %s later.%s", outage.Who,
				units.Number(time.Duration(outage.FromNs).Seconds()), outage.Cause, units.Duration(lastedNs), j.adviseOnBroker("Look in the broker's log for the cause."))
		}
	}
}

// lostEverything allows for the probes and snapshots that arrived before the window.
func (j *judgement) lostEverything(g *Group) bool {
	silentWindow := j.Rate.Delivered == 0 || g.Name != "" && g.Latency[EndToEnd].Count() == 0
	return g.Messages.Lost > 0 && (g.Messages.Delivered == 0 || silentWindow)
}

// crossClockStages start on a publisher's clock and end on a subscriber's.
var crossClockStages = []Stage{EndToEnd, Staleness, Transit, Heartbeat}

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
