// Package basketball plays games possession by possession. A team that trails scores a little
// faster, so the lead is a random walk pulled towards a level, and its chances have a closed form.
package basketball

import (
	"time"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

const preMatch = 10 * time.Minute

// The segments. The four quarters and overtime are the periods of play, in order.
const (
	firstQuarter = iota
	secondQuarter
	thirdQuarter
	fourthQuarter
	overtime
	firstHalf
	secondHalf
	regulation
	fullTime
	segments
)

// Sport is basketball.
var Sport = &sport.Sport{
	Name: "basketball", Slug: "basketball", Title: "Basketball", Squad: 5, Series: true,
	Competition: sport.Competition{
		Noun: "Basketball League", Type: "league", Stage: "Play-offs", StageType: "round",
		Entrant: sport.Clubs("Giants", "Comets", "Riders", "Flyers", "Lions"),
	},
	Segments: []string{
		"1st-quarter", "2nd-quarter", "3rd-quarter", "4th-quarter", "overtime",
		"1st-half", "2nd-half", "regulation", "full-time",
	},
	Markets: markets(), PreMatch: preMatch, New: newMatch,
}

// periodsOf gives the first and last period of each segment.
var periodsOf = [segments]struct{ first, last int }{
	{0, 0}, {1, 1}, {2, 2}, {3, 3}, {4, 4},
	firstHalf: {0, 1}, secondHalf: {2, 3}, regulation: {0, 3}, fullTime: {0, 4},
}

// segmentsOf lists what each period is part of, besides full time.
var segmentsOf = func() (within [overtime + 1][]int) {
	for segment, span := range periodsOf[:fullTime] {
		for period := span.first; period <= span.last; period++ {
			within[period] = append(within[period], segment)
		}
	}
	return within
}()

// measure is what a quantity counts within its segment.
type measure int

const (
	lead measure = iota
	total
	homePoints
	oddTotal
	measures
)

func (m measure) in(segment int) sport.Quantity {
	return sport.Quantity(segment*int(measures) + int(m))
}

func split(q sport.Quantity) (measure, int) { return measure(q) % measures, int(q) / int(measures) }

func (m measure) of(home, away int) int {
	return [measures]int{home - away, home + away, home, (home + away) % 2}[m]
}

func markets() []sport.Market {
	board := []sport.Market{
		{Type: "moneyline", Segment: fullTime, Rows: sport.HomeAway(lead.in(fullTime)), Margin: 0.042, Weight: 1},
		spread(fullTime, sport.Minor, 3, 0.8),
		totalPoints(fullTime, sport.Minor, 3, 0.8),
		homeTotal(fullTime, sport.Regular),
		{Type: "moneyline", Segment: regulation, Rows: sport.HomeDrawAway(lead.in(regulation)), Tier: sport.Major, Margin: 0.07, Weight: 0.4},
		{Type: "will-there-be-overtime", Segment: regulation, Rows: sport.YesNo(lead.in(regulation), 0, 0), Tier: sport.Major, Margin: 0.06, Weight: 0.1},
		{Type: "winning-margin", Segment: fullTime, Rows: marginRows(), Tier: sport.Top, Margin: 0.07, Weight: 0.2},
	}
	for _, segment := range [...]int{firstHalf, secondHalf, firstQuarter, secondQuarter, thirdQuarter, fourthQuarter} {
		tier, lines := sport.Major, 1
		if segment >= firstHalf {
			tier, lines = sport.Regular, 3
		}
		board = append(board,
			sport.Market{Type: "moneyline", Segment: segment, Rows: sport.HomeDrawAway(lead.in(segment)), Tier: tier, Margin: 0.07, Weight: 0.3},
			spread(segment, tier, lines, 0.3),
			totalPoints(segment, tier, lines, 0.3),
			sport.Market{Type: "draw-no-bet", Segment: segment, Rows: sport.HomeAway(lead.in(segment)), Tier: sport.Top, Margin: 0.055, Weight: 0.2},
			homeTotal(segment, sport.Top),
			sport.Market{Type: "odd-even-total", Segment: segment, Rows: sport.Cases(oddTotal.in(segment), "even", "odd"), Tier: sport.Top, Margin: 0.06, Weight: 0.03},
		)
	}
	for i := range board {
		board[i].Basis = "points"
	}
	return board
}

// lineStep is a basket, so that a board's lines span a useful range.
const lineStep = 2

func spread(segment int, tier sport.Tier, lines int, weight float64) sport.Market {
	return sport.Market{Type: "spread", Segment: segment, Rows: sport.HomeAway(lead.in(segment)),
		Lines: sport.Lines{Open: lines, Step: lineStep, Handicap: true}, Tier: tier, Margin: 0.047, Weight: weight}
}

func totalPoints(segment int, tier sport.Tier, lines int, weight float64) sport.Market {
	return sport.Market{Type: "total", Segment: segment, Rows: sport.OverUnder(total.in(segment)),
		Lines: sport.Lines{Open: lines, Step: lineStep}, Tier: tier, Margin: 0.047, Weight: weight}
}

// homeTotal has no twin for away, since the identity of a market has no place for the team.
func homeTotal(segment int, tier sport.Tier) sport.Market {
	rows := sport.OverUnder(homePoints.in(segment))
	for i := range rows {
		rows[i].Participant = sport.Some(0)
	}
	return sport.Market{Type: "team-total", Segment: segment, Rows: rows,
		Lines: sport.Lines{Open: 1, Step: lineStep}, Tier: tier, Margin: 0.06, Weight: 0.2}
}

func marginRows() []sport.Row {
	const wide = 6
	margin := lead.in(fullTime)
	return []sport.Row{
		{Side: "participant", Participant: sport.Some(0), AtLeast: sport.Some(wide), Bet: sport.Between(margin, wide, sport.Max)},
		{Side: "participant", Participant: sport.Some(1), AtLeast: sport.Some(wide), Bet: sport.Between(margin, sport.Min, -wide)},
		{Side: "other", Bet: sport.Between(margin, 1-wide, wide-1)},
	}
}
