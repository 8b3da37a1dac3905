package cricket

import (
	"time"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

// The median waits.
const (
	ballSec         = 42
	overBreakSec    = 82
	newBatterSec    = 95 // betting is suspended for part of this
	suspendedSec    = 25
	inningsBreakSec = 1000
	waitSpread      = 0.25
)

// Re-quotes a second.
const (
	preMatchQuotes = 0.04
	liveQuotes     = 0.13
	burstiness     = 0.95
)

const (
	teamNewsChance = 0.4 // that the teams named at the toss change a side's strength
	bowlChance     = 0.6 // that the winner of the toss bowls
	// safeNeed is a target so far off that the next over is all but sure to be played out.
	safeNeed = 25
)

type match struct {
	state    sport.State
	scores   [6]sport.Score
	statuses [segments]sport.SegmentStatus
	toss     sport.Toss
	random   sport.Rand
	next     time.Duration

	strength [2]int
	innings  int
	batter   int        // the side batting
	ball     int        // fair balls bowled in the innings
	result   [3]float32 // cumulative; zero until it is asked for
}

func newMatch(random sport.Rand) sport.Match {
	m := &match{random: random, next: tossAt, innings: firstInnings}
	for side := range 2 {
		m.strength[side] = m.random.IntN(strengths)
		*m.score(runs, side) = sport.Score{Participant: side, Unit: "runs", BySegment: make([]sport.Part, 0, overs+2)}
		*m.score(wickets, side) = sport.Score{Participant: side, Unit: "wickets", BySegment: make([]sport.Part, 0, allOut+2)}
		*m.completedOvers(side) = sport.Score{Participant: side, Unit: "overs"}
	}
	m.statuses[fullTime] = sport.Pending
	m.state = sport.State{
		Entrants: 2, Status: sport.Scheduled, Scores: m.scores[:], Segments: m.statuses[:],
		Activity: preMatchQuotes, Burstiness: burstiness,
	}
	return m
}

// score is a side's runs made or wickets lost.
func (m *match) score(what measure, side int) *sport.Score { return &m.scores[2*int(what)+side] }

func (m *match) completedOvers(side int) *sport.Score { return &m.scores[4+side] }

func (m *match) wicketsDown() int { return m.score(wickets, m.batter).Total }

func (m *match) over() int { return firstOver + (m.innings-firstInnings)*overs + m.ball/ballsInOver }

// State implements sport.Match.
func (m *match) State() *sport.State { return &m.state }

// Next implements sport.Match.
func (m *match) Next() time.Duration { return m.next }

// Force implements sport.Match: the next ball is bowled now, and takes a wicket.
func (m *match) Force(_ string, now time.Duration) (sport.Event, bool) {
	if m.statuses[m.innings] != sport.Playing || m.state.Suspended {
		return sport.Event{}, false
	}
	m.next = now
	return m.bowl(wicket), true
}

// Play implements sport.Match.
func (m *match) Play() sport.Event {
	switch {
	case m.state.Toss == nil:
		m.makeToss()
		return sport.Event{Reprice: true}
	case m.state.Suspended:
		m.state.Suspended = false
		m.pause(newBatterSec - suspendedSec)
	case m.statuses[m.innings] == sport.Pending:
		m.startInnings()
	case m.random.Chance(wideChance):
		m.add(runs, 1)
		if !m.endsInnings() {
			m.pause(ballSec)
		}
		return sport.Event{Reprice: true}
	default:
		d := deliveryAt(m.strength[m.batter], m.ball, m.wicketsDown())
		return m.bowl(m.random.Pick(d[:]))
	}
	return sport.Event{}
}

func (m *match) pause(medianSec float64) {
	m.next += sport.Seconds(m.random.LogNormal(medianSec, waitSpread))
}

func (m *match) makeToss() {
	m.toss = sport.Toss{Winner: m.random.IntN(2), Elected: "bat"}
	m.state.Toss, m.batter = &m.toss, m.toss.Winner
	if m.random.Chance(bowlChance) {
		m.toss.Elected, m.batter = "bowl", 1-m.batter
	}
	for side, strength := range m.strength {
		if m.random.Chance(teamNewsChance) {
			m.strength[side] = min(max(strength+2*m.random.IntN(2)-1, 0), strengths-1)
		}
	}
	m.statuses[firstInnings], m.statuses[powerplay], m.statuses[firstOver] = sport.Pending, sport.Pending, sport.Pending
	m.next, m.result = preMatch, [3]float32{}
}

func (m *match) startInnings() {
	m.state.Status, m.state.Current, m.state.Activity = sport.Live, m.innings, liveQuotes
	for segment, status := range m.statuses {
		if status == sport.Pending {
			m.statuses[segment] = sport.Playing
		}
	}
	m.pause(ballSec)
}

// add counts runs or a wicket in each segment that is being played.
func (m *match) add(what measure, amount int) {
	within := append(make([]int, 0, 3), m.innings)
	for _, segment := range [...]int{powerplay, m.over()} {
		if m.statuses[segment] == sport.Playing {
			within = append(within, segment)
		}
	}
	m.score(what, m.batter).Add(amount, within...)
	m.result = [3]float32{}
}

func (m *match) bowl(outcome int) sport.Event {
	event, waitSec := sport.Event{Reprice: true}, float64(ballSec)
	if outcome == wicket {
		m.add(wickets, 1)
		event.Incident = "wicket"
	} else {
		m.add(runs, outcome)
	}
	over := m.over()
	m.ball++
	if m.completedOvers(m.batter).Total = m.ball / ballsInOver; m.endsInnings() {
		return event
	}
	if m.ball == powerplayBalls {
		m.statuses[powerplay] = sport.Down
	}
	if m.over() != over {
		m.putDown(over)
		m.offerOver(sport.Playing)
		waitSec = overBreakSec
	}
	if m.state.Suspended = outcome == wicket; m.state.Suspended {
		waitSec = suspendedSec
	}
	m.pause(waitSec)
	return event
}

func (m *match) putDown(segment int) {
	if m.statuses[segment] != sport.Unlisted {
		m.statuses[segment] = sport.Down
	}
}

func (m *match) offerOver(status sport.SegmentStatus) {
	if m.innings == firstInnings || m.need() >= safeNeed {
		m.statuses[m.over()] = status
	}
}

// endsInnings moves on to the break or the end of the match, if the innings is over.
func (m *match) endsInnings() bool {
	chasing := m.innings == secondInnings
	if m.ball < balls && m.wicketsDown() < allOut && (!chasing || m.need() > 0) {
		return false
	}
	if chasing {
		m.state.End()
		m.next = sport.Never
		return true
	}
	for segment := firstInnings; segment < segments; segment++ {
		m.putDown(segment)
	}
	m.innings, m.batter, m.ball = secondInnings, 1-m.batter, 0
	m.statuses[secondInnings] = sport.Pending
	m.offerOver(sport.Pending)
	m.pause(inningsBreakSec)
	return true
}
