package basketball

import (
	"time"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

// The game clock.
const (
	quarterSec  = 720.0
	overtimeSec = 300.0
	// A possession lasts from shortestSec to longestSec, or until the buzzer.
	shortestSec   = 6.0
	longestSec    = 24.0
	possessionSec = (shortestSec + longestSec) / 2
	// extraPossessions is what a period holds beyond its length over possessionSec, since its last
	// possession is cut short: E[X²] / 2E[X]².
	extraPossessions = 0.5 + (longestSec-shortestSec)*(longestSec-shortestSec)/24/(possessionSec*possessionSec)
)

// Scoring, in points a possession.
const (
	oneShare, twoShare, threeShare = 0.06, 0.65, 0.29 // of the possessions that score

	pull          = 0.0034 // what each point of lead costs the leader and gives the trailer
	homeEdge      = 0.0305
	edgeSpread    = 0.061
	scoringSpread = 0.03
	newsEdge      = 0.004 // the spread of what one piece of news does to the edge
	newsScoring   = 0.003
)

// Dead time, and the chance of it after a possession.
const (
	newsEverySec    = 120
	foulChance      = 0.2
	foulSec         = 38
	timeoutChance   = 0.055
	timeoutSec      = 130
	reviewChance    = 0.02 // betting is suspended for a review or free throws that matter
	reviewSec       = 75
	quarterBreakSec = 160
	halfTimeSec     = 900
)

// Re-quotes a second.
const (
	preMatchQuotes = 0.04
	liveQuotes     = 0.32
	deadQuotes     = 0.19
	burstiness     = 0.75
)

type match struct {
	state    sport.State
	scores   [2]sport.Score
	parts    [2][fullTime]sport.Part
	statuses [segments]sport.SegmentStatus
	random   sport.Rand
	next     time.Duration

	edge, scoring float64 // half the difference, and the mean, of the teams' points a possession
	period        int
	attacker      int
	clockLeftSec  float64
	periodSec     float64 // grows with each further overtime
	holdSec       float64 // how long the possession in hand will last

	forecasts [segments]forecast
	tied      float64        // the chance of a further overtime
	afterTie  [oddTotal]bell // how the game ends then
}

func newMatch(random sport.Rand) sport.Match {
	m := &match{random: random, clockLeftSec: quarterSec, periodSec: quarterSec}
	for side := range m.scores {
		m.scores[side] = sport.Score{Participant: side, Unit: "points", BySegment: m.parts[side][:0]}
	}
	for segment := range m.statuses {
		if segment != overtime {
			m.statuses[segment] = sport.Pending
		}
	}
	m.state = sport.State{
		Entrants: 2, Status: sport.Scheduled, Scores: m.scores[:], Segments: m.statuses[:],
		Activity: preMatchQuotes, Burstiness: burstiness,
	}
	m.edge, m.scoring, m.attacker = homeEdge, usualPoints, m.random.IntN(2)
	m.hearNews(edgeSpread, scoringSpread)
	return m
}

// State implements sport.Match.
func (m *match) State() *sport.State { return &m.state }

// Next implements sport.Match.
func (m *match) Next() time.Duration { return m.next }

// Force implements sport.Match. Basketball has no incidents of its own.
func (m *match) Force(string, time.Duration) (sport.Event, bool) { return sport.Event{}, false }

// Play implements sport.Match.
func (m *match) Play() sport.Event {
	for segment := range m.forecasts {
		m.forecasts[segment].current = false
	}
	switch {
	case m.next < preMatch:
		m.hearNews(newsEdge, newsScoring)
		return sport.Event{Reprice: true}
	case !m.state.Clock.Running:
		m.resume()
		return sport.Event{}
	}
	m.endPossession()
	return sport.Event{Reprice: true}
}

func (m *match) hearNews(edge, scoring float64) {
	m.edge += edge * m.random.Normal()
	m.scoring += scoring * m.random.Normal()
	m.next = min(m.next+sport.Seconds(newsEverySec*m.random.Exp()), preMatch)
}

func (m *match) resume() {
	s := &m.state
	s.Status, s.Current, s.Suspended, s.Activity = sport.Live, m.period, false, liveQuotes
	s.Clock = sport.Clock{ElapsedSec: int(m.periodSec - m.clockLeftSec), Running: true}
	m.statuses[fullTime] = sport.Playing
	for _, segment := range segmentsOf[m.period] {
		m.statuses[segment] = sport.Playing
	}
	m.startPossession()
}

func (m *match) startPossession() {
	m.holdSec = min(m.random.Range(shortestSec, longestSec), m.clockLeftSec)
	m.next += sport.Seconds(m.holdSec)
}

func (m *match) endPossession() {
	tilt := m.edge - pull*float64(m.scores[0].Total-m.scores[1].Total)
	if m.random.Chance((m.scoring + float64(1-2*m.attacker)*tilt) / pointsPerScore) {
		points := 1 + m.random.Pick([]float64{oneShare, twoShare, threeShare})
		m.scores[m.attacker].Add(points, segmentsOf[m.period]...)
	}
	m.attacker = 1 - m.attacker
	m.clockLeftSec -= m.holdSec
	m.state.Clock.ElapsedSec = int(m.periodSec - m.clockLeftSec)
	switch draw := m.random.Float(); {
	case m.clockLeftSec == 0:
		m.endPeriod()
	case draw < foulChance:
		m.stopClock(foulSec)
	case draw < foulChance+timeoutChance:
		m.stopClock(timeoutSec)
	case draw < foulChance+timeoutChance+reviewChance:
		m.state.Suspended = true
		m.stopClock(reviewSec)
	default:
		m.startPossession()
	}
}

func (m *match) stopClock(aboutSec float64) {
	m.state.Clock.Running, m.state.Activity = false, deadQuotes
	m.next += sport.Seconds(aboutSec * m.random.Range(0.8, 1.2))
}

func (m *match) endPeriod() {
	if margin := m.scores[0].Total - m.scores[1].Total; m.period >= fourthQuarter && margin != 0 {
		m.state.Winner, m.state.Clock.Running = sport.Some(min(max(-margin, 0), 1)), false
		m.state.End()
		m.next = sport.Never
		return
	}
	if m.period == overtime {
		m.periodSec, m.clockLeftSec = m.periodSec+overtimeSec, overtimeSec
		m.stopClock(quarterBreakSec)
		return
	}
	for segment, span := range periodsOf {
		if span.last == m.period {
			m.statuses[segment] = sport.Down
		}
	}
	if m.period++; m.period == overtime {
		m.periodSec, m.statuses[overtime] = overtimeSec, sport.Pending
	}
	m.clockLeftSec = m.periodSec
	if m.period == thirdQuarter {
		m.stopClock(halfTimeSec)
	} else {
		m.stopClock(quarterBreakSec)
	}
}
