package results

import (
	"cmp"
	"slices"
)

// Merge combines the parts of one run, such as its workers' results, and leaves them unchanged.
// The description of the run is the first part's. The outcome is not judged.
//
// A merged result can be a part again. Merging each part into the total as it is loaded keeps
// memory flat, however many there are.
func Merge(parts []*Result) *Result {
	total := &Result{Format: Format}
	if len(parts) == 0 {
		return total
	}
	first := parts[0]
	total.Format = cmp.Or(first.Format, Format)
	total.Name, total.RunID, total.Command, total.StartedAt = first.Name, first.RunID, first.Command, first.StartedAt
	total.Scenario, total.Workload, total.Machine = first.Scenario, first.Workload, first.Machine
	for _, part := range parts {
		total.add(part)
	}
	slices.SortStableFunc(total.Outages, func(a, b Outage) int { return cmp.Compare(a.FromNs, b.FromNs) })
	total.Incidents = sumMarkers(total.Incidents)
	return total
}

func (r *Result) add(part *Result) {
	// A worker that only publishes, or only subscribes, may know one end of the path.
	if r.Target.Name == "" {
		r.Target = part.Target
	}
	r.SubscribeTo = cmp.Or(r.SubscribeTo, part.SubscribeTo)
	if part.Fleet != nil {
		known := cmp.Or(r.Fleet, &Fleet{})
		r.Fleet = &Fleet{Workers: max(known.Workers, part.Fleet.Workers), ClockUncertaintyNs: max(known.ClockUncertaintyNs, part.Fleet.ClockUncertaintyNs)}
	}
	r.WindowNs = max(r.WindowNs, part.WindowNs)
	r.Messages.Add(part.Messages)
	r.Rate.add(part.Rate)
	r.Latency.Merge(part.Latency)
	r.LessOwn.Merge(part.LessOwn)
	r.Book.Add(part.Book)
	r.PayloadSizes.Merge(part.PayloadSizes)
	r.Generator.add(part.Generator)
	r.Incidents = append(r.Incidents, part.Incidents...)
	for _, group := range part.Groups {
		r.addGroup(group)
	}
	r.Series = append(r.Series, make([]Second, max(len(part.Series)-len(r.Series), 0))...)
	for i, second := range part.Series {
		r.Series[i].Add(second)
	}
	for _, outage := range part.Outages {
		r.addOutage(outage)
	}
	for _, scripted := range part.Scripted {
		if at := slices.IndexFunc(r.Scripted, func(known Scripted) bool { return known.Kind == scripted.Kind }); at >= 0 {
			r.Scripted[at].Happened += scripted.Happened
		} else {
			r.Scripted = append(r.Scripted, scripted)
		}
	}
	r.Leftovers = append(r.Leftovers, part.Leftovers...)
	for _, fault := range part.Faults {
		if !slices.Contains(r.Faults, fault) {
			r.Faults = append(r.Faults, fault)
		}
	}
}

// Add sums other into m, its ledger included.
func (m *Messages) Add(other Messages) {
	m.Ticks += other.Ticks
	m.Published += other.Published
	m.Conflated += other.Conflated
	m.Unsent += other.Unsent
	m.Unacknowledged += other.Unacknowledged
	m.PayloadBytes += other.PayloadBytes
	m.Ledger.Add(other.Ledger)
}

// Add sums other into l.
func (l *Ledger) Add(other Ledger) {
	l.Expected += other.Expected
	l.Delivered += other.Delivered
	l.Lost += other.Lost
	l.Recovered += other.Recovered
	l.Duplicated += other.Duplicated
	l.Reordered += other.Reordered
	l.Foreign += other.Foreign
	l.Corrupt += other.Corrupt
	l.Unverified += other.Unverified
}

// Unrecovered is the part of Lost that was never refetched.
func (l Ledger) Unrecovered() int64 { return l.Lost - l.Recovered }

// Add sums other's counts into b. Converged and Excused are left for Judge.
func (b *Book) Add(other Book) {
	b.Keepers += other.Keepers
	b.Matched += other.Matched
	b.Diverged += other.Diverged
	b.Damaged += other.Damaged
	b.Unchecked = cmp.Or(b.Unchecked, other.Unchecked)
}

// Add sums other into s.
func (s *Second) Add(other Second) {
	s.Offered += other.Offered
	s.Published += other.Published
	s.PayloadBytes += other.PayloadBytes
	s.Delivered += other.Delivered
	s.Arrived += other.Arrived
	s.EndToEnd.Merge(other.EndToEnd)
}

func (r *Rate) add(other Rate) {
	if other.Target != nil {
		r.Target = new(*cmp.Or(r.Target, new(0.0)) + *other.Target)
	}
	r.Achieved += other.Achieved
	r.Delivered += other.Delivered
	r.Ticks += other.Ticks
	r.BytesPerSec += other.BytesPerSec
}

// maxStalls bounds the list of a fleet's.
const maxStalls = 128

func (g *Generator) add(other Generator) {
	g.Version = cmp.Or(g.Version, other.Version)
	g.BehindNs += other.BehindNs
	g.BlockedNs += other.BlockedNs
	g.OwnLag.Merge(other.OwnLag)
	g.SubscriberShare = max(g.SubscriberShare, other.SubscriberShare) // one saturated worker spoils the run
	g.CPUCores += other.CPUCores
	g.PeakRSSBytes += other.PeakRSSBytes
	g.Stalls = slices.Concat(g.Stalls, other.Stalls)
	slices.SortStableFunc(g.Stalls, func(a, b Stall) int { return cmp.Compare(b.lengthNs(), a.lengthNs()) })
	g.Stalls = g.Stalls[:min(len(g.Stalls), maxStalls)]
}

func (r *Result) addGroup(other Group) {
	at := slices.IndexFunc(r.Groups, func(g Group) bool { return g.Name == other.Name })
	if at < 0 {
		at, r.Groups = len(r.Groups), append(r.Groups, Group{Name: other.Name, Thresholds: other.Thresholds})
	}
	g := &r.Groups[at]
	if g.Subscribers == 0 || other.Subscribers > 0 && other.SilentNs < g.SilentNs {
		g.SilentNs = other.SilentNs
	}
	g.Subscribers += other.Subscribers
	g.LessOwn.Merge(other.LessOwn)
	g.FirstCorrupt = cmp.Or(g.FirstCorrupt, other.FirstCorrupt)
	g.LostAfterStall += other.LostAfterStall
	g.Messages.Add(other.Messages)
	g.Latency.Merge(other.Latency)
	g.Book.Add(other.Book)
	g.BusiestShare = max(g.BusiestShare, other.BusiestShare)
	g.Scripted = g.Scripted || other.Scripted
	g.Recovers = g.Recovers || other.Recovers
	g.Disconnects += other.Disconnects
}

// addOutage joins the overlapping outages of the same connections, which several workers each saw a part of.
func (r *Result) addOutage(outage Outage) {
	r.Outages = slices.DeleteFunc(r.Outages, func(known Outage) bool {
		if known.Who != outage.Who || known.Scripted != outage.Scripted || known.FromNs > outage.UntilNs || outage.FromNs > known.UntilNs {
			return false
		}
		outage.FromNs, outage.UntilNs = min(known.FromNs, outage.FromNs), max(known.UntilNs, outage.UntilNs)
		outage.Connections += known.Connections
		outage.Unended = outage.Unended || known.Unended
		outage.Cause = cmp.Or(known.Cause, outage.Cause)
		return true
	})
	r.Outages = append(r.Outages, outage)
}

func sumMarkers(markers []Marker) []Marker {
	order := func(a, b Marker) int { return cmp.Or(cmp.Compare(a.Second, b.Second), cmp.Compare(a.Kind, b.Kind)) }
	slices.SortFunc(markers, order)
	summed := markers[:0]
	for _, marker := range markers {
		if last := len(summed) - 1; last >= 0 && order(summed[last], marker) == 0 {
			summed[last].Count += marker.Count
		} else {
			summed = append(summed, marker)
		}
	}
	return summed
}
