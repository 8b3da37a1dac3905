package feedcheck

// The most that a market's implied probabilities may add up to.
const (
	widestFewRows  = 1.15 // up to three rows
	widestManyRows = 1.6
)

// shortestOdds is the bottom of the price ladder. A bet that is all but certain cannot be priced
// below it, so a book adds up to a little less than the margin would have it.
const shortestOdds = 1.01

// bet wins when a quantity ends above, or else below, a threshold.
type bet struct {
	on        marketID
	threshold float64
	above     bool
	implied   float64
}

// quantity is what a group of related markets is about.
type quantity struct{ source, segment, basis, name string }

func (c *Checker) checkBoard(f *fixture) {
	related := map[quantity][]bet{}
	for id, m := range f.markets {
		if m.Status != "open" {
			continue
		}
		c.checkOverround(m)
		for i := range m.Outcomes {
			row := &m.Outcomes[i]
			if name, b := asBet(m, row); name != "" && b.implied > 0 {
				about := quantity{id.Source, id.Segment, id.Basis, name}
				related[about] = append(related[about], b)
			}
		}
	}
	for _, bets := range related {
		for _, up := range bets {
			for _, down := range bets {
				coverAll := up.above && !down.above && up.threshold <= down.threshold
				if coverAll && up.on != down.on && up.implied+down.implied < 1 {
					c.fail(Contradiction, "%+v and %+v are a sure profit", up, down)
				}
			}
		}
	}
}

// asBet puts a row on the scale that it shares with other markets, and names the scale.
func asBet(m *market, row *outcome) (string, bet) {
	b := bet{on: m.marketID, implied: row.implied(), above: row.Side == "home" || row.Side == "over" || row.Side == "home-or-draw"}
	if row.Side == "draw" || row.Side == "home-or-away" {
		return "", b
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
		return "margin", b
	case "double-chance":
		b.threshold = -outward
		return "margin", b
	case "outright-winner":
		b.threshold = 1.5
		return "position of " + row.Participant, b
	case "top-n":
		b.threshold, b.above = m.line()+0.5, row.Side == "no"
		return "position of " + row.Participant, b
	}
	if row.Side == "over" || row.Side == "under" {
		b.threshold = m.line()
		return m.kind() + row.Participant + row.Player, b
	}
	return "", b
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
	case m.has("yes") && !perSubject:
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
