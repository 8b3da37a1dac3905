package recording

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tickstorm/tickstorm/synth/openbook"
)

// exchange is the publisher, and the one source, of a converted stream.
const exchange = "betfair"

// drawSelection is the id of The Draw in every market that has it.
const drawSelection = 58805

// sportsByEventType holds the Betfair event types that OpenBook has a sport for.
var sportsByEventType = map[string]string{"1": "soccer", "2": "tennis", "4": "cricket", "6423": "american-football", "7522": "basketball"}

var countryCode = regexp.MustCompile(`^[A-Z]{2}$`)

// market is one Betfair market, and what has been published of it.
type market struct {
	fixtureID, sport, name, startDate, territory string
	marketType, segment, line, basis             string // fixed by the first message, as the topics are

	status, eventStatus         string
	sentStatus, sentEventStatus string
	source                      priceSource
	runners                     []*runner
	bySelection                 map[selection]*runner
	sentRunners                 int

	oddsTopic *openbook.Topic
	key       uint64
	tickStart []byte // an odds/change up to its outcomes
	scratch   []byte
}

type runner struct {
	id, name string
	role     string // on a moneyline: home, away or draw
	start    string // its outcome's JSON, up to the price
	key      uint64

	ladder                 []float64 // the prices on offer to back, rising
	price, sentPrice       float64   // 0 for none
	inactive, sentInactive bool
	oddsHash               uint64
}

type document = map[string]any

func newMarket(id string, definition *betfairDefinition, unixNs int64) *market {
	m := &market{
		fixtureID: id, sport: cmp.Or(sportsByEventType[definition.EventTypeID], "unknown"),
		name: strings.Clone(cmp.Or(definition.EventName, "Market "+id)), territory: "ZZ",
		marketType: "market:unknown", segment: "segment:unknown:unknown",
		status: "open", eventStatus: "scheduled", bySelection: map[selection]*runner{},
	}
	m.startDate = cmp.Or(definition.MarketTime, time.Unix(0, unixNs)).UTC().Format(time.RFC3339)
	if countryCode.MatchString(definition.CountryCode) {
		m.territory = strings.Clone(definition.CountryCode)
	}
	if m.sport != "unknown" {
		m.segment = "segment:" + m.sport + ":full-time"
	}
	switch definition.MarketType {
	case "MATCH_ODDS":
		m.marketType = "market:moneyline"
	case "WIN", "WINNER":
		m.marketType, m.basis = "market:outright-winner", "position"
	case "PLACE", "OTHER_PLACE":
		m.marketType, m.basis, m.line = "market:top-n", "position", strconv.Itoa(max(definition.Winners, 1))
	}
	m.key = openbook.MarketKey(exchange, m.marketType, m.segment, m.line, m.basis)
	identity := encode(m.identity())
	m.tickStart = append([]byte(`{"markets":[`), identity[:len(identity)-1]...)
	m.tickStart = append(m.tickStart, `,"outcomes":[`...)
	return m
}

func (m *market) identity() document {
	identity := document{"marketType": m.marketType, "segment": m.segment, "source": exchange, "provenance": "observed"}
	if m.line != "" {
		identity["line"] = m.line
	}
	if m.basis != "" {
		identity["basis"] = m.basis
	}
	return identity
}

// runner finds a runner or adds it. It is nil once the market is full.
func (m *market) runner(selected selection, name string) *runner {
	if r := m.bySelection[selected]; r != nil || len(m.runners) == maxRunners {
		return r
	}
	r := &runner{id: strconv.FormatInt(selected.ID, 10), role: "neutral", oddsHash: openbook.Hash("")}
	if selected.Handicap != 0 {
		r.id += "@" + strings.ReplaceAll(strconv.FormatFloat(selected.Handicap, 'g', -1, 64), "+", "")
	}
	r.name = strings.Clone(cmp.Or(name, "Selection "+r.id))
	outcome := openbook.OutcomeIdentity{Side: "participant", Participant: r.id}
	if m.marketType == "market:top-n" {
		outcome.Side = "yes"
	} else if side := m.freeSide(selected); side != "" {
		r.role, outcome = side, openbook.OutcomeIdentity{Side: side}
	}
	r.key, r.start = outcome.Key(), `{"side":"`+outcome.Side+`"`
	if outcome.Participant != "" {
		r.start += `,"participant":"` + r.id + `"`
	}
	m.runners, m.bySelection[selected] = append(m.runners, r), r
	return r
}

// freeSide deals a moneyline's sides to its runners in the order listed.
func (m *market) freeSide(selected selection) string {
	if m.marketType != "market:moneyline" {
		return ""
	}
	if selected == (selection{ID: drawSelection}) {
		return "draw"
	}
	teams := len(m.runners)
	if m.bySelection[selection{ID: drawSelection}] != nil {
		teams--
	}
	return []string{"home", "away", ""}[min(teams, 2)]
}

// publish emits whatever has changed since it was last called.
func (m *market) publish(emit func(Record)) {
	send := func(object openbook.Object, action openbook.Action, id string, changes document) {
		topic := &openbook.Topic{Publisher: exchange, Sport: m.sport, ID: id, Object: object, Action: action}
		last := object == openbook.ObjectFixture && m.sentEventStatus == "ended" && m.sentStatus == "closed"
		emit(Record{Topic: topic, Changes: encode(changes), Digest: m.digest(), Last: last})
	}
	if len(m.runners) > m.sentRunners {
		m.announce(send)
	}
	if m.sentRunners == 0 {
		return
	}
	if m.tick() {
		emit(Record{Topic: m.oddsTopic, Changes: m.scratch, Digest: m.digest()})
	}
	if m.sentStatus != m.status {
		m.sentStatus = m.status
		changes := m.identity()
		changes["status"] = m.status
		send(openbook.ObjectMarket, openbook.Update, m.fixtureID, changes)
	}
	if m.sentEventStatus != m.eventStatus {
		m.sentEventStatus = m.eventStatus
		send(openbook.ObjectFixture, openbook.Update, m.fixtureID, document{"eventStatus": m.eventStatus})
	}
}

// announce sends the reference data and snapshots, at first and whenever a runner is added.
func (m *market) announce(send func(openbook.Object, openbook.Action, string, document)) {
	sportID, leagueID := "sport:"+m.sport, exchange+"-"+m.sport+"-"+m.territory
	league := document{"id": leagueID, "name": "Betfair Exchange", "territory": m.territory, "competitionType": "exhibition"}
	if m.sentRunners == 0 {
		m.oddsTopic = &openbook.Topic{Publisher: exchange, Sport: m.sport, ID: m.fixtureID, Object: openbook.ObjectOdds, Action: openbook.Change}
		send(openbook.ObjectLeague, openbook.Snapshot, leagueID, extended(league, document{"sport": sportID, "sameAs": nil}))
	}
	var participants []document
	for i, r := range m.runners {
		if r.role == "draw" && len(m.runners) > 1 {
			continue
		}
		participant, kind := document{"id": r.id, "name": r.name, "territory": "ZZ"}, "team"
		if r.role == "neutral" || m.sport == "tennis" {
			kind = "individual"
		}
		if i >= m.sentRunners {
			send(openbook.ObjectParticipant, openbook.Snapshot, r.id, extended(participant, document{"participantType": kind, "sport": sportID, "sameAs": nil}))
		}
		role := strings.Replace(r.role, "draw", "neutral", 1)
		participants = append(participants, extended(participant, document{"role": role, "order": len(participants) + 1}))
	}
	// A fixture ends after its market has closed, which the updates that follow will say.
	m.sentEventStatus = cmp.Or(m.sentEventStatus, strings.Replace(m.eventStatus, "ended", "scheduled", 1))
	send(openbook.ObjectFixture, openbook.Snapshot, m.fixtureID, document{
		"id": m.fixtureID, "name": m.name, "sport": document{"id": sportID, "name": m.sport}, "league": league,
		"startDate": m.startDate, "eventStatus": m.sentEventStatus, "participants": participants,
	})

	outcomes := make([]json.RawMessage, len(m.runners))
	for i, r := range m.runners {
		r.sentPrice, r.sentInactive = 0, false // so that the outcome says only what is there
		r.oddsHash = openbook.Hash("")
		outcomes[i] = r.appendOutcome(nil)
	}
	m.sentRunners, m.sentStatus = len(m.runners), m.status
	send(openbook.ObjectMarket, openbook.Snapshot, m.fixtureID, extended(m.identity(), document{
		"fixture": m.fixtureID, "status": m.status, "isMain": true, "limit": document{"amount": noLimit}, "outcomes": outcomes,
	}))
}

// noLimit stands for the limit that OpenBook requires and an exchange does not have.
const noLimit = "0"

// tick leaves in scratch an odds/change of the outcomes that have changed, if any have.
func (m *market) tick() (changed bool) {
	m.scratch = append(m.scratch[:0], m.tickStart...)
	for _, r := range m.runners {
		if r.price != r.sentPrice || r.inactive != r.sentInactive {
			m.scratch = append(r.appendOutcome(m.scratch), ',')
			changed = true
		}
	}
	m.scratch = append(m.scratch[:len(m.scratch)-1], "]}]}"...)
	return changed
}

// appendOutcome appends what has changed of a runner, which then counts as sent.
func (r *runner) appendOutcome(dst []byte) []byte {
	dst = append(dst, r.start...)
	if r.price != r.sentPrice && r.price == 0 {
		dst, r.oddsHash = append(dst, `,"odds":null`...), openbook.Hash("")
	} else if r.price != r.sentPrice {
		odds := strconv.FormatFloat(r.price, 'f', -1, 64)
		dst, r.oddsHash = append(append(append(dst, `,"odds":"`...), odds...), '"'), openbook.Hash(odds)
	}
	if r.inactive != r.sentInactive {
		dst = strconv.AppendBool(append(dst, `,"active":`...), !r.inactive)
	}
	r.sentPrice, r.sentInactive = r.price, r.inactive
	return append(dst, '}')
}

// digest covers what has been published, from the converter's own state.
func (m *market) digest() uint64 {
	sum := openbook.FactCell("fixture", "", m.sentEventStatus)
	if m.sentRunners > 0 {
		sum += openbook.MarketCell(m.key, openbook.Hash(m.sentStatus), openbook.Hash(noLimit))
	}
	for _, r := range m.runners[:m.sentRunners] {
		sum += openbook.PriceCell(m.key, r.key, r.oddsHash, r.sentInactive)
	}
	return sum
}

func extended(base, more document) document {
	maps.Copy(more, base)
	return more
}

func encode(changes any) []byte {
	text, _ := json.Marshal(changes) // cannot fail: it holds only text, numbers and valid JSON
	return text
}
