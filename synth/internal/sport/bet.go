package sport

// Min and Max stand for the open ends of a range.
const (
	Min = -1 << 20
	Max = 1 << 20
)

// Bet is a condition on a quantity. Its price and its grade both follow from it, so they cannot
// disagree.
type Bet struct {
	Quantity  Quantity
	kind      betKind
	low, high int
}

type betKind uint8

const (
	between betKind = iota
	outside
	above
	below
)

// Between wins if the quantity ends from low to high inclusive.
func Between(q Quantity, low, high int) Bet { return Bet{q, between, low, high} }

// Exactly wins if the quantity ends at the value.
func Exactly(q Quantity, value int) Bet { return Between(q, value, value) }

// Outside wins if Between loses.
func Outside(q Quantity, low, high int) Bet { return Bet{q, outside, low, high} }

// Above wins if the quantity ends above the market's moving line, or above 0 if it has none. It
// is void on the line.
func Above(q Quantity) Bet { return Bet{Quantity: q, kind: above} }

// Below is the other side of Above.
func Below(q Quantity) Bet { return Bet{Quantity: q, kind: below} }

// Quarters is a line in quarters of a unit: 10 is 2.5. An odd one splits the stake between its
// two neighbours.
type Quarters int

// Result is the grade of a bet.
type Result uint8

// The results, from worst to best.
const (
	Lose Result = iota
	HalfLose
	Void
	HalfWin
	Win
)

// String spells the result as the wire does.
func (r Result) String() string {
	return [...]string{"lose", "half-lose", "void", "half-win", "win"}[r]
}

// Chance is the reciprocal of the bet's fair odds: the share of the stake that is won, out of the
// share that is not returned. Only Above and Below use the line.
func (b *Bet) Chance(m Match, line Quarters) float64 {
	switch b.kind {
	case between:
		return m.Chance(b.Quantity, b.low, b.high)
	case outside:
		return 1 - m.Chance(b.Quantity, b.low, b.high)
	case above:
		return chanceAbove(m, b.Quantity, line)
	default:
		return 1 - chanceAbove(m, b.Quantity, line)
	}
}

func chanceAbove(m Match, q Quantity, line Quarters) float64 {
	if line&3 == 2 {
		return m.Chance(q, int(line>>2)+1, Max)
	}
	nearest := int(line+1) >> 2
	won, lost := m.Chance(q, nearest+1, Max), m.Chance(q, Min, nearest-1)
	switch line & 3 {
	case 1:
		lost += m.Chance(q, nearest, nearest) / 2
	case 3:
		won += m.Chance(q, nearest, nearest) / 2
	}
	if won == 0 {
		return 0
	}
	return won / (won + lost)
}

// Grade settles the bet, once the segment of its market is Down.
func (b *Bet) Grade(m Match, line Quarters) Result {
	value, ok := m.Final(b.Quantity)
	if !ok {
		return Void
	}
	clearance := min(max(4*value-int(line), -2), 2)
	switch {
	case b.kind == above:
		return Result(int(Void) + clearance)
	case b.kind == below:
		return Result(int(Void) - clearance)
	case (b.low <= value && value <= b.high) == (b.kind == between):
		return Win
	default:
		return Lose
	}
}

// Certain is the Chance of a quantity whose value is known.
func Certain(value, low, high int) float64 {
	if low <= value && value <= high {
		return 1
	}
	return 0
}

// Accumulate turns the weights of consecutive values into cumulative chances, in place, for Within.
func Accumulate(weights []float32) {
	var sum float32
	for i, weight := range weights {
		sum += weight
		weights[i] = sum
	}
	for i := range weights {
		weights[i] /= sum
	}
}

// Within is the Chance of a quantity with cumulative[i] = P(value <= first+i), whose last entry is 1.
func Within(cumulative []float32, first, low, high int) float64 {
	low, high = low-first, min(high-first, len(cumulative)-1)
	switch {
	case high < low || high < 0:
		return 0
	case low <= 0:
		return float64(cumulative[high])
	}
	return float64(cumulative[high] - cumulative[low-1])
}
