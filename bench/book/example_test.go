package book_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"slices"
	"testing"

	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

func Example() {
	const envelope = `{"openbookVersion":"0.3.0-draft","sequence":%d,"datePublished":"2026-05-02T14:00:00Z",
		"publisher":"acme","object":"odds","action":"change","sport":"soccer","id":"F1","changes":{"markets":[
		{"marketType":"market:moneyline","source":"acme-book","provenance":"official","outcomes":[%s]}]}}`
	b := book.New()
	for sequence, outcomes := range []string{
		`{"side":"home","odds":"2.1"},{"side":"away","odds":"3.5"}`,
		`{"side":"away","odds":"3.4"}`,
	} {
		if err := b.Apply(fmt.Appendf(nil, envelope, sequence, outcomes)); err != nil {
			log.Fatal(err)
		}
	}
	for _, outcome := range b.Fixture("acme", "F1").Markets()[0].Outcomes {
		fmt.Println(outcome.Side, outcome.Odds)
	}
	// Output:
	// home 2.1
	// away 3.4
}

// play runs a built-in scenario's feed to its end, as fast as it can be made.
func play(name string, each func(payload []byte)) *synth.Feed {
	scenario, err := scenarios.Builtin(name)
	if err != nil {
		log.Fatal(err)
	}
	feed, err := synth.NewFeed(scenario, 0, synth.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for message := feed.Next(); message != nil; message = feed.Next() {
		each(feed.Append(nil, int64(message.Due)))
	}
	return feed
}

// This consumer has a common bug. It treats the outcomes of an odds/change as RFC 7386 treats any
// array, and so loses the ones that did not move.
func ExampleCheckMarkets() {
	held := map[string]map[openbook.MarketID]book.Market{}
	feed := play("smoke", func(payload []byte) {
		var message struct {
			Object, ID string
			Changes    json.RawMessage
		}
		var odds struct{ Markets []json.RawMessage }
		_ = json.Unmarshal(payload, &message)
		switch message.Object {
		case "market":
			odds.Markets = append(odds.Markets, message.Changes)
		case "odds":
			_ = json.Unmarshal(message.Changes, &odds)
		}
		for _, change := range odds.Markets {
			var id openbook.MarketID
			_ = json.Unmarshal(change, &id)
			if held[message.ID] == nil {
				held[message.ID] = map[openbook.MarketID]book.Market{}
			}
			market := held[message.ID][id]
			if bytes.Contains(change, []byte(`"outcomes"`)) {
				market.Outcomes = nil // the bug
			}
			_ = json.Unmarshal(change, &market)
			held[message.ID][id] = market
		}
	})

	var key bytes.Buffer
	if err := feed.WriteBook(&key); err != nil {
		log.Fatal(err)
	}
	err := book.CheckMarkets(&key, func(_, fixture string) []book.Market {
		return slices.Collect(maps.Values(held[fixture]))
	})
	// The whole error also names the publisher, the fixture, the market and the outcome.
	fmt.Println(bytes.Contains([]byte(err.Error()), []byte(", outcome ")))
	// Output: true
}

// Make the messages before the clock starts, then time your own code on them. In a test file, the
// function given to testing.Benchmark is a Benchmark function of its own.
func Example_benchmark() {
	var payloads [][]byte
	play("smoke", func(payload []byte) { payloads = append(payloads, payload) })

	result := testing.Benchmark(func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			var message map[string]any
			if err := json.Unmarshal(payloads[i%len(payloads)], &message); err != nil {
				b.Fatal(err)
			}
		}
	})
	fmt.Println(result.NsPerOp() > 0)
	// Output: true
}
