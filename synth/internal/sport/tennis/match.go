package tennis

import (
	"math"
	"time"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

const (
	edgeSpreadSteps = 6.0   // the standard deviation of home's edge
	newsEverySec    = 1500  // before the match, opinion moves the edge by a step this often
	stoppageChance  = 0.012 // after a point: treatment, a challenge or a dispute
	retireChance    = 0.015 // after a stoppage
	stoppageSec     = 200   // the median
	preMatchQuotes  = 0.025 // a second
	inGameQuotes    = 0.16  // a second
	betweenQuotes   = 0.11  // a second, between games
	burstiness      = 0.95
)

// wait is the time from one point to the next: log-normal, given its median and spread.
type wait struct{ medianSec, spread float64 }

var (
	inGame     = wait{32, 0.42}
	afterGame  = wait{45, 0.26}
	changeover = wait{118, 0.15}
	setBreak   = wait{149, 0.35}
)

// The first of two rows of the score, home and then away.
const (
	setsRow   = 0
	gamesRow  = 2
	pointsRow = 4
)

type match struct {
	state  sport.State
	scores [6]sport.Score
	random sport.Rand
	next   time.Duration

	tour, edge int
	players    *matchup
	at         position
	points     pair
	playedOut  uint64 // a bit for each segment that reached its natural end

	homeTakesGame float64
	after         [2]*outlook // by who takes the game in play; looked up on demand
}

func newMatch(random sport.Rand) sport.Match {
	m := &match{random: random}
	for i, unit := range [...]string{"sets", "sets", "games", "games", "points", "points"} {
		m.scores[i] = sport.Score{Participant: i % 2, Unit: unit}
	}
	for side := range 2 {
		m.scores[gamesRow+side].BySegment = make([]sport.Part, 0, 2*mostGames)
	}
	m.state = sport.State{
		Entrants: 2, Status: sport.Scheduled, Scores: m.scores[:], Activity: preMatchQuotes, Burstiness: burstiness,
		Segments: make([]sport.SegmentStatus, gameSegment(mostSets, 0)),
	}
	for _, segment := range [...]int{fullTime, setSegment(0), setSegment(1), gameSegment(0, 0)} {
		m.state.Segments[segment] = sport.Pending
	}
	m.tour, m.at.server = m.random.IntN(len(tourServe)), m.random.IntN(2)
	m.moveEdge(int(math.Round(edgeSpreadSteps * m.random.Normal())))
	return m
}

// State implements sport.Match.
func (m *match) State() *sport.State { return &m.state }

// Next implements sport.Match.
func (m *match) Next() time.Duration { return m.next }

// Force implements sport.Match. Tennis has no incidents of its own.
func (m *match) Force(string, time.Duration) (sport.Event, bool) { return sport.Event{}, false }

func (m *match) set() int { return m.at.sets[0] + m.at.sets[1] }

func (m *match) gameInPlay() int { return gameSegment(m.set(), m.at.games[0]+m.at.games[1]) }

// moveEdge changes the players' strengths, and waits for the next news or the start.
func (m *match) moveEdge(steps int) {
	m.edge = min(max(m.edge+steps, -mostSteps), mostSteps)
	m.players, m.after = matchups[m.tour][m.edge+mostSteps](), [2]*outlook{}
	m.homeTakesGame = m.players.homeTakesGame(m.at, m.points)
	m.next = min(m.next+sport.Seconds(newsEverySec*m.random.Exp()), preMatch)
}

// Play implements sport.Match.
func (m *match) Play() sport.Event {
	switch {
	case m.next < preMatch:
		m.moveEdge(2*m.random.IntN(2) - 1)
	case m.state.Status == sport.Scheduled:
		m.state.Status, m.state.Segments[fullTime] = sport.Live, sport.Playing
		m.startGame(inGame)
	case m.state.Suspended:
		m.state.Suspended = false
		if m.random.Chance(retireChance) {
			m.state.Reason = "retirement"
			m.end()
			return sport.Event{Incident: "retirement"}
		}
		m.pause(inGame)
	default:
		return m.playPoint()
	}
	return sport.Event{Reprice: true}
}

func (m *match) pause(w wait) { m.next += sport.Seconds(m.random.LogNormal(w.medianSec, w.spread)) }

func (m *match) playPoint() sport.Event {
	winner := 1
	if m.random.Chance(m.players.homePoint[m.at.pointServer(m.points)]) {
		winner = 0
	}
	m.points[winner]++
	m.scores[pointsRow+winner].Add(1, m.gameInPlay())
	m.scores[pointsRow+1-winner].Add(0, m.gameInPlay())
	if m.points[winner] >= target(m.at) && m.points[winner] >= m.points[1-winner]+2 {
		return m.winGame(winner)
	}
	m.homeTakesGame = m.players.homeTakesGame(m.at, m.points)
	m.state.Server, m.state.Activity = sport.Some(m.at.pointServer(m.points)), inGameQuotes
	if m.state.Suspended = m.random.Chance(stoppageChance); m.state.Suspended {
		m.pause(wait{stoppageSec, inGame.spread})
	} else {
		m.pause(inGame)
	}
	return sport.Event{Reprice: true}
}

func (m *match) winGame(winner int) sport.Event {
	event := sport.Event{Reprice: true}
	if winner != m.at.server && !m.at.inTiebreak() {
		event.Incident = "break of serve"
	}
	set := setSegment(m.set())
	m.scores[gamesRow+winner].Add(1, set, m.gameInPlay())
	m.scores[gamesRow+1-winner].Add(0, set)
	m.finish(m.gameInPlay())
	m.at, m.points = m.at.afterGame(winner), pair{}
	switch played := m.at.games[0] + m.at.games[1]; {
	case m.at.finishedAs() >= 0:
		m.scores[setsRow+winner].Add(1)
		m.finish(set)
		if m.at = m.at.afterSet(); m.at.sets[winner] == 2 {
			m.finish(fullTime)
			m.end()
		} else {
			m.startGame(setBreak)
		}
	case played%2 == 1 && played > 1:
		m.startGame(changeover)
	default:
		m.startGame(afterGame)
	}
	return event
}

func (m *match) startGame(before wait) {
	// Only the game in play has its points listed: the 30-15 of a scoreboard.
	for side := range 2 {
		row := &m.scores[pointsRow+side]
		row.BySegment = row.BySegment[:0]
	}
	s := &m.state
	s.Current, s.Server, s.Activity = setSegment(m.set()), sport.Some(m.at.server), betweenQuotes
	s.Segments[s.Current], s.Segments[m.gameInPlay()] = sport.Playing, sport.Playing
	m.homeTakesGame, m.after = m.players.homeTakesGame(m.at, m.points), [2]*outlook{}
	m.pause(before)
}

func (m *match) finish(segment int) {
	m.state.Segments[segment] = sport.Down
	m.playedOut |= 1 << segment
}

func (m *match) end() {
	m.state.End()
	m.next = sport.Never
}
