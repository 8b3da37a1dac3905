// Package tennis plays best-of-three matches point by point. Each player wins a fixed share of
// the points on their serve, so every chance is an exact sum over the ways the match can go on.
package tennis

import (
	"fmt"
	"time"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

const (
	preMatch  = 10 * time.Minute
	mostSets  = 3
	mostGames = 13 // in a set, counting the tiebreak
	fullTime  = 0
)

// Sport is tennis.
var Sport = &sport.Sport{
	Name: "tennis", Slug: "tennis", Title: "Tennis",
	Competition: sport.Competition{Noun: "Open", Type: "tournament", Stage: "Main draw", StageType: "phase", Entrant: sport.Person},
	Segments:    segments(), Markets: markets(), PreMatch: preMatch, New: newMatch, Prepare: prepare,
}

func setSegment(set int) int { return 1 + set }

func gameSegment(set, game int) int { return 1 + mostSets + set*mostGames + game }

func segments() []string {
	names := make([]string, gameSegment(mostSets, 0))
	names[fullTime] = "full-time"
	for set := range mostSets {
		names[setSegment(set)] = fmt.Sprintf("set-%d", set+1)
		for game := range mostGames - 1 {
			names[gameSegment(set, game)] = fmt.Sprintf("set-%d-game-%d", set+1, game+1)
		}
		names[gameSegment(set, mostGames-1)] = fmt.Sprintf("tiebreak-%d", set+1)
	}
	return names
}

// measure is what a quantity counts within its segment.
type measure int

const (
	gamesLead measure = iota
	gamesPlayed
	gamesOdd
	setScore // an index into setScores
	setsLead
	setsPlayed
	measures
)

func (m measure) in(segment int) sport.Quantity {
	return sport.Quantity(segment*int(measures) + int(m))
}

func split(q sport.Quantity) (measure, int) { return measure(q) % measures, int(q) / int(measures) }

// pair holds a count for home and one for away.
type pair [2]int

var (
	setScores = [...]pair{
		{6, 0}, {6, 1}, {6, 2}, {6, 3}, {6, 4}, {7, 5}, {7, 6},
		{0, 6}, {1, 6}, {2, 6}, {3, 6}, {4, 6}, {5, 7}, {6, 7},
	}
	matchScores = [...]pair{{2, 0}, {2, 1}, {0, 2}, {1, 2}}
)

func scoreRow(score pair, bet sport.Bet) sport.Row {
	side := "home"
	if score[1] > score[0] {
		side = "away"
	}
	return sport.Row{Side: side, HomeTotal: sport.Some(score[0]), AwayTotal: sport.Some(score[1]), Bet: bet}
}

func markets() []sport.Market {
	var matchRows []sport.Row
	for _, score := range matchScores {
		matchRows = append(matchRows, scoreRow(score, sport.Exactly(setsLead.in(fullTime), score[0]-score[1])))
	}
	board := []sport.Market{
		{Type: "moneyline", Basis: "sets", Rows: sport.HomeAway(setsLead.in(fullTime)), Margin: 0.05, Weight: 1},
		{Type: "total", Basis: "games", Rows: sport.OverUnder(gamesPlayed.in(fullTime)),
			Lines: sport.Lines{Open: 3, Step: 1}, Tier: sport.Regular, Margin: 0.06, Weight: 0.6},
		{Type: "spread", Basis: "games", Rows: sport.HomeAway(gamesLead.in(fullTime)),
			Lines: sport.Lines{Open: 3, Step: 1, Handicap: true}, Tier: sport.Regular, Margin: 0.06, Weight: 0.6},
		{Type: "correct-score", Basis: "sets", Rows: matchRows, Margin: 0.1, Weight: 0.5},
		{Type: "total", Basis: "sets", Rows: sport.OverUnder(setsPlayed.in(fullTime)),
			Lines: sport.Lines{Open: 1, Step: 1}, Tier: sport.Major, Margin: 0.06, Weight: 0.4},
		{Type: "spread", Basis: "sets", Rows: sport.HomeAway(setsLead.in(fullTime)),
			Lines: sport.Lines{Open: 2, Step: 2, Handicap: true}, Tier: sport.Major, Margin: 0.06, Weight: 0.4},
		{Type: "odd-even-total", Basis: "games", Rows: sport.Cases(gamesOdd.in(fullTime), "even", "odd"),
			Tier: sport.Top, Margin: 0.07, Weight: 0.1},
	}
	for set := range mostSets {
		board = append(board, setMarkets(setSegment(set))...)
		for game := range mostGames {
			segment := gameSegment(set, game)
			board = append(board, sport.Market{Type: "moneyline", Segment: segment, Basis: "games",
				Rows: sport.HomeAway(gamesLead.in(segment)), Tier: sport.Regular, Margin: 0.06, Weight: 0.7})
		}
	}
	return board
}

func setMarkets(segment int) []sport.Market {
	var scoreRows []sport.Row
	for i, score := range setScores {
		scoreRows = append(scoreRows, scoreRow(score, sport.Exactly(setScore.in(segment), i)))
	}
	return []sport.Market{
		{Type: "moneyline", Segment: segment, Basis: "games", Rows: sport.HomeAway(gamesLead.in(segment)), Margin: 0.055, Weight: 0.7},
		{Type: "total", Segment: segment, Basis: "games", Rows: sport.OverUnder(gamesPlayed.in(segment)),
			Lines: sport.Lines{Open: 3, Step: 1}, Tier: sport.Major, Margin: 0.065, Weight: 0.3},
		{Type: "spread", Segment: segment, Basis: "games", Rows: sport.HomeAway(gamesLead.in(segment)),
			Lines: sport.Lines{Open: 2, Step: 1, Handicap: true}, Tier: sport.Top, Margin: 0.065, Weight: 0.3},
		{Type: "correct-score", Segment: segment, Basis: "games", Rows: scoreRows, Tier: sport.Major, Margin: 0.25, Weight: 0.15},
		{Type: "odd-even-total", Segment: segment, Basis: "games", Rows: sport.Cases(gamesOdd.in(segment), "even", "odd"),
			Tier: sport.Top, Margin: 0.07, Weight: 0.1},
	}
}
