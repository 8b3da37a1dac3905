package recording

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bytedance/sonic"

	"github.com/tickstorm/tickstorm/synth/openbook"
)

// Bounds on the converter's memory. Betfair's own ladder has 350 prices.
const (
	maxOpenMarkets   = 100_000
	maxClosedMarkets = 200_000
	maxRunners       = 2000
	maxLadderPrices  = 2000
	maxPrice         = 1e6
)

// betfairMessage is what the converter needs of a message of the Exchange Stream API.
type betfairMessage struct {
	Op          string          `json:"op"`
	PublishedMs int64           `json:"pt"`
	Markets     []betfairChange `json:"mc"`
}

type betfairChange struct {
	ID         string             `json:"id"`
	Image      bool               `json:"img"` // replaces the prices instead of changing them
	Definition *betfairDefinition `json:"marketDefinition"`
	Runners    []betfairPrices    `json:"rc"`
}

type betfairDefinition struct {
	EventTypeID string    `json:"eventTypeId"`
	EventName   string    `json:"eventName"`
	MarketType  string    `json:"marketType"`
	MarketTime  time.Time `json:"marketTime"`
	CountryCode string    `json:"countryCode"`
	Winners     int       `json:"numberOfWinners"`
	Status      string    `json:"status"`
	InPlay      bool      `json:"inPlay"`
	Runners     []struct {
		selection
		Name   string `json:"name"`
		Status string `json:"status"`
	} `json:"runners"`
}

// selection identifies a runner: handicap markets list one id at several handicaps.
type selection struct {
	ID       int64   `json:"id"`
	Handicap float64 `json:"hc"`
}

type betfairPrices struct {
	selection
	Ladder      [][]float64 `json:"atb"`   // price, size
	Best        [][]float64 `json:"batb"`  // level, price, size
	BestVirtual [][]float64 `json:"bdatb"` // the same, with cross-matched offers
	LastTraded  float64     `json:"ltp"`
}

// priceSource ranks what a price can be read from. A market uses the best that it has seen.
type priceSource uint8

const (
	lastTraded priceSource = iota
	bestVirtual
	bestLevel
	fullLadder
)

// betfair turns a Betfair stream into OpenBook: one fixture, with one market, for each of Betfair's
// markets.
type betfair struct {
	open   map[string]*market
	closed map[string]int // how many times
}

// parseBetfair gives nil for a message that changes no market, such as a status or a heartbeat.
func parseBetfair(text []byte) (*betfairMessage, error) {
	var message betfairMessage
	if sonic.Unmarshal(text, &message) != nil {
		// The standard library is slower, and says better what is wrong.
		message = betfairMessage{}
		if err := json.Unmarshal(text, &message); err != nil {
			return nil, fmt.Errorf("not a Betfair stream message: %w", err)
		}
	}
	if message.Op != "" && message.Op != "mcm" || len(message.Markets) == 0 {
		return nil, nil
	}
	return &message, message.check()
}

// check finds a message's faults before any of it is applied.
func (message *betfairMessage) check() error {
	if message.PublishedMs <= 0 || message.PublishedMs > maxUnixSeconds*1000 {
		return errors.New(`"pt" must be the time in milliseconds since 1970`)
	}
	for _, change := range message.Markets {
		if err := checkLevel("market id", change.ID, maxIDLength/2); err != nil {
			return err
		}
		for _, prices := range change.Runners {
			if !rowsHave(prices.Ladder, 2) || !rowsHave(prices.Best, 3) || !rowsHave(prices.BestVirtual, 3) {
				return fmt.Errorf("runner %d: atb needs [price, size], and batb and bdatb [level, price, size]", prices.ID)
			}
		}
	}
	return nil
}

func rowsHave(rows [][]float64, width int) bool {
	return !slices.ContainsFunc(rows, func(row []float64) bool { return len(row) != width })
}

// publishAll emits the publisher's record, and the markets as they stand.
func (b *betfair) publishAll(emit func(Record)) {
	emit(Record{
		Topic: &openbook.Topic{Publisher: exchange, Object: openbook.ObjectPublisher, Action: openbook.Snapshot},
		Changes: encode(openbook.Publisher{
			ID: exchange, Name: "Replay of a Betfair stream", BaseCurrency: "GBP", HeartbeatMs: 1,
			Sources: []openbook.Source{{ID: exchange, Name: "Betfair Exchange", SourceType: "exchange"}},
		}),
	})
	for _, id := range slices.Sorted(maps.Keys(b.open)) {
		b.open[id].publish(emit)
	}
}

// apply follows a change and, unless emit is nil, publishes it.
func (b *betfair) apply(change *betfairChange, unixNs int64, emit func(Record)) {
	m, definition := b.open[change.ID], change.Definition
	if m == nil {
		times := b.closed[change.ID]
		if definition == nil && times > 0 || definition != nil && definition.Status == "CLOSED" {
			return
		}
		id := strings.Clone(change.ID) // sonic's strings would pin the whole message
		m = newMarket(id, cmp.Or(definition, &betfairDefinition{}), unixNs)
		if times > 0 { // an ended fixture cannot resume
			m.fixtureID += "-" + strconv.Itoa(times+1)
		}
		b.open[id] = m
	}
	if definition != nil {
		m.define(definition)
	}
	if change.Image {
		for _, r := range m.runners {
			r.ladder, r.price = nil, 0
		}
	}
	for i := range change.Runners {
		m.reprice(&change.Runners[i])
	}
	if emit != nil {
		m.publish(emit)
	}
	if m.status == "closed" {
		if len(b.closed) >= maxClosedMarkets {
			clear(b.closed)
		}
		b.closed[strings.Clone(change.ID)]++
		delete(b.open, change.ID)
	}
}

func (m *market) define(definition *betfairDefinition) {
	switch definition.Status {
	case "CLOSED":
		m.status, m.eventStatus = "closed", "ended"
	case "SUSPENDED", "INACTIVE":
		m.status = "suspended"
	default:
		m.status = "open"
	}
	if definition.InPlay && m.status != "closed" {
		m.eventStatus = "live"
	}
	for _, listed := range definition.Runners {
		if r := m.runner(listed.selection, listed.Name); r != nil {
			r.inactive = strings.HasPrefix(listed.Status, "REMOVED")
		}
	}
}

func (m *market) reprice(prices *betfairPrices) {
	r := m.runner(prices.selection, "")
	if r == nil {
		return
	}
	switch {
	case len(prices.Ladder) > 0:
		m.source = fullLadder
	case len(prices.Best) > 0:
		m.source = max(m.source, bestLevel)
	case len(prices.BestVirtual) > 0:
		m.source = max(m.source, bestVirtual)
	}
	switch m.source {
	case fullLadder:
		r.changeLadder(prices.Ladder)
	case bestLevel:
		r.changeLevels(prices.Best)
	case bestVirtual:
		r.changeLevels(prices.BestVirtual)
	case lastTraded:
		r.price = cmp.Or(prices.LastTraded, r.price)
	}
	if r.price <= 1 || r.price > maxPrice { // line markets keep other things here
		r.price = 0
	}
}

func (r *runner) changeLadder(rows [][]float64) {
	for _, row := range rows {
		price, size := row[0], row[1]
		switch at, offered := slices.BinarySearch(r.ladder, price); {
		case offered && size == 0:
			r.ladder = slices.Delete(r.ladder, at, at+1)
		case !offered && size != 0 && len(r.ladder) < maxLadderPrices:
			r.ladder = slices.Insert(r.ladder, at, price)
		}
	}
	if r.price = 0; len(r.ladder) > 0 {
		r.price = r.ladder[len(r.ladder)-1]
	}
}

func (r *runner) changeLevels(rows [][]float64) {
	for _, row := range rows {
		if level, price, size := row[0], row[1], row[2]; level == 0 && size != 0 {
			r.price = price
		} else if level == 0 {
			r.price = 0
		}
	}
}
