package results

import (
	"fmt"
	"slices"
	"time"

	"github.com/tickstorm/tickstorm/results/internal/units"
)

// judgeCorruption comes before loss, since a corrupt message is also lost and is the better reason.
func (j *judgement) judgeCorruption(whole *Group) {
	groups := j.Groups
	if len(groups) == 0 {
		groups = []Group{*whole}
	}
	for i := range groups {
		g := &groups[i]
		if m := g.Messages; m.Corrupt > 0 && !j.allows(g, corrupt) {
			j.find(ByBroker, "%s%s arrived corrupt.%s Look for something on the path that rewrites or truncates messages.",
				units.Plural(m.Corrupt, "message"), j.where(g), g.FirstCorrupt.sentence())
		}
		if m := g.Messages; m.Unverified > 0 {
			j.find(undecided, "%s%s arrived re-encoded and could not be compared with what was sent, which was too long ago or on a worker that could not be reached. Lower the load, or pass the bytes on unchanged.",
				units.Plural(m.Unverified, "message"), j.where(g))
		}
	}
}

// allows reports whether a threshold of the run or of the group takes the place of a count's default.
func (j *judgement) allows(g *Group, count string) bool {
	return slices.ContainsFunc(slices.Concat(j.Workload.Thresholds, g.Thresholds), func(expression string) bool {
		t, err := ParseThreshold(expression)
		return err == nil && t.Metric == count
	})
}

// whyLost says whose doing a group's loss was, as the end of a sentence and advice.
func (j *judgement) whyLost(g *Group, advice string) (Culprit, string) {
	switch missing := g.Messages.Lost - g.Messages.Corrupt; {
	case missing > 0 && g.LostAfterStall >= missing:
		return ByGenerator, ", which a stall of tickstorm's own may have caused. " + freeGenerator
	case j.brokerFaulted():
		return ByBroker, ", with the broker's fault above."
	case slices.ContainsFunc(j.Faults, func(fault Fault) bool { return fault.Kind == Interrupted }):
		return undecided, ", or they were still on their way when the run was interrupted."
	case g.Disconnects > 0:
		return ByBroker, fmt.Sprintf(", with %s.%s", units.Plural(g.Disconnects, "disconnect"), j.adviseOnBroker("Look in the broker's log for why a connection ended."))
	case g.Scripted && slices.ContainsFunc(j.Outages, func(outage Outage) bool { return outage.Who == g.Name }):
		return ByBroker, ", and were away for a while as scripted. Give the group a persistent session at QoS 1 or let it recover, or allow the loss with --threshold 'lost<=N'."
	case g.SilentNs > int64(time.Second) && !g.Scripted:
		return ByBroker, fmt.Sprintf(", and the path was silent for the last %s of the window.%s", units.Duration(g.SilentNs), j.adviseOnBroker("Check whether the broker or the network froze."))
	}
	return ByBroker, "." + j.adviseOnBroker(advice)
}

// hadOutage reports whether a group, or the publishers, lost a connection.
func (j *judgement) hadOutage(g *Group) bool {
	return slices.ContainsFunc(j.Outages, func(outage Outage) bool { return outage.Who == g.Name || outage.Who == Publishers })
}

// judgeDeliveries applies the defaults that no threshold replaced, and then checks the book.
func (j *judgement) judgeDeliveries(g *Group, limits countLimits) {
	m, where := g.Messages, j.where(g)
	switch {
	case limits.has(lost) || limits.has(unrecovered):
	case g.Recovers && (g.Scripted || j.hadOutage(g)):
		if m.Unrecovered() > 0 {
			j.find(ByBroker, "Subscribers%s never recovered %s of %s. Shorten the outage, or allow some with --threshold 'unrecovered<=N'.",
				where, units.Count(m.Unrecovered()), units.Plural(m.Lost, "lost message"))
		}
	case m.Lost > m.Corrupt || m.Lost > 0 && limits.has(corrupt):
		by, why := j.whyLost(g, "Check the broker's queue limits, lower the load, or allow some with --threshold 'lost<=N'.")
		j.find(by, "Subscribers%s lost %s of %s (%s)%s",
			where, units.Count(m.Lost), units.Plural(m.Expected, "expected message"), units.Percent(float64(m.Lost)/float64(max(m.Expected, m.Lost))), why)
	}
	ordered, exactlyOnce := j.Promises()
	if m.Reordered > 0 && ordered && !limits.has(reordered) {
		j.find(ByBroker, "%s%s arrived out of order, though the transport promises order. Look for parallel paths or retries, or allow some with --threshold 'reordered<=N'.",
			units.Plural(m.Reordered, "message"), where)
	}
	if m.Duplicated > 0 && exactlyOnce && !limits.has(duplicated) {
		j.find(ByBroker, "%s%s arrived again, though the transport promises exactly once. Look for bridges or retries, or allow some with --threshold 'duplicated<=N'.",
			units.Plural(m.Duplicated, "message"), where)
	}
	j.judgeBook(g, limits)
}

// Promises reports what the whole path guarantees: only what both of its ends do.
func (r *Result) Promises() (ordered, exactlyOnce bool) {
	far := r.SubscribeTo
	if far == nil {
		far = &r.Target
	}
	return r.Target.Ordered && far.Ordered, r.Target.ExactlyOnce && far.ExactlyOnce
}

func (j *judgement) judgeBook(g *Group, limits countLimits) {
	book, m, where := &g.Book, g.Messages, j.where(g)
	lossAllowed := limits[lost] || limits[unrecovered] && m.Unrecovered() > 0
	mishandled := m.Lost > 0 || m.Corrupt > 0 || m.Reordered > 0
	book.Excused = book.Damaged > 0 && mishandled &&
		(m.Lost == 0 || lossAllowed) && (m.Corrupt == 0 || limits[corrupt]) && (m.Reordered == 0 || limits[reordered])
	damaged := book.Damaged > 0 && !book.Excused

	if book.Diverged > 0 {
		j.find(ByBroker, "%s%s differed from the publisher's, though every message arrived in order. Look for something on the path that alters payloads.",
			units.Plural(book.Diverged, "fixture book"), where)
	}
	switch books := units.Plural(book.Damaged, "fixture book"); {
	case !damaged:
	case m.Lost > 0 && !lossAllowed || m.Corrupt > 0 && !limits[corrupt]:
		j.find(ByBroker, "The missing messages left %s%s wrong or unproved.", books, where)
	case m.Reordered > 0:
		j.find(ByBroker, "Reordering left %s%s wrong. Use a transport that keeps each fixture's order, or accept it with --threshold 'reordered<=N'.", books, where)
	default:
		j.find(ByBroker, "%s%s could not be proved right, for lack of a last digest. Let the run finish and drain.", books, where)
	}
	book.Converged = convergence(book.Diverged > 0 || damaged, book.Matched)
}

// concludeBook derives the run's outcome from its groups'.
func (r *Result) concludeBook() {
	var wrong, excused, unexcused bool
	var matched int64
	for _, group := range r.Groups {
		book := group.Book
		wrong = wrong || book.Converged != nil && !*book.Converged
		excused = excused || book.Excused
		unexcused = unexcused || book.Damaged > 0 && !book.Excused
		matched += book.Matched
	}
	r.Book.Converged, r.Book.Excused = convergence(wrong, matched), excused && !unexcused
}

func convergence(wrong bool, matched int64) *bool {
	if !wrong && matched == 0 {
		return nil
	}
	return new(!wrong)
}
