package engine

import (
	"encoding/binary"
	"strconv"
	"strings"
	"sync"

	"github.com/tickstorm/tickstorm/synth/internal/ladder"
	"github.com/tickstorm/tickstorm/synth/internal/source"
	"github.com/tickstorm/tickstorm/synth/internal/sport"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// sportWire is what the fixtures of one sport share on the wire. Sonic renders each fragment once,
// when it is first needed.
type sportWire struct {
	*sport.Sport
	id         string
	segmentIDs []string
	families   []family // one for each of Markets
	lineupTier sport.Tier
	rows       map[openbook.OutcomeIdentity]rowWire
	leagues    [leaguesPerSport]*league
	json       source.JSON
}

// family is a declared market, with each line of it that has been offered.
type family struct {
	*sport.Market
	isMain bool
	// rows is nil if they name participants or players, and so differ between fixtures.
	rows  []row
	mu    sync.Mutex                      // guards lines, which every publisher shares
	lines map[sport.Quarters][]marketWire // one for each bookmaker
}

// marketWire is one bookmaker's market on one line.
type marketWire struct {
	key                 uint64
	head                string  // its entry in an odds change, up to the status
	margin, marginScale float32 // before the start, and the bookmaker's scale for what play adds
	family              *family
	line                sport.Quarters
	id                  openbook.MarketID
	provenance          string
}

// row is an outcome: its bet and its spelling.
type row struct {
	rowWire
	bet *sport.Bet
}

type rowWire struct {
	key  uint64
	head string // up to the odds
	name *openbook.Row
}

// blankWires holds each sport's wire before any fixture has added to it, for each number of
// bookmakers. Publishers share its families, which would otherwise be most of each one's memory.
var blankWires sync.Map

func newSportWire(s *sport.Sport, bookmakers int) *sportWire {
	key := struct {
		*sport.Sport
		bookmakers int
	}{s, bookmakers}
	blank, made := blankWires.Load(key)
	if !made {
		blank, _ = blankWires.LoadOrStore(key, blankWire(s))
	}
	w := *blank.(*sportWire)
	w.rows, w.json = map[openbook.OutcomeIdentity]rowWire{}, source.JSON{}
	return &w
}

func blankWire(s *sport.Sport) *sportWire {
	w := &sportWire{
		Sport: s, id: "sport:" + s.Slug, lineupTier: sport.Major,
		families: make([]family, len(s.Markets)), rows: map[openbook.OutcomeIdentity]rowWire{},
	}
	for _, segment := range s.Segments {
		w.segmentIDs = append(w.segmentIDs, "segment:"+s.Slug+":"+segment)
	}
	for i := range s.Markets {
		market, named := &s.Markets[i], false
		for _, r := range market.Rows {
			named = named || r.Participant != 0 || r.Player != 0
			if r.Player != 0 {
				w.lineupTier = min(w.lineupTier, market.Tier)
			}
		}
		w.families[i] = family{Market: market, isMain: i == 0}
		if !named {
			w.families[i].rows = w.rowsOf(market, nil)
		}
	}
	return w
}

// rowsOf spells a market's rows, leaving out those of participants that the fixture lacks.
func (w *sportWire) rowsOf(market *sport.Market, entrants []*entrant) []row {
	rows := make([]row, 0, len(market.Rows))
	for i := range market.Rows {
		r := &market.Rows[i]
		id := openbook.OutcomeIdentity{
			Side: r.Side, HalfTime: r.HalfTime, FullTime: r.FullTime, Line: r.Line,
			HomeTotal: countText(r.HomeTotal), AwayTotal: countText(r.AwayTotal), AtLeast: countText(r.AtLeast),
		}
		if participant, ok := r.Participant.Get(); ok {
			if participant >= len(entrants) {
				continue
			}
			id.Participant = entrants[participant].ID
		}
		if player, ok := r.Player.Get(); ok {
			id.Player = entrants[player/w.Squad].roster[player%w.Squad]
		}
		if w.rows[id].name == nil {
			w.rows[id] = w.renderRow(&id, r)
		}
		rows = append(rows, row{w.rows[id], &r.Bet})
	}
	return rows
}

func (w *sportWire) renderRow(id *openbook.OutcomeIdentity, r *sport.Row) rowWire {
	wire := rowWire{key: id.Key(), name: &openbook.Row{
		Side: id.Side, Participant: id.Participant, Player: id.Player, HalfTime: id.HalfTime, FullTime: id.FullTime, Line: id.Line,
		HomeTotal: count(r.HomeTotal), AwayTotal: count(r.AwayTotal), AtLeast: count(r.AtLeast),
	}}
	wire.head = strings.TrimSuffix(string(w.json.Append(nil, &openbook.Outcome{Row: *wire.name})), "null}")
	return wire
}

func count(r sport.Ref) *int {
	if value, ok := r.Get(); ok {
		return &value
	}
	return nil
}

func countText(r sport.Ref) string {
	if value, ok := r.Get(); ok {
		return strconv.Itoa(value)
	}
	return ""
}

// marketsOf gives each bookmaker's market of a family at a line.
func (w *sportWire) marketsOf(fam *family, line sport.Quarters, bookmakers []bookmaker) []marketWire {
	fam.mu.Lock()
	defer fam.mu.Unlock()
	if markets := fam.lines[line]; markets != nil {
		return markets
	}
	id := openbook.MarketID{MarketType: "market:" + fam.Type, Segment: w.segmentIDs[fam.Segment], Line: fam.Line, Basis: fam.Basis}
	if fam.Lines.Open > 0 {
		shown := line
		if fam.Lines.Handicap {
			shown = -line
		}
		id.Line = strconv.FormatFloat(float64(shown)/4, 'f', -1, 64)
	}
	markets := make([]marketWire, len(bookmakers))
	var text []byte
	for i := range markets {
		id.Source = bookmakers[i].ID
		m := &markets[i]
		*m = marketWire{
			key: id.Key(), margin: bookmakers[i].marginOn(fam.Market), marginScale: bookmakers[i].marginScale,
			family: fam, line: line, id: id, provenance: bookmakers[i].provenance,
		}
		text = w.json.Append(text[:0], new(m.entry(absent, nil)))
		m.head = string(text[:len(text)-1])
	}
	if fam.lines == nil {
		fam.lines = map[sport.Quarters][]marketWire{}
	}
	fam.lines[line] = markets
	return markets
}

func (m *marketWire) entry(s status, outcomes []openbook.Outcome) openbook.Market {
	return openbook.Market{MarketID: m.id, Provenance: m.provenance, Status: statusNames[s], Outcomes: outcomes}
}

func (r *rowWire) outcome(rung ladder.Rung) openbook.Outcome {
	return openbook.Outcome{Row: *r.name, Odds: ladder.Prices[rung].Odds}
}

// oddsTails has the end of an outcome for each rung, such as `"2.1"},`. All fit one word.
var oddsTails = func() (tails [len(ladder.Prices)]struct{ text, spare uint64 }) {
	for rung, price := range ladder.Prices {
		text := "null},"
		if price.Odds != nil {
			text = `"` + *price.Odds + `"},`
		}
		var word [8]byte
		tails[rung].spare = uint64(len(word) - copy(word[:], text))
		tails[rung].text = binary.LittleEndian.Uint64(word[:])
	}
	return tails
}()

func appendOdds(dst []byte, rung ladder.Rung) []byte {
	tail := &oddsTails[rung]
	dst = binary.LittleEndian.AppendUint64(dst, tail.text)
	return dst[:len(dst)-int(tail.spare)]
}
