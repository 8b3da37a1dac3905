package sport

// Tier is how much attention a fixture gets. A fixture offers the markets of its tier and below.
type Tier uint8

// The tiers.
const (
	Minor Tier = iota // a handful of markets
	Regular
	Major
	Top // the whole board
)

// Market declares one market, or with Lines a family of them. Type, Segment, Basis and line must
// tell it from every other. It is closed early once all its rows are decided.
type Market struct {
	Type    string // without the prefix: "moneyline"
	Segment int
	Basis   string // the standard's scoreUnit, always given: "goals"
	Line    string // a line that never moves, such as the N of top-n
	Lines   Lines
	Rows    []Row // at most MaxRows

	Tier Tier
	// Margin is the overround that the first source takes before the start: 0.054 is 5.4%.
	// Other sources scale it, and all widen it in play.
	Margin float64
	// SharpMargin is the same for a sharp source, where it is known. 0 scales Margin.
	SharpMargin float64
	// Weight is how often the market is re-quoted, as a multiple of State.Activity: 1 for the
	// main market. It applies to each open line.
	Weight float64
	// RowsPerTick limits a re-quote to that many rows, as in a race, where runners move one or
	// two at a time, and any whose price has gone stale. 0 re-quotes them all, as
	// Event.Reprice always does.
	RowsPerTick int
	// PreMatchOnly closes the market at the start.
	PreMatchOnly bool
}

// MaxRows is the most rows that a market can have.
const MaxRows = 32

// Lines makes a market's line follow play. The engine keeps lines open around the one at which
// the first row, which must be an Above bet, is nearest to evens.
type Lines struct {
	// Open is how many are open at once on a Top fixture; lesser ones have fewer. It is 0 for a
	// market whose line does not move.
	Open int
	// Step is the distance between lines, which lie at 0.5 plus its multiples: 1 for half lines,
	// 0.25 for Asian lines. It is a multiple of 0.25.
	Step float64
	// Handicap shows the line negated: home -1.5 is the bet that the margin is above 1.5.
	Handicap bool
}

// Row is one outcome of a market: what it is called on the wire, and the bet that it stands for.
// A row that is decided, or all but certain to win, has its odds withdrawn.
type Row struct {
	Side string
	// Participant names a participant. A match with too few of them leaves the row out, so one
	// market serves fields of any size.
	Participant Ref
	// Player names a starter: their participant times Sport.Squad, plus their place in the team.
	Player               Ref
	HomeTotal, AwayTotal Ref    // correct-score
	HalfTime, FullTime   string // half-time-full-time
	Line                 string // winning-margin: exactly this much
	AtLeast              Ref    // winning-margin: this much or more

	Bet Bet
}

// OverUnder is the rows of a total. Its market needs Lines.
func OverUnder(total Quantity) []Row {
	return []Row{{Side: "over", Bet: Above(total)}, {Side: "under", Bet: Below(total)}}
}

// HomeAway is the rows of a two-way bet on the home side's lead, void if level: a moneyline or
// draw-no-bet, or with Lines a spread.
func HomeAway(lead Quantity) []Row {
	return []Row{{Side: "home", Bet: Above(lead)}, {Side: "away", Bet: Below(lead)}}
}

// HomeDrawAway is the rows of a three-way bet on the home side's lead.
func HomeDrawAway(lead Quantity) []Row {
	return []Row{
		{Side: "home", Bet: Between(lead, 1, Max)},
		{Side: "draw", Bet: Exactly(lead, 0)},
		{Side: "away", Bet: Between(lead, Min, -1)},
	}
}

// YesNo is the rows of a bet that a quantity ends from low to high.
func YesNo(q Quantity, low, high int) []Row {
	return []Row{{Side: "yes", Bet: Between(q, low, high)}, {Side: "no", Bet: Outside(q, low, high)}}
}

// Cases is the rows of a choice: the first side wins if the quantity is 0, the next if 1, and so on.
func Cases(q Quantity, sides ...string) []Row {
	rows := make([]Row, len(sides))
	for value, side := range sides {
		rows[value] = Row{Side: side, Bet: Exactly(q, value)}
	}
	return rows
}
