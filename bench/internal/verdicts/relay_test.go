//go:build brokers && linux

package verdicts

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench/broker"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/testproxy"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/testserver"
	_ "github.com/tickstorm/tickstorm/bench/transport/nats"
)

// alteredOdds is on no ladder, so it always differs from what was sent.
const alteredOdds = "987.65"

// underWay is how many prices show that the window has opened.
const underWay = 20

var (
	oddsMember = regexp.MustCompile(`"odds":"([^"]+)"`)
	dateMember = regexp.MustCompile(`"datePublished":"[^"]+"`)
)

func mosquitto(t *testing.T) string { return "mqtt://" + testserver.Mosquitto(t).Address() }

func embeddedBroker(t *testing.T, kind string) *broker.Broker {
	t.Helper()
	b, err := broker.Start(kind, "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return b
}

func natsServer(t *testing.T) string { return embeddedBroker(t, "nats").URL() }

// envelope is what the tests read of a message, without tickstorm's decoder.
type envelope struct {
	Publisher, Object, Action, ID string
	Sequence                      uint64
	DatePublished                 time.Time
	Changes                       struct{ Markets []struct{ MarketType string } }
}

func open(payload []byte) (e envelope) {
	_ = json.Unmarshal(payload, &e) // anything else is an empty envelope
	return e
}

func isPrice(payload []byte) bool {
	return bytes.Contains(payload, []byte(`"action":"change"`)) && oddsMember.Match(payload)
}

// relay is a proxy that keeps count of what it does.
type relay struct {
	*testproxy.Proxy
	flowing chan struct{} // closed once prices are being delivered

	mu      sync.Mutex
	prices  int
	planted tally
}

// tally is what a relay did.
type tally struct {
	altered, dropped int64
	firstAltered     []byte // as it was sent
}

// plant may change a delivery, or drop it by returning false. It is told how many prices the
// relay has seen, or 0 if this delivery is no price.
type plant func(m *testproxy.Message, priceNumber int) (deliver bool)

func startRelay(t *testing.T, brokerURL string, faults testproxy.Faults, plant plant) *relay {
	r := &relay{flowing: make(chan struct{})}
	faults.Alter = func(m *testproxy.Message) bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		priceNumber := 0
		if isPrice(m.Payload) {
			r.prices++
			priceNumber = r.prices
		}
		if priceNumber == underWay {
			close(r.flowing)
		}
		topic, payload := m.Topic, bytes.Clone(m.Payload)
		if plant != nil && !plant(m, priceNumber) {
			r.planted.dropped++
			return false
		}
		if m.Topic != topic || !bytes.Equal(m.Payload, payload) {
			if r.planted.altered++; r.planted.altered == 1 {
				r.planted.firstAltered = payload
			}
		}
		return true
	}
	r.Proxy = testproxy.Start(t, brokerURL, faults)
	return r
}

func (r *relay) tally() tally {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.planted
}

// firstAlteredPrice gives the fixture, the market, and the price held and sent.
func (t tally) firstAlteredPrice() []string {
	sent := open(t.firstAltered)
	market := strings.TrimPrefix(sent.Changes.Markets[0].MarketType, "market:")
	return []string{sent.ID, market, alteredOdds, string(oddsMember.FindSubmatch(t.firstAltered)[1])}
}

func alterOdds(m *testproxy.Message) {
	m.Payload = bytes.Replace(m.Payload, oddsMember.Find(m.Payload), []byte(`"odds":"`+alteredOdds+`"`), 1)
}

func alterOnePrice(m *testproxy.Message, priceNumber int) bool {
	if priceNumber == underWay {
		alterOdds(m)
	}
	return true
}

func dropThreePrices(_ *testproxy.Message, priceNumber int) bool {
	return priceNumber != 30 && priceNumber != 31 && priceNumber != 70
}

// reencode sorts the keys and indents, as a pipeline that parses each message would.
func reencode(m *testproxy.Message, _ int) bool {
	var document any
	decoder := json.NewDecoder(bytes.NewReader(m.Payload))
	decoder.UseNumber()
	if decoder.Decode(&document) == nil {
		m.Payload, _ = json.MarshalIndent(document, "", "  ")
	}
	return true
}

// restamp dates each message at the time when a relay with this delay passes it on.
func restamp(delay time.Duration) plant {
	return func(m *testproxy.Message, _ int) bool {
		date := time.Now().Add(delay).UTC().Format("2006-01-02T15:04:05.000000000Z")
		m.Payload = dateMember.ReplaceAll(m.Payload, []byte(`"datePublished":"`+date+`"`))
		return true
	}
}

// refuseStreamRequests sends JetStream's requests of these kinds to a subject that nobody answers.
func refuseStreamRequests(kinds ...string) testproxy.Faults {
	return testproxy.Faults{AlterPublish: func(m *testproxy.Message) {
		for _, kind := range kinds {
			if strings.HasPrefix(m.Topic, "$JS.API."+kind) {
				m.Topic = "nobody.answers"
			}
		}
	}}
}
