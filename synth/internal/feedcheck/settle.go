package feedcheck

import (
	"math"
	"slices"
	"strings"
)

// The results.
const (
	win  = "win"
	lose = "lose"
	void = "void"
)

// checkResults settles a grade's rows again, from the score alone.
func (c *Checker) checkResults(f *fixture, g *grade, s score) {
	for i := range g.Outcomes {
		row := &g.Outcomes[i]
		want := settlement{f, g, s}.result(row)
		if want == "" {
			continue
		}
		c.Graded[c.current.Sport+" "+g.kind()]++
		if row.Result != want && (row.Result != void || !s.cutShort(g.Segment)) {
			c.fail(Grading, "%v %v is graded %s, but the score %v makes it %s", g.marketID, row.outcomeID, row.Result, s.Scores, want)
		}
	}
}

// cutShort reports whether a segment went down with a retirement, which may void its bets.
func (s score) cutShort(id string) bool {
	return s.StatusReason == "retirement" && s.segment(id).DownAt == s.segment(withSlice(id, "full-time")).DownAt
}

func withSlice(segment, slice string) string {
	return segment[:strings.LastIndex(segment, ":")+1] + slice
}

type settlement struct {
	fixture *fixture
	grade   *grade
	score   score
}

func (s settlement) count(participant, segment string) float64 {
	for _, t := range s.score.Scores {
		if t.Participant == participant && t.Unit == s.grade.Basis {
			if strings.HasSuffix(segment, ":full-time") || strings.HasSuffix(segment, ":unknown") {
				return t.Total
			}
			return t.BySegment[segment]
		}
	}
	return 0
}

func (s settlement) sides(segment string) (home, away float64) {
	return s.count(s.fixture.home, segment), s.count(s.fixture.away, segment)
}

// result is empty for a row that a score cannot settle, such as a goalscorer.
func (s settlement) result(row *outcome) string {
	g := s.grade
	home, away := s.sides(g.Segment)
	named := s.count(row.Participant, g.Segment)
	switch g.kind() {
	case "moneyline", "spread", "draw-no-bet":
		if s.has("draw") {
			return won(row.Side == leader(home+g.line(), away))
		}
		return byClearance(home+g.line()-away, row.Side == "home")
	case "total":
		return byClearance(home+away-g.line(), row.Side == "over")
	case "team-total":
		return byClearance(named-g.line(), row.Side == "over")
	case "double-chance":
		return won(strings.Contains(row.Side, leader(home, away)))
	case "both-teams-to-score":
		return won((home > 0 && away > 0) == (row.Side == "yes"))
	case "will-there-be-overtime":
		return won((s.score.segment(withSlice(g.Segment, "overtime")).Status != "") == (row.Side == "yes"))
	case "clean-sheet":
		return won((home+away == named) == (row.Side == "yes"))
	case "win-to-nil":
		return won(min(home, away) == 0 && row.Side == leader(home, away))
	case "odd-even-total":
		return won((math.Mod(home+away, 2) == 1) == (row.Side == "odd"))
	case "highest-scoring-half":
		earlyHome, earlyAway := s.sides(withSlice(g.Segment, "1st-half"))
		lateHome, lateAway := s.sides(withSlice(g.Segment, "2nd-half"))
		return won(row.Side == leader(earlyHome+earlyAway, lateHome+lateAway))
	case "half-time-full-time":
		return won(row.HalfTime == leader(s.sides(withSlice(g.Segment, "1st-half"))) && row.FullTime == leader(home, away))
	case "first-to-score", "last-to-score":
		if min(home, away) == 0 {
			return won(row.Side == strings.Replace(leader(home, away), "draw", "none", 1))
		}
	case "correct-score", "winning-margin":
		if row.Side == "other" {
			return won(!slices.ContainsFunc(g.Outcomes, func(o outcome) bool { return o.Side != "other" && s.result(&o) == win }))
		}
		margin := 2*named - home - away
		switch {
		case row.Side == "draw" && row.HomeTotal == "":
			return won(home == away)
		case row.AtLeast != "":
			return won(margin >= number(row.AtLeast))
		case row.Participant != "":
			return won(margin == number(row.Line))
		}
		return won(number(row.HomeTotal) == home && number(row.AwayTotal) == away)
	case "outright-winner", "top-n":
		if named == 0 { // a non-runner has no position
			return void
		}
		return won((named <= max(g.line(), 1)) == (row.Side != "no"))
	}
	return ""
}

func (s settlement) has(side string) bool { return (&market{Outcomes: s.grade.Outcomes}).has(side) }

func leader(home, away float64) string {
	switch {
	case home > away:
		return "home"
	case home < away:
		return "away"
	}
	return "draw"
}

func won(yes bool) string {
	if yes {
		return win
	}
	return lose
}

// byClearance settles a bet on either side of a line, given how far above it the score ended.
func byClearance(above float64, backsAbove bool) string {
	if !backsAbove {
		above = -above
	}
	switch above {
	case 0:
		return void
	case 0.25:
		return "half-win"
	case -0.25:
		return "half-lose"
	}
	return won(above > 0)
}
