package feedcheck

// The most that a market's implied probabilities may add up to.
const (
	widestFewRows  = 1.2 // up to three rows
	widestManyRows = 1.6
)

// shortestOdds is the bottom of the price ladder. A bet that is all but certain cannot be priced
// below it, so a book adds up to a little less than the margin would have it.
const shortestOdds = 1.01

// bet wins when the quantity that its scale names ends above, or else below, a threshold.
type bet struct {
	scale     string
	threshold float64
	above     bool
	implied   float64
}

// kin is what related markets have in common.
func (id marketID) kin() marketID {
	return marketID{Source: id.Source, Segment: id.Segment, Basis: id.Basis}
}

func (c *Checker) checkBoard(f *fixture) {
	for _, m := range f.repriced {
		if m.bets = m.bets[:0]; m.Status != "open" {
			continue
		}
		c.checkOverround(m)
		for i := range m.Outcomes {
			if b := asBet(m, &m.Outcomes[i]); b.scale != "" && b.implied > 0 {
				m.bets = append(m.bets, b)
			}
		}
	}
	for _, m := range f.repriced {
		for _, other := range f.related[m.kin()] {
			if other != m && sureProfit(m.bets, other.bets) {
				c.fail(Contradiction, "%v %v and %v %v hold a sure profit", m.marketID, m.bets, other.marketID, other.bets)
			}
		}
	}
	f.repriced = f.repriced[:0]
}

// sureProfit looks for a bet from each list that between them cover every result, for less than
// they pay.
func sureProfit(these, those []bet) bool {
	for _, a := range these {
		for _, b := range those {
			coverAll := a.above && !b.above && a.threshold <= b.threshold || b.above && !a.above && b.threshold <= a.threshold
			if coverAll && a.implied+b.implied < 1 && a.scale == b.scale {
				return true
			}
		}
	}
	return false
}

// asBet puts a row on the scale that it shares with other markets, if there is one.
func asBet(m *market, row *outcome) bet {
	b := bet{implied: row.implied(), above: row.Side == "home" || row.Side == "over" || row.Side == "home-or-draw"}
	if row.Side == "draw" || row.Side == "home-or-away" {
		return b
	}
	outward := -0.5
	if b.above {
		outward = 0.5
	}
	switch m.kind() {
	case "moneyline", "spread", "draw-no-bet":
		b.threshold = -m.line()
		if m.has("draw") {
			b.threshold += outward
		}
		b.scale = "margin"
	case "double-chance":
		b.threshold = -outward
		b.scale = "margin"
	case "outright-winner":
		b.threshold = 1.5
		b.scale = "position of " + row.Participant
	case "top-n":
		b.threshold, b.above = m.line()+0.5, row.Side == "no"
		b.scale = "position of " + row.Participant
	}
	if row.Side == "over" || row.Side == "under" {
		b.threshold = m.line()
		b.scale = m.kind() + row.Participant + row.Player
	}
	return b
}

func (m *market) has(side string) bool {
	for i := range m.Outcomes {
		if m.Outcomes[i].Side == side {
			return true
		}
	}
	return false
}

// books gives the sum of implied probabilities, per winning row, of each set of rows that covers
// every result. A set is left out once one of its rows has no price.
func (m *market) books() map[string]float64 {
	winners, perSubject := 1.0, m.has("under") || m.has("no")
	switch {
	case m.kind() == "double-chance":
		winners = 2
	case m.kind() == "top-n" && !perSubject:
		winners = m.line()
	case m.has("yes") && !perSubject, m.kind() == "win-to-nil":
		return nil
	}
	sums, unpriced := map[string]float64{}, map[string]bool{}
	for i := range m.Outcomes {
		row, subject := &m.Outcomes[i], ""
		if perSubject {
			subject = row.Participant + row.Player
		}
		sums[subject] += row.implied() / winners
		unpriced[subject] = unpriced[subject] || row.implied() == 0
	}
	for subject := range sums {
		if unpriced[subject] {
			delete(sums, subject)
		}
	}
	return sums
}

func (c *Checker) checkOverround(m *market) {
	books, widest := m.books(), widestManyRows
	if len(m.Outcomes) <= 3*len(books) {
		widest = widestFewRows
	}
	for _, sum := range books {
		if sum < 1/shortestOdds || sum > widest {
			c.fail(Overround, "%v adds up to %.3f", m.marketID, sum)
		}
	}
}

func (c *Checker) noteClosingPrices(f *fixture) {
	for id, m := range f.markets {
		if sum, ok := m.books()[""]; ok && m.Status == "open" {
			id.Line = ""
			c.closing[id] = append(c.closing[id], sum-1)
		}
	}
}

// ClosingOverround is the mean overround, over all lines, of a source's market at the start of play.
func (c *Checker) ClosingOverround(source, marketType, segment, basis string) float64 {
	mean, _ := meanAndVariance(c.closing[marketID{Source: source, MarketType: marketType, Segment: segment, Basis: basis}])
	return mean
}
