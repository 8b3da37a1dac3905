package cricket

import (
	"cmp"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

// Chance implements sport.Match.
func (m *match) Chance(q sport.Quantity, low, high int) float64 {
	what, segment := split(q)
	soFar, _ := m.Final(q)
	switch {
	case m.statuses[segment] == sport.Down:
		return sport.Certain(soFar, low, high)
	case what == result:
		return sport.Within(m.results(), -1, low, high)
	case segment == secondInnings:
		return m.chaseEndsAtMost(high) - m.chaseEndsAtMost(low-1)
	}
	side, left := m.batting(m.batter), balls-m.ball
	ahead := side.innings
	if segment == powerplay {
		ahead, left = side.powerplay, powerplayBalls-m.ball
	} else if segment >= firstOver {
		ahead, left = side.overs[m.ball/ballsInOver], ballsInOver-m.ball%ballsInOver
	}
	return sport.Within(ahead[left][m.wicketsDown()][what], soFar, low, high)
}

func (m *match) batting(side int) *batting { return battings[m.strength[side]]() }

func (m *match) runsLeft() []float32 {
	return m.batting(m.batter).innings[balls-m.ball][m.wicketsDown()][runs]
}

// need is what the side batting second must still make to win.
func (m *match) need() int {
	return m.score(runs, 1-m.batter).Total + 1 - m.score(runs, m.batter).Total
}

// chaseEndsAtMost allows for the innings stopping as soon as the target is passed.
func (m *match) chaseEndsAtMost(total int) float64 {
	more, need := total-m.score(runs, m.batter).Total, m.need()
	short := sport.Within(m.runsLeft(), 0, 0, min(more, need-1))
	return short + (1-short)*sport.Within(overshoots[min(need, len(overshoots)-1)][:], need, 0, more)
}

// results gives the cumulative chances of an away win, a tie and a home win.
func (m *match) results() []float32 {
	if m.result[2] == 1 {
		return m.result[:]
	}
	var batterWins, batterLoses float64
	left := m.runsLeft()
	if m.innings == secondInnings {
		batterWins, batterLoses = sport.Within(left, 0, m.need(), sport.Max), sport.Within(left, 0, 0, m.need()-2)
	} else {
		reply, made := m.batting(1 - m.batter).innings[balls][0][runs], m.score(runs, m.batter).Total
		var counted float32
		for more, cumulative := range left {
			total, chance := min(made+more, len(reply)-1), float64(cumulative-counted)
			counted = cumulative
			batterLoses += chance * float64(1-reply[total])
			batterWins += chance * float64(reply[max(total-1, 0)])
		}
	}
	homeWins, awayWins := batterWins, batterLoses
	if m.batter == 1 {
		homeWins, awayWins = awayWins, homeWins
	}
	// A wide or a wicket can always come, so no result is certain before the end.
	const least = 1e-6
	away := min(max(awayWins, least), 1-2*least)
	m.result = [3]float32{float32(away), float32(min(max(1-homeWins, away+least), 1-least)), 1}
	return m.result[:]
}

// Final implements sport.Match.
func (m *match) Final(q sport.Quantity) (int, bool) {
	what, segment := split(q)
	if what == result {
		return cmp.Compare(m.score(runs, 0).Total, m.score(runs, 1).Total), true
	}
	return m.score(what, 0).In(segment) + m.score(what, 1).In(segment), true
}
