package soccer

import (
	"math"
	"time"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

// The sides.
const (
	home = iota
	away
)

// The units of the score, each with a row for home and then one for away.
const (
	goals = iota
	corners
	yellowCards
	redCards
)

var unitNames = [...]string{goals: "goals", corners: "corners", yellowCards: "yellowCards", redCards: "redCards"}

// Means for a match, from league records.
const (
	meanGoals   = 2.83
	meanCorners = 9.69
	meanYellows = 4.14
	meanReds    = 0.19
	// redCardBoost is how much faster a side scores against ten men.
	redCardBoost = 1.88
)

// Assumptions.
const (
	meanReversals  = 0.25 // goals given and then taken back
	meanDangers    = 24   // attacks and free kicks that stop betting for a moment
	correctedShare = 0.04 // of matches have a corner added after the end
	chasing        = 0.14 // the log-odds of the next goal move this much towards the side behind
	preMatch       = 10 * time.Minute
	halfTime       = 15 * time.Minute
	blockLength    = 15 * time.Minute
)

// blockShares is the share of goals in each quarter of an hour. The last of each half includes
// its stoppage time.
var blockShares = [2][3]float64{{0.133, 0.135, 0.171}, {0.162, 0.163, 0.236}}

// happening is what a match does next.
type happening uint8

const (
	goal happening = iota
	corner
	yellowCard
	redCard
	reviewedGoal
	danger
	randomHappenings // the count of those above

	minuteMark
	resumption
	correction
)

type match struct {
	outlook outlook
	state   sport.State
	random  sport.Rand

	// The match's means over its whole length, and the sides' shares of them.
	goalMean, cornerMean float64
	homeLogOdds          float64 // of scoring the next goal when level
	homeCornerShare      float64

	now, next time.Duration
	upcoming  happening
	half      int // 0 or 1; the coming one during a break
	starts    [2]time.Duration
	lengths   [2]time.Duration
	resumeAt  time.Duration

	// counts is what stands, by unit, side and half. The state's scores also show a goal under review.
	counts      [len(unitNames)][2][2]int16
	underReview sport.Ref // the side
	firstScorer sport.Ref // the player
	lastScorer  sport.Ref
	scorers     uint32 // a bit for each player
}

func newMatch(random sport.Rand) sport.Match {
	m := &match{random: random}
	r := &m.random
	// Red cards add goals, so the mean for eleven a side is lower than the mean recorded.
	m.goalMean = meanGoals / (1 + redCardGain/2) * (1 + 0.08*r.Normal())
	m.homeLogOdds = 0.245 + 0.52*r.Normal()
	m.cornerMean = meanCorners * math.Exp(0.128*r.Normal()-0.008)
	m.homeCornerShare = logistic(0.1 + m.homeLogOdds/2)
	m.lengths = [2]time.Duration{sport.Seconds(60 * r.Range(46.5, 51)), sport.Seconds(60 * r.Range(50, 55.7))}
	m.starts = [2]time.Duration{preMatch, preMatch + m.lengths[0] + halfTime}
	m.state = sport.State{
		Entrants: 2, Status: sport.Scheduled, Burstiness: 0.9,
		Segments: []sport.SegmentStatus{sport.Pending, sport.Pending, sport.Pending},
		Scores:   make([]sport.Score, 2*len(unitNames)),
	}
	for i := range m.state.Scores {
		m.state.Scores[i] = sport.Score{Participant: i % 2, Unit: unitNames[i/2]}
	}
	m.plan()
	return m
}

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func (m *match) State() *sport.State { return &m.state }

func (m *match) Next() time.Duration { return m.next }

func (m *match) isPlaying() bool { return m.state.Clock.Running }

func (m *match) Play() sport.Event {
	m.now = m.next
	if m.upcoming == correction {
		m.count(corners, m.random.IntN(2))
		m.next = sport.Never
		return sport.Event{Correction: true}
	}
	return m.happen(m.upcoming)
}

func (m *match) Force(kind string, now time.Duration) (sport.Event, bool) {
	forced, known := forcible[kind]
	if !known || !m.isPlaying() {
		return sport.Event{}, false
	}
	m.now = now
	return m.happen(forced), true
}

var forcible = map[string]happening{"goal": goal, "red-card": redCard}

func (m *match) happen(what happening) (event sport.Event) {
	r := &m.random
	switch what {
	case goal:
		m.score(m.scoringSide())
		m.suspend(r.Range(35, 70))
		event.Incident = "goal"
	case corner:
		m.count(corners, m.side(m.homeCornerShare))
		event.Reprice = true
	case yellowCard:
		m.count(yellowCards, r.IntN(2))
		event.Reprice = true
	case redCard:
		m.count(redCards, r.IntN(2))
		m.suspend(r.Range(20, 50))
		event.Incident = "red-card"
	case reviewedGoal:
		if m.underReview == 0 {
			side := m.scoringSide()
			m.underReview = sport.Some(side)
			m.show(goals, side, 1)
			m.suspend(r.Range(50, 110))
			event.Incident = "goal-under-review"
		}
	case danger:
		m.suspend(r.Range(4, 22))
	case resumption:
		event = m.resume()
	default:
		event = m.markMinute()
	}
	// A stoppage alone leaves the score document as it is.
	if m.isPlaying() && what != danger && what != resumption {
		m.state.Clock.ElapsedSec = int((m.now - m.starts[m.half]) / time.Second)
	}
	m.outlook.fresh = 0
	m.plan()
	return event
}

// markMinute moves the clock on, starting and ending the halves.
func (m *match) markMinute() sport.Event {
	state := &m.state
	switch {
	case m.now == m.starts[m.half]:
		state.Status, state.Current, state.Clock.Running = sport.Live, firstHalf+m.half, true
		state.Segments[fullTime], state.Segments[state.Current] = sport.Playing, sport.Playing
	case m.now == m.starts[m.half]+m.lengths[m.half]:
		event := m.resume()
		state.Clock = sport.Clock{ElapsedSec: int(m.lengths[m.half] / time.Second)}
		state.Segments[fullTime], state.Segments[state.Current] = sport.Paused, sport.Down
		if m.half == 1 {
			state.Status, state.Segments[fullTime] = sport.Ended, sport.Down
		}
		m.half = 1
		return event
	case state.Status == sport.Scheduled:
		// Team news and money change the view of the match.
		m.homeLogOdds += 0.015 * m.random.Normal()
		m.goalMean *= 1 + 0.004*m.random.Normal()
	}
	return sport.Event{Reprice: true}
}

func (m *match) suspend(sec float64) {
	m.state.Suspended, m.resumeAt = true, max(m.resumeAt, m.now+sport.Seconds(sec))
}

// resume lifts the suspension, and takes back a goal that was under review.
func (m *match) resume() sport.Event {
	m.state.Suspended, m.resumeAt = false, 0
	side, reviewed := m.underReview.Get()
	if !reviewed {
		return sport.Event{}
	}
	m.underReview = 0
	m.show(goals, side, -1)
	return sport.Event{Incident: "var-reversal"}
}

func (m *match) side(homeShare float64) int {
	if m.random.Chance(homeShare) {
		return home
	}
	return away
}

func (m *match) scoringSide() int { return m.side(m.homeShare(m.lead(fullTime))) }

func (m *match) score(side int) {
	m.count(goals, side)
	m.lastScorer = sport.Some(side*squad + m.random.Pick(scorerShares[:]))
	if m.firstScorer == 0 {
		m.firstScorer = m.lastScorer
	}
	player, _ := m.lastScorer.Get()
	m.scorers |= 1 << player
}

func (m *match) count(unit, side int) {
	m.counts[unit][side][m.half]++
	m.show(unit, side, 1)
}

func (m *match) show(unit, side, amount int) {
	m.state.Scores[2*unit+side].Add(amount, firstHalf+m.half)
}

// plan draws what happens next. Rates are constant between minute marks and the processes have no
// memory, so a draw that falls beyond the next fixed time is simply dropped.
func (m *match) plan() {
	state := &m.state
	switch {
	case state.Status == sport.Ended:
		state.Activity, m.next, m.upcoming = 0, sport.Never, correction
		if m.random.Chance(correctedShare) {
			m.next = m.now + sport.Seconds(m.random.Range(20, 90))
		}
	case !m.isPlaying():
		state.Activity, m.next, m.upcoming = 0.03, min(m.now+time.Minute, m.starts[m.half]), minuteMark
	default:
		elapsed := m.now - m.starts[m.half]
		state.Activity, m.upcoming = 0.16, minuteMark
		m.next = m.starts[m.half] + min(elapsed.Truncate(time.Minute)+time.Minute, m.lengths[m.half])
		if state.Suspended && m.resumeAt < m.next {
			m.next, m.upcoming = m.resumeAt, resumption
		}
		means := [randomHappenings]float64{
			goal: m.goalRate(), corner: m.cornerMean, yellowCard: meanYellows, redCard: meanReds,
			reviewedGoal: meanReversals, danger: meanDangers,
		}
		var all float64
		for _, mean := range means {
			all += mean
		}
		block, _, length := m.block(elapsed)
		if wait := m.random.Exp() / (all * blockShares[m.half][block]) * float64(length); wait < float64(m.next-m.now) {
			m.next, m.upcoming = m.now+time.Duration(wait), happening(m.random.Pick(means[:]))
		}
	}
}

// block places a time of the current half in one of its three blocks.
func (m *match) block(elapsed time.Duration) (block int, into, length time.Duration) {
	if elapsed < 2*blockLength {
		return int(elapsed / blockLength), elapsed % blockLength, blockLength
	}
	return 2, elapsed - 2*blockLength, m.lengths[m.half] - 2*blockLength
}
