package results

import "github.com/tickstorm/tickstorm/results/internal/units"

// judgeDeliveries applies the defaults that no threshold replaced, and then checks the book.
func (j *judgement) judgeDeliveries(g *Group, limits countLimits) {
	m, where := g.Messages, j.where(g)
	switch {
	case limits.has(lost) || limits.has(unrecovered):
		// No allowance stretches to a whole group hearing nothing while the others did.
		if m.Delivered == 0 && m.Unrecovered() > 0 && j.Messages.Delivered > 0 {
			j.find(ByBroker, "Nothing was delivered%s. Check that the broker lets it read its topics.", where)
		}
	case g.Recovers && (g.Scripted || len(j.Outages) > 0):
		if m.Unrecovered() > 0 {
			j.find(ByBroker, "Subscribers%s never recovered %s of %s. Shorten the outage, or allow some with --threshold 'unrecovered<=N'.",
				where, units.Count(m.Unrecovered()), units.Plural(m.Lost, "lost message"))
		}
	case m.Lost > 0:
		advice := ". Check the broker's queue limits, lower the load, or allow some with --threshold 'lost<=N'."
		if j.brokerFaulted() {
			advice = ", with the broker's fault above."
		}
		j.find(ByBroker, "Subscribers%s lost %s of %s (%s)%s",
			where, units.Count(m.Lost), units.Plural(m.Expected, "expected message"), units.Percent(float64(m.Lost)/float64(max(m.Expected, m.Lost))), advice)
	}
	if m.Corrupt > 0 && !limits.has(corrupt) {
		j.find(ByBroker, "%s%s arrived corrupt. Look for something on the path that rewrites or truncates payloads.", units.Plural(m.Corrupt, "message"), where)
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
