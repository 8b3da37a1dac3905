package tennis

import (
	"slices"
	"sync"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

// tourServe is the share of points won on serve on the men's and the women's tour.
var tourServe = [...]float64{0.639, 0.565}

// Home's edge is added to their share on serve and taken from away's. It comes in steps, so that
// a few sets of tables serve every match.
const (
	edgeStep  = 0.008
	mostSteps = 14
)

var matchups = func() (all [len(tourServe)][2*mostSteps + 1]func() *matchup) {
	for tour, serve := range tourServe {
		for i := range all[tour] {
			edge := float64(i-mostSteps) * edgeStep
			all[tour][i] = sync.OnceValue(func() *matchup { return newMatchup(serve+edge, serve-edge) })
		}
	}
	return all
}()

func prepare() {
	for tour := range matchups {
		for _, build := range matchups[tour] {
			build()
		}
	}
}

// matchup holds every chance for two players of given strengths.
type matchup struct {
	homePoint [2]float64 // the chance that home wins a point, by server
	// game and tiebreak give the chance that home wins it, by first server and points.
	game     [2][gamePoints + 1][gamePoints + 1]float64
	tiebreak [2][tiebreakPoints + 1][tiebreakPoints + 1]float64
	outlooks map[position]*outlook
}

const (
	gamePoints     = 4
	tiebreakPoints = 7
)

// position is the score between games. Games may be a finished set that sets does not count yet.
type position struct {
	sets, games pair
	server      int
}

func (p position) inTiebreak() bool { return p.games == pair{6, 6} }

// finishedAs is the set's index in setScores, and -1 while it goes on.
func (p position) finishedAs() int { return slices.Index(setScores[:], p.games) }

func (p position) afterGame(winner int) position {
	p.games[winner]++
	p.server = 1 - p.server
	return p
}

func (p position) afterSet() position {
	if p.games[0] > p.games[1] {
		p.sets[0]++
	} else {
		p.sets[1]++
	}
	p.games = pair{}
	return p
}

// pointServer is who serves after some points: in a tiebreak the serve changes after each odd one.
func (p position) pointServer(points pair) int {
	if p.inTiebreak() {
		return (p.server + (points[0]+points[1]+1)/2) % 2
	}
	return p.server
}

// mostGain is the furthest that a lead in games can move: from 0-5 to 7-5, and then two 6-0 sets.
const mostGain = 19

// outlook is how a match can go on from a position.
type outlook struct {
	gamesLeft     [mostSets*mostGames + 1]float32 // cumulative, from 0
	leadGain      [2*mostGain + 1]float32         // cumulative, from -mostGain
	oddGamesLeft  float32
	thisSet, next [len(setScores)]float32
	match         [len(matchScores)]float32
}

func newMatchup(homeServe, awayServe float64) *matchup {
	m := &matchup{homePoint: [2]float64{homeServe, 1 - awayServe}, outlooks: map[position]*outlook{}}
	for server := range 2 {
		m.race(position{server: server}, gamePoints, func(p pair) *float64 { return &m.game[server][p[0]][p[1]] })
		m.race(position{server: server, games: pair{6, 6}}, tiebreakPoints,
			func(p pair) *float64 { return &m.tiebreak[server][p[0]][p[1]] })
	}
	for server := range 2 {
		m.build(position{server: server})
	}
	return m
}

// race fills in home's chance of being first to the target with two points clear. From deuce,
// pairs of points are played until one player takes both.
func (m *matchup) race(at position, target int, cell func(pair) *float64) {
	deuce := target - 1
	first, second := m.homePoint[at.pointServer(pair{deuce, deuce})], m.homePoint[at.pointServer(pair{target, deuce})]
	fromDeuce := first * second / (first*second + (1-first)*(1-second))
	for away := range target {
		*cell(pair{target, away}) = 1
	}
	for home := deuce; home >= 0; home-- {
		for away := deuce; away >= 0; away-- {
			point := m.homePoint[at.pointServer(pair{home, away})]
			*cell(pair{home, away}) = point**cell(pair{home + 1, away}) + (1-point)**cell(pair{home, away + 1})
			if home == deuce && away == deuce {
				*cell(pair{home, away}) = fromDeuce
			}
		}
	}
}

// homeTakesGame is the chance that home wins the game or tiebreak in play.
func (m *matchup) homeTakesGame(at position, points pair) float64 {
	deuce := target(at) - 1
	lead := points[0] - points[1]
	if min(points[0], points[1]) >= deuce {
		level, point := m.tableAt(at, pair{deuce, deuce}), m.homePoint[at.pointServer(points)]
		switch lead {
		case 1:
			return point + (1-point)*level
		case -1:
			return point * level
		}
		return level
	}
	return m.tableAt(at, points)
}

func (m *matchup) tableAt(at position, points pair) float64 {
	if at.inTiebreak() {
		return m.tiebreak[at.server][points[0]][points[1]]
	}
	return m.game[at.server][points[0]][points[1]]
}

func target(at position) int {
	if at.inTiebreak() {
		return tiebreakPoints
	}
	return gamePoints
}

func (m *matchup) build(at position) *outlook {
	if known := m.outlooks[at]; known != nil {
		return known
	}
	o := new(outlook)
	m.outlooks[at] = o
	if score := slices.Index(matchScores[:], at.sets); score >= 0 {
		o.match[score], o.gamesLeft[0], o.leadGain[mostGain] = 1, 1, 1
		sport.Accumulate(o.gamesLeft[:])
		sport.Accumulate(o.leadGain[:])
		return o
	}
	if score := at.finishedAs(); score >= 0 {
		*o = *m.build(at.afterSet())
		o.next, o.thisSet = o.thisSet, [len(setScores)]float32{}
		o.thisSet[score] = 1
		return o
	}
	won, lost := m.build(at.afterGame(0)), m.build(at.afterGame(1))
	home := m.homeTakesGame(at, pair{})
	blend := func(ifWon, ifLost float64) float32 { return float32(mix(home, ifWon, ifLost)) }
	for i := range o.gamesLeft {
		o.gamesLeft[i] = blend(sport.Within(won.gamesLeft[:], 1, 0, i), sport.Within(lost.gamesLeft[:], 1, 0, i))
	}
	for i := range o.leadGain {
		o.leadGain[i] = blend(sport.Within(won.leadGain[:], 1, sport.Min, i), sport.Within(lost.leadGain[:], -1, sport.Min, i))
	}
	o.oddGamesLeft = 1 - blend(float64(won.oddGamesLeft), float64(lost.oddGamesLeft))
	for i := range o.thisSet {
		o.thisSet[i] = blend(float64(won.thisSet[i]), float64(lost.thisSet[i]))
		o.next[i] = blend(float64(won.next[i]), float64(lost.next[i]))
	}
	for i := range o.match {
		o.match[i] = blend(float64(won.match[i]), float64(lost.match[i]))
	}
	return o
}

// mix weighs two chances by whether home wins the game. It keeps a certainty exact.
func mix(home, ifWon, ifLost float64) float64 { return ifLost + home*(ifWon-ifLost) }
