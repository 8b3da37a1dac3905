// Package cricket plays Twenty20 matches ball by ball. What a ball brings depends on the phase of
// the innings, the wickets down and the side's strength, and chances are exact sums over the balls left.
package cricket

import (
	"fmt"
	"time"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

const (
	preMatch = 12 * time.Minute
	tossAt   = 4 * time.Minute
)

// The segments. Overs are numbered through the match, so the second innings opens with over-21.
const (
	fullTime = iota
	firstInnings
	secondInnings
	powerplay // of the first innings
	firstOver
	segments = firstOver + 2*overs
)

// Sport is Twenty20 cricket.
var Sport = &sport.Sport{
	Name: "cricket", Slug: "cricket", Title: "Cricket", Squad: 11,
	Competition: sport.Competition{
		Noun: "T20 Cup", Type: "cup", Stage: "Group stage", StageType: "group",
		Entrant: sport.Clubs("Falcons", "Kings", "Foxes", "Chargers", "Sharks"),
	},
	Segments: segmentNames(), Markets: markets(), Incidents: []string{"wicket"}, PreMatch: preMatch, New: newMatch, Prepare: prepare,
}

func segmentNames() []string {
	names := []string{"full-time", "1st-innings", "2nd-innings", "powerplay"}
	for over := range 2 * overs {
		names = append(names, fmt.Sprintf("over-%d", over+1))
	}
	return names
}

// measure is what a quantity counts within its segment.
type measure int

const (
	runs measure = iota
	wickets
	result // 1 if home makes more runs, -1 if away does, 0 for a tie
	measures
)

func (m measure) in(segment int) sport.Quantity {
	return sport.Quantity(segment*int(measures) + int(m))
}

func split(q sport.Quantity) (measure, int) { return measure(q) % measures, int(q) / int(measures) }

func markets() []sport.Market {
	total := func(what measure, segment int, tier sport.Tier, lines int, step, weight float64) sport.Market {
		return sport.Market{
			Type: "total", Segment: segment, Basis: [...]string{runs: "runs", wickets: "wickets"}[what],
			Rows: sport.OverUnder(what.in(segment)), Lines: sport.Lines{Open: lines, Step: step},
			Tier: tier, Margin: 0.065, Weight: weight,
		}
	}
	board := []sport.Market{
		{Type: "moneyline", Basis: "runs", Rows: sport.HomeAway(result.in(fullTime)), Margin: 0.05, Weight: 1},
		total(runs, firstInnings, sport.Minor, 7, 5, 0.6),
		total(wickets, firstInnings, sport.Major, 3, 1, 0.3),
		total(runs, powerplay, sport.Regular, 3, 3, 0.5),
		total(wickets, powerplay, sport.Top, 2, 1, 0.3),
		total(runs, secondInnings, sport.Minor, 5, 5, 0.6),
	}
	for over := firstOver; over < segments; over++ {
		board = append(board, total(runs, over, sport.Minor, 4, 2, 0.5), total(wickets, over, sport.Major, 1, 1, 0.3))
	}
	return board
}
