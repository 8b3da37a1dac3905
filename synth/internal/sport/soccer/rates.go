package soccer

import "math"

// redCardGain is the share by which a match's red cards would raise its goals if all came at
// kick-off. On average they come half-way through what is left.
const redCardGain = meanReds * (redCardBoost - 1) / 2

// scorerShares is each starter's share of their side's goals, from the goalkeeper forward.
var scorerShares = [squad]float64{0, 0.02, 0.02, 0.03, 0.03, 0.05, 0.08, 0.12, 0.17, 0.2, 0.28}

// strengths is each side's share of the goal rate when level, with the boost of an extra man.
func (m *match) strengths() (homeRate, awayRate float64) {
	homeRate = logistic(m.homeLogOdds)
	awayRate = 1 - homeRate
	switch extraMen := m.total(redCards, away, fullTime) - m.total(redCards, home, fullTime); {
	case extraMen > 0:
		homeRate *= redCardBoost
	case extraMen < 0:
		awayRate *= redCardBoost
	}
	return homeRate, awayRate
}

// goalRate is goals a match, as the sides now stand. The score decides who gets them, not how many
// there are, which keeps the total Poisson and the prices exact.
func (m *match) goalRate() float64 {
	homeRate, awayRate := m.strengths()
	return m.goalMean * (homeRate + awayRate)
}

// homeShares is the chance that the home side scores the next goal when behind, level and ahead.
func (m *match) homeShares() [3]float64 {
	homeRate, awayRate := m.strengths()
	return [3]float64{
		homeRate / (homeRate + awayRate/chasingOdds), homeRate / (homeRate + awayRate), homeRate / (homeRate + awayRate*chasingOdds),
	}
}

var chasingOdds = math.Exp(chasing)

func (m *match) homeShare(lead int) float64 { return m.homeShares()[1+sign(lead)] }

func sign(n int) int { return min(max(n, -1), 1) }

// shareLeft is the share of a match's goals, corners and cards still to come in a period.
func (m *match) shareLeft(period int) float64 {
	if period == fullTime {
		return m.shareLeft(firstHalf) + m.shareLeft(secondHalf)
	}
	half := period - firstHalf
	shares := &blockShares[half]
	switch {
	case m.now >= m.starts[half]+m.lengths[half]:
		return 0
	case m.now <= m.starts[half]:
		return shares[0] + shares[1] + shares[2]
	}
	block, into, length := m.block(m.now - m.starts[half])
	left := shares[block] * (1 - float64(into)/float64(length))
	for _, share := range shares[block+1:] {
		left += share
	}
	return left
}

// goalsLeft is the goals expected in the rest of a period, with the red cards that may yet come.
func (m *match) goalsLeft(period int) float64 {
	left := m.shareLeft(period)
	exposure := left / 2
	if period == secondHalf {
		exposure += m.shareLeft(firstHalf)
	}
	return m.goalRate() * left * (1 + redCardGain*exposure)
}

// total is a side's count in a period.
func (m *match) total(unit, side, period int) int {
	halves := &m.counts[unit][side]
	if period == fullTime {
		return int(halves[0] + halves[1])
	}
	return int(halves[period-firstHalf])
}

func (m *match) lead(period int) int {
	return m.total(goals, home, period) - m.total(goals, away, period)
}
