// Package sport is the seam between a sport's model and the engine that turns it into a feed.
//
// A sport plays matches, and gives the chances and final values of whole-number quantities such
// as "home goals less away goals". Its markets are declared as bets on those quantities. From
// that the engine does the rest for every sport alike: margins, the price ladder, sources, line
// moves, suspension, grading, ids, reference data and the wire.
//
// A match can be driven alone, which is how models are calibrated:
//
//	match := s.New(sport.NewRand(seed))
//	for match.Next() != sport.Never {
//		match.Play()
//	}
package sport

import (
	"math"
	"time"
)

// Sport describes a sport once. It is shared by all matches and never changes.
type Sport struct {
	Name  string // as scenarios spell it: "horse-racing"
	Slug  string // as the wire spells it: "unknown" where the standard has no id for the sport
	Title string // "Horse racing"

	// Competition says what its matches are part of, and how their entrants are named.
	Competition Competition
	// Squad is the number of starters in a team, and 0 where individuals compete.
	Squad int
	// Neutral gives participants the role neutral, instead of home (0) and away (1).
	Neutral bool
	// Series makes each match a game of a best-of-seven series.
	Series bool

	// Segments lists every slice that a match can have, such as "full-time" and "set-2-game-7".
	// Elsewhere a segment is an index into this list.
	Segments []string
	// Markets is the widest board, over all segments. The first is the main market.
	Markets []Market
	// Incidents lists the kinds that Match.Force understands. The engine itself adds "suspension".
	Incidents []string

	// PreMatch is the time from a match's creation to its scheduled start: over a minute.
	PreMatch time.Duration
	// New creates a match, Scheduled, at time 0. All its randomness comes from the generator.
	New func(Rand) Match
	// Prepare, if set, builds the tables that matches share. They would otherwise be built at first
	// use, and the pause would show in a run's latency. It is cheap to call again.
	Prepare func()
}

// MaxEntrants is the most participants that a match can have.
const MaxEntrants = 24

// Never is the time of the next event of a match that has none left.
const Never = time.Duration(math.MaxInt64)

// Match is one contest. Its times count from its creation and include every break.
//
// Ten thousand are alive at once and each is played through twice when a feed starts, so keep a
// match within a few kilobytes and keep Play cheap: build probability tables on demand in Chance.
type Match interface {
	// State returns the same pointer for the match's whole life.
	State() *State
	// Next is the time of the next event. It never falls. It is Never once the match has ended
	// and any correction has been made.
	Next() time.Duration
	// Play makes the next event happen.
	Play() Event
	// Force makes one of the sport's Incidents happen now, which is between the last event and
	// Next. It may change Next. If the match cannot take the incident, as at half-time, Force
	// changes nothing and returns false.
	Force(kind string, now time.Duration) (Event, bool)

	// Chance is the probability, given the state of play, that a quantity's final value is from
	// low to high inclusive; either may be far outside the possible values, as Min and Max are.
	// It is exactly 0 or 1 once that is certain, and is conditional on the quantity not being
	// void. It is called for every price, so it should be a table lookup. It must not draw
	// random numbers or otherwise affect play.
	Chance(q Quantity, low, high int) float64
	// Final is a quantity's value, asked once the segment of its market is Down. False makes the
	// bets on it void: a set that was not played, a horse that did not run.
	Final(q Quantity) (value int, ok bool)
}

// Quantity names a whole number that is known by the end of a segment. Each sport numbers its own.
// A choice between cases, such as which runner wins, is a quantity with a value for each case.
type Quantity int

// Event is what the engine cannot tell by comparing the state with the one before.
type Event struct {
	// Reprice says that chances have moved enough for each source, after its reaction time, to go
	// over its whole board and move its lines. Without it, markets catch up one by one as they
	// tick. It is implied when a suspension ends or a segment changes status.
	Reprice bool
	// Incident marks the event on charts and starts a spell of busy trading: "goal", "wicket".
	Incident string
	// Correction says that a score of a segment that is already Down has changed. The engine
	// grades again the markets whose results differ.
	Correction bool
}
