package catalog

import (
	"maps"
	"math"
	"slices"
	"sort"
	"testing"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

const pricedMatches = 10000

// bands are ranges of fair chance, each a tenth wide: the third is around 25%.
const bands = 10

// record compares how often bets won with how often their prices said they would.
type record struct {
	staked, expected, won float64
	// Bets on one match win and lose together, so the noise is measured between matches.
	surprise, squares float64
}

func (r *record) add(chance float64, result sport.Result) {
	stake := math.Abs(float64(result)-float64(sport.Void)) / 2
	r.staked += stake
	r.expected += stake * chance
	r.surprise -= stake * chance
	if result > sport.Void {
		r.won += stake
		r.surprise += stake
	}
}

func (r *record) endMatch() { r.squares, r.surprise = r.squares+r.surprise*r.surprise, 0 }

func (r *record) within(slack float64) bool {
	return math.Abs(r.won-r.expected) <= slack*r.staked+4*math.Sqrt(r.squares)
}

// lineNearEvens picks one of the lines that a market could have open.
func lineNearEvens(m sport.Match, market *sport.Market, random *sport.Rand) sport.Quarters {
	if market.Lines.Open == 0 {
		return 0
	}
	const reach = 512
	line := func(i int) sport.Quarters { return sport.Quarters(2 + (i-reach)*int(4*market.Lines.Step)) }
	evens := sort.Search(2*reach, func(i int) bool { return market.Rows[0].Bet.Chance(m, line(i)) < 0.5 })
	return line(evens + random.IntN(8) - 4)
}

// backEverything bets on every row at random moments, and returns the records by market.
func backEverything(s *sport.Sport, matches int, price func(float64) float64) map[string]*[bands]record {
	type ticket struct {
		market *sport.Market
		row    *sport.Row
		line   sport.Quarters
		chance float64
	}
	records, random := map[string]*[bands]record{"all": {}}, sport.NewRand(1)
	for seed := range matches {
		var tickets []ticket
		m := playOut(s, seed, func(m sport.Match, _ sport.Event) {
			if !random.Chance(0.012) || m.State().Suspended {
				return
			}
			var line sport.Quarters
			eachRow(s, m, func(market *sport.Market, row *sport.Row) {
				if row == &market.Rows[0] {
					line = lineNearEvens(m, market, &random)
				}
				if chance := row.Bet.Chance(m, line); chance > 0.001 && chance < 0.999 {
					tickets = append(tickets, ticket{market, row, line, price(chance)})
				}
			})
		})
		for _, bet := range tickets {
			for _, name := range [...]string{"all", bet.market.Type + " in " + bet.market.Basis} {
				if records[name] == nil {
					records[name] = new([bands]record)
				}
				records[name][int(bet.chance*bands)].add(bet.chance, bet.row.Bet.Grade(m, bet.line))
			}
		}
		for _, byBand := range records {
			for band := range byBand {
				byBand[band].endMatch()
			}
		}
	}
	return records
}

func TestPricesWinAsOftenAsTheySay(t *testing.T) {
	forEachSport(t, func(t *testing.T, s *sport.Sport) {
		records := backEverything(s, pricedMatches, func(fair float64) float64 { return fair })
		for _, name := range slices.Sorted(maps.Keys(records)) {
			slack := 0.02
			if name == "all" {
				slack = 0.005
			}
			for band, r := range records[name] {
				if name == "all" && (band == 0 || band == 2 || band == 7) {
					t.Logf("priced %.1f%%, won %.1f%% of %.0f bets", 100*r.expected/r.staked, 100*r.won/r.staked, r.staked)
				}
				if r.staked >= 200 && !r.within(slack) {
					t.Errorf("%s: priced %.3f but won %.3f of %.0f bets", name, r.expected/r.staked, r.won/r.staked, r.staked)
				}
			}
		}
		if quarter := records["all"][2]; quarter.staked < 5000 {
			t.Errorf("only %.0f bets were priced near 25%%", quarter.staked)
		}
	})
}

func TestBiasedPricesAreNoticed(t *testing.T) {
	records := backEverything(Find("tennis"), pricedMatches, func(fair float64) float64 { return 0.5 + 0.85*(fair-0.5) })
	if r := records["all"][2]; r.within(0.005) {
		t.Errorf("priced %.3f and won %.3f, yet passed", r.expected/r.staked, r.won/r.staked)
	}
}
