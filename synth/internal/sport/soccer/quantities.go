package soccer

import "github.com/tickstorm/tickstorm/synth/internal/sport"

// measure is a kind of quantity.
type measure int

// The measures of a period.
const (
	lead measure = iota
	totalGoals
	homeGoals
	awayGoals
	correctScore // 4 times home plus away, or otherScore
	bothScore    // 1 if so
	parity       // of the total
	winToNil     // the side, or neither
	totalCorners
	homeCorners
	awayCorners
	totalYellows
)

// The measures of the whole match.
const (
	halfAndFullTime measure = totalYellows + 1 + iota // 3 times the half-time result plus the full-time one
	higherHalf                                        // as a result, with the first half for home
	firstToScore                                      // the side, or neither
	lastToScore
	firstScorer // the player, or -1
	hasScored   // 1 if so; one measure for each player from here
)

const (
	neither     = 2
	scoresEach  = 4 // correct scores run to 3-3
	otherScore  = scoresEach * scoresEach
	periodBits  = 2
	periodCount = 3
)

func (k measure) in(period int) sport.Quantity { return sport.Quantity(int(k)<<periodBits | period) }

func split(q sport.Quantity) (_ measure, period int) {
	return measure(q >> periodBits), int(q & (1<<periodBits - 1))
}

// result is 0 for a home win, 1 for a draw and 2 for an away win.
func result(lead int) int { return 1 - sign(lead) }

func scoreIndex(homeGoals, awayGoals int) int {
	if homeGoals >= scoresEach || awayGoals >= scoresEach {
		return otherScore
	}
	return scoresEach*homeGoals + awayGoals
}

func (m *match) Final(q sport.Quantity) (int, bool) { return m.value(split(q)), true }

// value is what a quantity would be if nothing more happened.
func (m *match) value(k measure, period int) int {
	h, a := m.total(goals, home, period), m.total(goals, away, period)
	switch k {
	case lead:
		return h - a
	case totalGoals:
		return h + a
	case homeGoals:
		return h
	case awayGoals:
		return a
	case correctScore:
		return scoreIndex(h, a)
	case bothScore:
		return sign(h * a)
	case parity:
		return (h + a) % 2
	case winToNil:
		if h*a > 0 || h == a {
			return neither
		}
		return sign(a)
	case totalCorners:
		return m.total(corners, home, period) + m.total(corners, away, period)
	case homeCorners, awayCorners:
		return m.total(corners, int(k-homeCorners), period)
	case totalYellows:
		return m.total(yellowCards, home, period) + m.total(yellowCards, away, period)
	case halfAndFullTime:
		return 3*result(m.lead(firstHalf)) + result(h-a)
	case higherHalf:
		return result(m.value(totalGoals, firstHalf) - m.value(totalGoals, secondHalf))
	case firstToScore:
		return sideOf(m.firstScorer)
	case lastToScore:
		return sideOf(m.lastScorer)
	case firstScorer:
		player, _ := m.firstScorer.Get()
		return player
	default:
		return int(m.scorers >> (k - hasScored) & 1)
	}
}

func sideOf(scorer sport.Ref) int {
	if player, ok := scorer.Get(); ok {
		return player / squad
	}
	return neither
}
