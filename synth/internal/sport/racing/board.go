// Package racing runs horse races. The first three home are drawn when the race is made, and all
// that is seen of it, from money in the ring to ground gained in running, is evidence about them.
// Chances are the exact posterior, so they are calibrated at every moment.
package racing

import (
	"strconv"
	"time"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

const (
	preMatch      = 12 * time.Minute
	fewestRunners = 6
	mostRunners   = 14
	places        = 3
	wholeRace     = 0
)

// Sport is horse racing, which the standard gives no id or segments of its own.
var Sport = &sport.Sport{
	Name: "horse-racing", Slug: "unknown", Title: "Horse racing", Neutral: true,
	Competition: sport.Competition{Noun: "Park", Type: "series", Stage: "Race card", StageType: "matchday", Entrant: sport.Horse},
	Segments:    []string{"unknown"},
	Markets: []sport.Market{
		{Type: "outright-winner", Basis: "position", Rows: rows("participant", 1), Margin: 0.16, Weight: 1, RowsPerTick: 2},
		place(places, sport.Minor, 0.6),
		place(places-1, sport.Major, 0.3),
	},
	PreMatch: preMatch, New: newRace,
}

func place(top int, tier sport.Tier, weight float64) sport.Market {
	return sport.Market{
		Type: "top-n", Basis: "position", Line: strconv.Itoa(top), Rows: rows("yes", top),
		Tier: tier, Margin: 0.16, Weight: weight, RowsPerTick: 2,
	}
}

// rows backs each runner to finish in the top few. A runner's quantity is its position.
func rows(side string, top int) []sport.Row {
	all := make([]sport.Row, mostRunners)
	for runner := range all {
		all[runner] = sport.Row{Side: side, Participant: sport.Some(runner), Bet: sport.Between(sport.Quantity(runner), 1, top)}
	}
	return all
}
