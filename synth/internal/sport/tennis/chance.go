package tennis

import (
	"slices"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

// Chance implements sport.Match.
func (m *match) Chance(q sport.Quantity, low, high int) float64 {
	what, segment := split(q)
	if m.state.Segments[segment] == sport.Down {
		value, _ := m.Final(q)
		return sport.Certain(value, low, high)
	}
	if m.after[0] == nil {
		m.after = [2]*outlook{m.players.outlooks[m.at.afterGame(0)], m.players.outlooks[m.at.afterGame(1)]}
	}
	return mix(m.homeTakesGame, m.chanceAfter(0, what, segment, low, high), m.chanceAfter(1, what, segment, low, high))
}

// chanceAfter is Chance once the game in play has gone to the winner.
func (m *match) chanceAfter(winner int, what measure, segment, low, high int) float64 {
	o, step := m.after[winner], 1-2*winner
	switch {
	case segment >= gameSegment(0, 0):
		return sport.Certain(step, low, high)
	case segment == setSegment(m.set()):
		return share(o.thisSet[:], valueBySetScore[what][:], low, high)
	case segment != fullTime:
		return share(o.next[:], valueBySetScore[what][:], low, high)
	}
	games := m.count(gamesRow, fullTime)
	played := games[0] + games[1] + 1
	switch what {
	case gamesLead:
		return sport.Within(o.leadGain[:], games[0]-games[1]+step-mostGain, low, high)
	case gamesPlayed:
		return sport.Within(o.gamesLeft[:], played, low, high)
	case gamesOdd:
		return mix(float64(o.oddGamesLeft), sport.Certain(1-played%2, low, high), sport.Certain(played%2, low, high))
	}
	return share(o.match[:], valueByMatchScore[what][:], low, high)
}

// share is the part of the weights whose values are from low to high.
func share(weights []float32, values []int8, low, high int) float64 {
	var inside, outside float32
	for i, weight := range weights {
		if value := int(values[i]); low <= value && value <= high {
			inside += weight
		} else {
			outside += weight
		}
	}
	return float64(inside / (inside + outside))
}

var valueBySetScore, valueByMatchScore = func() (bySet [measures][len(setScores)]int8, byMatch [measures][len(matchScores)]int8) {
	for what := range measures {
		for i, score := range setScores {
			bySet[what][i] = int8(what.of(score))
		}
		for i, score := range matchScores {
			byMatch[what][i] = int8(what.of(score))
		}
	}
	return bySet, byMatch
}()

func (m measure) of(score pair) int {
	switch m {
	case gamesLead, setsLead:
		return score[0] - score[1]
	case gamesOdd:
		return (score[0] + score[1]) % 2
	case setScore:
		return slices.Index(setScores[:], score)
	}
	return score[0] + score[1]
}

// Final implements sport.Match. A retirement voids whatever had not been played out.
func (m *match) Final(q sport.Quantity) (int, bool) {
	what, segment := split(q)
	row := gamesRow
	if what == setsLead || what == setsPlayed {
		row = setsRow
	}
	return what.of(m.count(row, segment)), m.playedOut&(1<<segment) != 0
}

func (m *match) count(row, segment int) pair {
	home, away := &m.scores[row], &m.scores[row+1]
	if segment == fullTime {
		return pair{home.Total, away.Total}
	}
	return pair{home.In(segment), away.In(segment)}
}
