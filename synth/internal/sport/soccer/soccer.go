// Package soccer simulates league matches. Goals are a Poisson process whose rate rises through the
// match, shared between the sides by their strength, the score and red cards. Corners, cards, VAR
// reversals and spells of danger happen around them.
package soccer

import (
	"slices"
	"strconv"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

// The segments, which are also the periods that quantities are about.
const (
	fullTime = iota
	firstHalf
	secondHalf
)

const squad = 11

// Sport is soccer.
var Sport = &sport.Sport{
	Name: "soccer", Slug: "soccer", Title: "Soccer", Squad: squad,
	Competition: sport.Competition{
		Noun: "League", Type: "league", Stage: "Regular season", StageType: "phase",
		Entrant: sport.Clubs("United", "Town", "City", "Rovers", "Athletic"),
	},
	Segments:  []string{fullTime: "full-time", firstHalf: "1st-half", secondHalf: "2nd-half"},
	Markets:   slices.Concat(matchMarkets(), halfMarkets(), countMarkets()),
	Incidents: []string{"goal", "red-card"},
	PreMatch:  preMatch,
	New:       newMatch,
}

// Overrounds before the start, for a mass-market bookmaker.
const (
	resultMargin = 0.054
	totalMargin  = 0.055
	asianMargin  = 0.028
	sideMargin   = 0.09
	wideMargin   = 0.3
)

// sharpMargins gives a sharp bookmaker's overround for each of those that has been measured.
var sharpMargins = map[float64]float64{resultMargin: 0.029, totalMargin: 0.026, asianMargin: 0.02}

func market(kind string, period int, tier sport.Tier, margin, weight float64, rows []sport.Row) sport.Market {
	return sport.Market{
		Type: kind, Segment: period, Basis: "goals", Tier: tier, Rows: rows,
		Margin: margin, SharpMargin: sharpMargins[margin], Weight: weight,
	}
}

func withLines(m sport.Market, open int, step float64) sport.Market {
	m.Lines = sport.Lines{Open: open, Step: step, Handicap: m.Type == "spread"}
	return m
}

func matchMarkets() []sport.Market {
	const p = fullTime
	return []sport.Market{
		market("moneyline", p, sport.Minor, resultMargin, 1, sport.HomeDrawAway(lead.in(p))),
		withLines(market("total", p, sport.Minor, totalMargin, 0.6, sport.OverUnder(totalGoals.in(p))), 7, 0.5),
		withLines(market("spread", p, sport.Minor, asianMargin, 0.6, sport.HomeAway(lead.in(p))), 9, 0.25),
		market("double-chance", p, sport.Minor, resultMargin, 0.4, doubleChance(p)),
		market("both-teams-to-score", p, sport.Minor, sideMargin, 0.4, sport.YesNo(bothScore.in(p), 1, 1)),
		market("draw-no-bet", p, sport.Regular, totalMargin, 0.4, sport.HomeAway(lead.in(p))),
		market("correct-score", p, sport.Regular, wideMargin, 0.2, correctScores(p)),
		withLines(market("team-total", p, sport.Major, sideMargin, 0.25, teamTotals(homeGoals, p)), 3, 1),
		market("odd-even-total", p, sport.Major, totalMargin, 0.1, sport.Cases(parity.in(p), "even", "odd")),
		market("half-time-full-time", p, sport.Major, 0.2, 0.2, halfAndFullTimes()),
		market("first-to-score", p, sport.Major, sideMargin, 0.25, sport.Cases(firstToScore.in(p), "home", "away", "none")),
		market("last-to-score", p, sport.Top, sideMargin, 0.2, sport.Cases(lastToScore.in(p), "home", "away", "none")),
		market("winning-margin", p, sport.Top, 0.2, 0.2, winningMargins()),
		market("clean-sheet", p, sport.Top, sideMargin, 0.2, cleanSheets()),
		market("win-to-nil", p, sport.Top, sideMargin, 0.2, sport.Cases(winToNil.in(p), "home", "away")),
		market("highest-scoring-half", p, sport.Top, sideMargin, 0.1, sport.Cases(higherHalf.in(p), "home", "draw", "away")),
		market("player-anytime-scorer", p, sport.Top, 0.2, 0.2, scorers(func(player int) sport.Bet {
			return sport.Exactly((hasScored + measure(player)).in(p), 1)
		})),
		market("player-first-scorer", p, sport.Top, 0.4, 0.1, scorers(func(player int) sport.Bet {
			return sport.Exactly(firstScorer.in(p), player)
		})),
	}
}

func halfMarkets() []sport.Market {
	const first, second = firstHalf, secondHalf
	return []sport.Market{
		market("moneyline", first, sport.Regular, resultMargin, 0.4, sport.HomeDrawAway(lead.in(first))),
		withLines(market("total", first, sport.Regular, totalMargin, 0.3, sport.OverUnder(totalGoals.in(first))), 4, 0.5),
		withLines(market("spread", first, sport.Major, asianMargin, 0.3, sport.HomeAway(lead.in(first))), 5, 0.25),
		market("draw-no-bet", first, sport.Top, totalMargin, 0.2, sport.HomeAway(lead.in(first))),
		market("double-chance", first, sport.Top, resultMargin, 0.2, doubleChance(first)),
		market("both-teams-to-score", first, sport.Top, sideMargin, 0.2, sport.YesNo(bothScore.in(first), 1, 1)),
		market("correct-score", first, sport.Top, wideMargin, 0.1, correctScores(first)),
		market("odd-even-total", first, sport.Top, totalMargin, 0.1, sport.Cases(parity.in(first), "even", "odd")),
		withLines(market("team-total", first, sport.Top, sideMargin, 0.1, teamTotals(homeGoals, first)), 2, 1),
		market("moneyline", second, sport.Major, resultMargin, 0.25, sport.HomeDrawAway(lead.in(second))),
		withLines(market("total", second, sport.Top, totalMargin, 0.2, sport.OverUnder(totalGoals.in(second))), 3, 1),
		market("draw-no-bet", second, sport.Top, totalMargin, 0.1, sport.HomeAway(lead.in(second))),
		market("both-teams-to-score", second, sport.Top, sideMargin, 0.1, sport.YesNo(bothScore.in(second), 1, 1)),
		market("odd-even-total", second, sport.Top, totalMargin, 0.1, sport.Cases(parity.in(second), "even", "odd")),
	}
}

func countMarkets() []sport.Market {
	total := func(kind string, unit, period int, tier sport.Tier, open int, rows []sport.Row) sport.Market {
		m := withLines(market(kind, period, tier, sideMargin, 0.2, rows), open, 1)
		m.Basis = unitNames[unit]
		return m
	}
	return []sport.Market{
		total("total", corners, fullTime, sport.Major, 5, sport.OverUnder(totalCorners.in(fullTime))),
		total("team-total", corners, fullTime, sport.Top, 3, teamTotals(homeCorners, fullTime)),
		total("total", corners, firstHalf, sport.Top, 3, sport.OverUnder(totalCorners.in(firstHalf))),
		total("total", yellowCards, fullTime, sport.Top, 3, sport.OverUnder(totalYellows.in(fullTime))),
	}
}

func doubleChance(period int) []sport.Row {
	return []sport.Row{
		{Side: "home-or-draw", Bet: sport.Between(lead.in(period), 0, sport.Max)},
		{Side: "away-or-draw", Bet: sport.Between(lead.in(period), sport.Min, 0)},
		{Side: "home-or-away", Bet: sport.Outside(lead.in(period), 0, 0)},
	}
}

// forSide names a side on rows.
func forSide(side int, rows []sport.Row) []sport.Row {
	for i := range rows {
		rows[i].Participant = sport.Some(side)
	}
	return rows
}

// teamTotals takes the home side's measure, which the away side's follows.
func teamTotals(homes measure, period int) []sport.Row {
	return append(forSide(home, sport.OverUnder(homes.in(period))), forSide(away, sport.OverUnder((homes+1).in(period)))...)
}

func cleanSheets() []sport.Row {
	return append(forSide(home, sport.YesNo(awayGoals.in(fullTime), 0, 0)), forSide(away, sport.YesNo(homeGoals.in(fullTime), 0, 0))...)
}

var resultNames = [...]string{"home", "draw", "away"}

func correctScores(period int) (rows []sport.Row) {
	for index := range otherScore {
		h, a := index/scoresEach, index%scoresEach
		rows = append(rows, sport.Row{
			Side: resultNames[result(h-a)], HomeTotal: sport.Some(h), AwayTotal: sport.Some(a),
			Bet: sport.Exactly(correctScore.in(period), index),
		})
	}
	return append(rows, sport.Row{Side: "other", Bet: sport.Exactly(correctScore.in(period), otherScore)})
}

func halfAndFullTimes() (rows []sport.Row) {
	for _, atHalf := range resultNames {
		for _, atEnd := range resultNames {
			rows = append(rows, sport.Row{Side: atEnd, HalfTime: atHalf, FullTime: atEnd, Bet: sport.Exactly(halfAndFullTime.in(fullTime), len(rows))})
		}
	}
	return rows
}

func winningMargins() (rows []sport.Row) {
	const widest = 3
	q := lead.in(fullTime)
	for side, rout := range []sport.Bet{sport.Between(q, widest, sport.Max), sport.Between(q, sport.Min, -widest)} {
		for by := 1; by < widest; by++ {
			rows = append(rows, sport.Row{Side: "participant", Participant: sport.Some(side), Line: strconv.Itoa(by), Bet: sport.Exactly(q, by*(1-2*side))})
		}
		rows = append(rows, sport.Row{Side: "participant", Participant: sport.Some(side), AtLeast: sport.Some(widest), Bet: rout})
	}
	return append(rows, sport.Row{Side: "other", Bet: sport.Exactly(q, 0)})
}

// scorers has a row for each outfield player.
func scorers(betOn func(player int) sport.Bet) (rows []sport.Row) {
	for player := range 2 * squad {
		if scorerShares[player%squad] > 0 {
			rows = append(rows, sport.Row{Side: "yes", Player: sport.Some(player), Bet: betOn(player)})
		}
	}
	return rows
}
