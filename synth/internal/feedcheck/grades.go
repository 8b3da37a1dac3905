package feedcheck

import "slices"

func (c *Checker) addGrade(f *fixture, m *message) {
	var g grade
	if !c.decode(m.Changes, &g) {
		return
	}
	c.requireOwn(f, g.Fixture)
	switch {
	case m.introduces():
		c.createGrade(f, &g)
	case m.Action == "delete":
		c.deleteGrade(f, g.GradeID)
	default:
		c.fail(Lifecycle, "a grade is never updated")
	}
}

func (c *Checker) createGrade(f *fixture, g *grade) {
	if f.grades[g.GradeID] != nil {
		c.fail(Lifecycle, "grade %s is issued twice", g.GradeID)
	}
	f.grades[g.GradeID] = &standingGrade{grade: *g}
	if g.Supersedes != "" {
		if old := f.grades[g.Supersedes]; old == nil || !old.deleted || old.superseded || old.marketID != g.marketID {
			c.fail(Lifecycle, "%s is not a deleted grade of %v", g.Supersedes, g.marketID)
		} else {
			old.superseded = true
			c.Seen["supersedes"]++
		}
	}
	graded := c.gradedMarket(f, g)
	if graded == nil {
		return
	}
	if graded.grade != "" {
		c.fail(Lifecycle, "%v has two grades", g.marketID)
	}
	graded.grade = g.GradeID
	if len(g.Outcomes) != len(graded.Outcomes) || slices.ContainsFunc(g.Outcomes, func(row outcome) bool { return graded.row(&row) == nil }) {
		c.fail(Grading, "the rows of grade %s are not those of %v", g.GradeID, g.marketID)
	}
	if basis := f.settledScores[g.BasedOn]; basis.segment(g.Segment).Status == "down" {
		c.checkResults(f, g, basis)
	} else {
		c.fail(Lifecycle, "%d is not a score in which %s is down", g.BasedOn, g.Segment)
	}
}

// gradedMarket allows for a market that leaves out its basis, which a grade must state.
func (c *Checker) gradedMarket(f *fixture, g *grade) *market {
	id := g.marketID
	if f.markets[id] == nil && id.Basis == defaultUnits[c.current.Sport] {
		id.Basis = ""
	}
	return c.listed(f, id)
}

var defaultUnits = map[string]string{"soccer": "goals", "tennis": "sets", "basketball": "points", "cricket": "runs"}

func (c *Checker) deleteGrade(f *fixture, id string) {
	g := f.grades[id]
	if g == nil || g.deleted {
		c.fail(Reference, "no grade %s stands", id)
		return
	}
	if f.correctedAt <= g.BasedOn {
		c.fail(Lifecycle, "grade %s is deleted without a correction", id)
	}
	g.deleted = true
	if graded := c.gradedMarket(f, &g.grade); graded != nil {
		graded.grade = ""
	}
}
