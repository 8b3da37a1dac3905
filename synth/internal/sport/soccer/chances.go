package soccer

import (
	"math"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

const (
	mostGoals  = 11 // still to come in a period
	mostCounts = 27 // corners or cards still to come
)

// outlook caches cumulative chances until the match next moves on. Most fixtures only price
// full-time goals, so the other tables are allocated when first asked for.
type outlook struct {
	fresh    uint32 // a bit for each table that is up to date
	fullTime goalTables
	halves   *[2]goalTables
	counts   [periodCount]*[totalYellows - totalCorners + 1]countTable
	sideBets *sideBetTables
}

// goalTables are about one period. All but score count from the goals so far.
type goalTables struct {
	homeGoals, awayGoals int32
	lead                 [2*mostGoals + 1]float32
	total, home, away    [mostGoals + 1]float32
	score                [otherScore + 1]float32
	odd                  float32
}

type countTable [mostCounts + 1]float32

type sideBetTables struct {
	halfAndFullTime [9]float32
	higherHalf      [3]float32
	first, last     [3]float32
	firstScorer     [1 + 2*squad]float32
	scores          [2 * squad]float32 // not cumulative
}

// isStale reports whether a table needs building, and takes it as built.
func (o *outlook) isStale(table int) bool {
	stale := o.fresh>>table&1 == 0
	o.fresh |= 1 << table
	return stale
}

func (m *match) Chance(q sport.Quantity, low, high int) float64 {
	k, period := split(q)
	if k >= halfAndFullTime {
		return m.sideBetChance(k, low, high)
	}
	if k >= totalCorners {
		return sport.Within(m.countTable(k, period)[:], m.value(k, period), low, high)
	}
	t := m.goalTables(period)
	h, a := int(t.homeGoals), int(t.awayGoals)
	switch k {
	case lead:
		return sport.Within(t.lead[:], h-a-mostGoals, low, high)
	case totalGoals:
		return sport.Within(t.total[:], h+a, low, high)
	case homeGoals:
		return sport.Within(t.home[:], h, low, high)
	case awayGoals:
		return sport.Within(t.away[:], a, low, high)
	case correctScore:
		return sport.Within(t.score[:], 0, low, high)
	case parity:
		return sport.Within([]float32{1 - t.odd, 1}, 0, low, high)
	}
	homeNil, awayNil, bothNil := ifNil(h, t.home[0]), ifNil(a, t.away[0]), t.score[0]
	if k == bothScore {
		return sport.Within([]float32{homeNil + awayNil - bothNil, 1}, 0, low, high)
	}
	return sport.Within([]float32{awayNil - bothNil, awayNil - bothNil + (homeNil - bothNil), 1}, 0, low, high)
}

func ifNil(goals int, chance float32) float32 {
	if goals > 0 {
		return 0
	}
	return chance
}

func (m *match) goalTables(period int) *goalTables {
	o, t := &m.outlook, &m.outlook.fullTime
	if period != fullTime {
		if o.halves == nil {
			o.halves = new([2]goalTables)
		}
		t = &o.halves[period-firstHalf]
	}
	if o.isStale(period) {
		m.buildGoalTables(t, period)
	}
	return t
}

// buildGoalTables walks the goals still to come one at a time. Their number is Poisson, and each
// falls to a side by the lead at that point. The second half, before it starts, is taken to start
// from the present lead.
func (m *match) buildGoalTables(t *goalTables, period int) {
	h, a := m.total(goals, home, period), m.total(goals, away, period)
	*t = goalTables{homeGoals: int32(h), awayGoals: int32(a)}
	poisson(t.total[:], m.goalsLeft(period))
	shares, matchLead := m.homeShares(), m.lead(fullTime)
	splits := [mostGoals + 2]float32{1} // the chance that so many of n goals are the home side's
	var all float32
	for n, weight := range t.total {
		all += weight
		t.odd += weight * float32((h+a+n)&1)
		for homes := n; homes >= 0; homes-- {
			aways, split := n-homes, splits[homes]
			chance := weight * split
			t.lead[mostGoals+homes-aways] += chance
			t.home[homes] += chance
			t.away[aways] += chance
			t.score[scoreIndex(h+homes, a+aways)] += chance
			toHome := split * float32(shares[1+sign(matchLead+homes-aways)])
			splits[homes+1] += toHome
			splits[homes] = split - toHome
		}
	}
	t.odd /= all
	for _, table := range [...][]float32{t.lead[:], t.total[:], t.home[:], t.away[:], t.score[:]} {
		sport.Accumulate(table)
	}
}

// poisson fills in weights in proportion to the Poisson distribution.
func poisson(weights []float32, mean float64) {
	const negligible = 1e-12 // stops short of subnormal numbers, which are slow
	weight := 1.0
	for n := range weights {
		weights[n] = float32(weight)
		if weight *= mean / float64(n+1); weight < negligible {
			weight = 0
		}
	}
}

func (m *match) countTable(k measure, period int) *countTable {
	o, index := &m.outlook, int(k-totalCorners)
	if o.counts[period] == nil {
		o.counts[period] = new([totalYellows - totalCorners + 1]countTable)
	}
	t := &o.counts[period][index]
	if o.isStale((1+index)*periodCount + period) {
		means := [...]float64{m.cornerMean, m.cornerMean * m.homeCornerShare, m.cornerMean * (1 - m.homeCornerShare), meanYellows}
		poisson(t[:], means[index]*m.shareLeft(period))
		sport.Accumulate(t[:])
	}
	return t
}

func (m *match) sideBetChance(k measure, low, high int) float64 {
	const sideBetsTable = 31
	o := &m.outlook
	if o.sideBets == nil {
		o.sideBets = new(sideBetTables)
	}
	t := o.sideBets
	if o.isStale(sideBetsTable) {
		*t = sideBetTables{}
		m.buildHalfTables(t)
		m.buildScorerTables(t)
	}
	switch k {
	case halfAndFullTime:
		return sport.Within(t.halfAndFullTime[:], 0, low, high)
	case higherHalf:
		return sport.Within(t.higherHalf[:], 0, low, high)
	case firstToScore:
		return sport.Within(t.first[:], 0, low, high)
	case lastToScore:
		return sport.Within(t.last[:], 0, low, high)
	case firstScorer:
		return sport.Within(t.firstScorer[:], -1, low, high)
	default:
		return sport.Within([]float32{1 - t.scores[k-hasScored], 1}, 0, low, high)
	}
}

// buildHalfTables treats the halves as independent.
func (m *match) buildHalfTables(t *sideBetTables) {
	chance := func(k measure, period, low, high int) float32 { return float32(m.Chance(k.in(period), low, high)) }
	// addResults shares a weight between a second-half measure ending above, at and below a value.
	addResults := func(results []float32, weight float32, k measure, value int) {
		if weight > 0 {
			results[0] += weight * chance(k, secondHalf, value+1, sport.Max)
			results[1] += weight * chance(k, secondHalf, value, value)
			results[2] += weight * chance(k, secondHalf, sport.Min, value-1)
		}
	}
	const mostThatMatter = 6
	firstLead, firstTotal := m.lead(firstHalf), m.value(totalGoals, firstHalf)
	for atHalf := firstLead - mostThatMatter; atHalf <= firstLead+mostThatMatter; atHalf++ {
		addResults(t.halfAndFullTime[3*result(atHalf):], chance(lead, firstHalf, atHalf, atHalf), lead, -atHalf)
	}
	for atHalf := firstTotal; atHalf <= firstTotal+mostThatMatter; atHalf++ {
		addResults(t.higherHalf[:], chance(totalGoals, firstHalf, atHalf, atHalf), totalGoals, atHalf)
	}
	t.higherHalf[0], t.higherHalf[2] = t.higherHalf[2], t.higherHalf[0]
	sport.Accumulate(t.halfAndFullTime[:])
	sport.Accumulate(t.higherHalf[:])
}

func (m *match) buildScorerTables(t *sideBetTables) {
	tables := m.goalTables(fullTime)
	noMore, homeNext := tables.total[0], float32(m.homeShare(m.lead(fullTime)))
	next := [2]float32{(1 - noMore) * homeNext, (1 - noMore) * (1 - homeNext)}
	var expected [2]float32
	for n := range mostGoals {
		expected[home] += 1 - tables.home[n]
		expected[away] += 1 - tables.away[n]
	}
	for side := range 2 {
		if expected[side] > 0 {
			t.last[side] = (1 - noMore) * expected[side] / (expected[home] + expected[away])
		}
		for place, share := range scorerShares {
			player := side*squad + place
			t.firstScorer[1+player] = next[side] * float32(share)
			t.scores[player] = max(1-float32(math.Exp(-float64(expected[side])*share)), float32(m.scorers>>player&1))
		}
	}
	t.last[sideOf(m.lastScorer)] += noMore
	t.first, t.firstScorer[0] = [3]float32{next[home], next[away], noMore}, noMore
	if player, scored := m.firstScorer.Get(); scored {
		t.first, t.firstScorer = [3]float32{}, [len(t.firstScorer)]float32{}
		t.first[player/squad], t.firstScorer[1+player] = 1, 1
	}
	for _, table := range [...][]float32{t.first[:], t.last[:], t.firstScorer[:]} {
		sport.Accumulate(table)
	}
}
