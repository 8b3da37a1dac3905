package basketball

import (
	"math"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

// Moments of one possession.
const (
	pointsPerScore = oneShare + 2*twoShare + 3*threeShare
	squarePerScore = oneShare + 4*twoShare + 9*threeShare
	usualPoints    = 107.0 / 97
	scoreChance    = usualPoints / pointsPerScore
	pointsVariance = scoreChance*squarePerScore - usualPoints*usualPoints
	// countVariance is what the uncertain number of possessions adds to the total's variance.
	countVariance = usualPoints * usualPoints * (longestSec - shortestSec) * (longestSec - shortestSec) / 12 / (possessionSec * possessionSec)
	// parityKept is how much of the total's parity survives a possession.
	parityKept = 1 - 2*scoreChance*(oneShare+threeShare)
)

// moments describes a quantity's final value.
type moments struct{ mean, variance float64 }

func (a moments) plus(b moments) moments { return moments{a.mean + b.mean, a.variance + b.variance} }

// forecast is how a segment will end, without any overtime that has not begun.
type forecast struct {
	values  [oddTotal]bell
	odd     float64
	current bool
}

// ahead gives the change in the lead and the total between two future moments, counted in
// possessions. A lead L gains (edge - pull·L) a possession, so it forgets itself as exp(-pull·n).
func (m *match) ahead(leadNow, from, to float64) (gain, points moments) {
	keptBefore, keptDuring := math.Exp(-pull*from), math.Exp(-pull*(to-from))
	const settledVariance = pointsVariance / (2 * pull)
	gain.mean = (m.edge/pull - leadNow) * keptBefore * (1 - keptDuring)
	gain.variance = settledVariance * (1 - keptDuring*keptDuring + (1-keptBefore*keptBefore)*(1-keptDuring)*(1-keptDuring))
	return gain, moments{m.scoring * (to - from), (pointsVariance + countVariance) * (to - from)}
}

// possessionsUntil counts those expected before the end of a period, the one in hand included.
func (m *match) possessionsUntil(period int) float64 {
	if period < m.period {
		return 0
	}
	return (m.clockLeftSec+float64(period-m.period)*quarterSec)/possessionSec + float64(period-m.period+1)*extraPossessions
}

// project gives the final lead, total and home points of a segment.
func (m *match) project(segment int) (values [oddTotal]moments, possessions float64) {
	span := periodsOf[segment]
	from, to := m.possessionsUntil(span.first-1), m.possessionsUntil(min(span.last, max(m.period, fourthQuarter)))
	gain, points := m.ahead(float64(m.scores[0].Total-m.scores[1].Total), from, to)
	if from == 0 { // on average the team with the ball has half a possession more
		gain.mean += float64(1-2*m.attacker) * m.scoring / 2
	}
	home, away := m.pointsIn(segment)
	values[lead] = gain.plus(moments{mean: float64(home - away)})
	values[total] = points.plus(moments{mean: float64(home + away)})
	values[homePoints] = moments{(values[total].mean + values[lead].mean) / 2, (points.variance + gain.variance) / 4}
	return values, to - from
}

func (m *match) forecastOf(segment int) *forecast {
	f := &m.forecasts[segment]
	if f.current {
		return f
	}
	values, possessions := m.project(segment)
	for what, value := range values {
		f.values[what] = newBell(value)
	}
	f.odd, f.current = (1-math.Pow(parityKept, math.Floor(min(possessions, 64))+1))/2, true
	if oddTotal.of(m.pointsIn(segment)) == 1 {
		f.odd = 1 - f.odd
	}
	if segment == fullTime {
		m.tied = f.values[lead].within(0, 0)
		gain, points := m.ahead(0, 0, overtimeSec/possessionSec+extraPossessions)
		m.afterTie[lead] = newBell(gain)
		m.afterTie[total] = newBell(values[total].plus(points))
		m.afterTie[homePoints] = newBell(moments{(values[total].mean + points.mean + gain.mean) / 2, (values[total].variance + points.variance + gain.variance) / 4})
	}
	return f
}

// Chance implements sport.Match.
func (m *match) Chance(q sport.Quantity, low, high int) float64 {
	what, segment := split(q)
	if m.state.Segments[segment] == sport.Down {
		value, _ := m.Final(q)
		return sport.Certain(value, low, high)
	}
	f := m.forecastOf(segment)
	if what == oddTotal {
		return f.odd*sport.Certain(1, low, high) + (1-f.odd)*sport.Certain(0, low, high)
	}
	chance := f.values[what].within(low, high)
	if segment != fullTime {
		return chance
	}
	extra := &m.afterTie[what]
	if what != lead {
		return chance + m.tied*(extra.within(low, high)-chance)
	}
	// Overtime is played until somebody leads.
	level, tiedAgain := sport.Certain(0, low, high), extra.within(0, 0)
	return max(0, chance+m.tied*((extra.within(low, high)-level*tiedAgain)/(1-tiedAgain)-level))
}

// Final implements sport.Match.
func (m *match) Final(q sport.Quantity) (int, bool) {
	what, segment := split(q)
	return what.of(m.pointsIn(segment)), true
}

func (m *match) pointsIn(segment int) (home, away int) {
	if segment == fullTime {
		return m.scores[0].Total, m.scores[1].Total
	}
	return m.scores[0].In(segment), m.scores[1].In(segment)
}

// bell is a normal distribution rounded to whole numbers.
type bell struct{ mean, stepsPerPoint float64 }

const (
	stepsPerSigma = 32
	bellSteps     = 10 * stepsPerSigma // five sigmas each way, beyond which nothing gets surer
)

var bellTable = func() (table [bellSteps + 2]float64) {
	for i := range table {
		table[i] = math.Erfc(-float64(i-bellSteps/2)/stepsPerSigma/math.Sqrt2) / 2
	}
	return table
}()

func newBell(m moments) bell { return bell{m.mean, stepsPerSigma / math.Sqrt(m.variance)} }

func (b *bell) within(low, high int) float64 {
	below, upTo := 0.0, 1.0
	if low > sport.Min {
		below = b.atMost(low - 1)
	}
	if high < sport.Max {
		upTo = b.atMost(high)
	}
	// Nothing is certain before the buzzer.
	return max(upTo-below, bellTable[0])
}

func (b *bell) atMost(value int) float64 {
	at := min(max((float64(value)+0.5-b.mean)*b.stepsPerPoint+bellSteps/2, 0), bellSteps)
	step := int(at)
	return bellTable[step] + (at-float64(step))*(bellTable[step+1]-bellTable[step])
}
