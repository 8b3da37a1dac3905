package book

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

var codecs = []synth.Codec{synth.Fragments, synth.Sonic, synth.Stdlib}

// message wraps changes for fixture F1 in an envelope in tickstorm's order.
func message(kind, changes string) []byte {
	object, action, _ := strings.Cut(kind, "/")
	return fmt.Appendf(nil, `{"openbookVersion":"0.3.0-draft","x_run":"r1","publisher":"p","object":%q,"action":%q,"sport":"soccer","id":"F1",`+
		`"sequence":7,"datePublished":"2026-09-19T14:37:12.000000250Z","x_sent":"0000000003e8","x_n":3,"changes":%s}`, object, action, changes)
}

func apply(d *Decoder, state *State, payload []byte) error {
	if _, err := d.Decode(payload); err != nil {
		return err
	}
	return d.Apply(state)
}

func mustApply(t testing.TB, d *Decoder, state *State, payloads ...[]byte) {
	t.Helper()
	for _, payload := range payloads {
		if err := apply(d, state, payload); err != nil {
			t.Fatalf("%v in %s", err, payload)
		}
	}
}

func marshal(t testing.TB, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

const (
	total         = `"marketType":"market:total","line":"2.5","source":"s","provenance":"official"`
	totalSnapshot = `{"fixture":"F1",` + total + `,"status":"open","isMain":true,"limit":{"amount":"500"},` +
		`"outcomes":[{"side":"over","line":"2.5","odds":"1.9"},{"side":"under","odds":"2.0","active":true}]}`
	margin = `"marketType":"market:winning-margin","source":"s"`
)

func tick(markets string) []byte { return message("odds/change", `{"markets":[`+markets+`]}`) }

func TestMarketChanges(t *testing.T) {
	const (
		open  = total + `,"status":"open","isMain":true,"limit":{"amount":"500"}`
		over  = `{"side":"over","line":"2.5","odds":"1.9"}`
		under = `{"side":"under","odds":"2.0","active":true}`
		same  = `{` + open + `,"outcomes":[` + over + `,` + under + `]}`
	)
	for _, test := range []struct {
		name    string
		payload []byte
		want    string
	}{
		{"a tick keeps the other outcomes", tick(`{` + total + `,"outcomes":[{"side":"under","odds":"2.1"}]}`),
			`{` + open + `,"outcomes":[` + over + `,{"side":"under","odds":"2.1","active":true}]}`},
		{"a tick keeps an outcome's line", tick(`{` + total + `,"outcomes":[{"side":"over","odds":"1.8"}]}`),
			`{` + open + `,"outcomes":[{"side":"over","line":"2.5","odds":"1.8"},` + under + `]}`},
		{"null removes", tick(`{` + total + `,"limit":null,"outcomes":[{"side":"under","active":null},{"side":"over","line":null,"odds":null}]}`),
			`{` + total + `,"status":"open","isMain":true,"outcomes":[{"side":"over"},{"side":"under","odds":"2.0"}]}`},
		{"status, limit and a new outcome", tick(`{` + total + `,"status":"odd","limit":{"amount":"7.5"},"outcomes":[{"side":"other","active":false}]}`),
			`{` + total + `,"status":"odd","isMain":true,"limit":{"amount":"7.5"},"outcomes":[` + over + `,` + under + `,{"side":"other","active":false}]}`},
		{"any order, spacing and escapes", tick(` { "outcomes" : [ { "odds" : "\u0033", "x_a" : [{}], "s\u0069de" : "und\u0065r" } ], "x_b" : 1, ` + total + ` } `),
			`{` + open + `,"outcomes":[` + over + `,{"side":"under","odds":"3","active":true}]}`},
		{"another basis is another market", tick(`{"basis":"corners",` + total + `,"outcomes":[{"side":"over","odds":"3"}]}`),
			same + `,{"marketType":"market:total","line":"2.5","basis":"corners","source":"s","provenance":"official","outcomes":[{"side":"over","odds":"3"}]}`},
		{"lines tell margins apart", tick(`{"outcomes":[{"side":"home","line":"1","odds":"3"},{"side":"home","line":"2","odds":"4"},{"side":"home","line":"1","odds":"5"}],` + margin + `}`),
			same + `,{` + margin + `,"outcomes":[{"side":"home","line":"1","odds":"5"},{"side":"home","line":"2","odds":"4"}]}`},
		{"an update keeps outcomes", message("market/update", `{"marketType":"market:total","line":"2.5","source":"s","status":"void","isMain":false}`),
			`{` + total + `,"status":"void","isMain":false,"limit":{"amount":"500"},"outcomes":[` + over + `,` + under + `]}`},
		{"an update replaces outcomes whole", message("market/update", `{`+total+`,"outcomes":[{"side":"under"}]}`), `{` + open + `,"outcomes":[{"side":"under"}]}`},
		{"an update removes outcomes", message("market/update", `{`+total+`,"outcomes":null}`), `{` + open + `,"outcomes":[]}`},
		{"a snapshot replaces", message("market/snapshot", `{`+total+`,"outcomes":[`+over+`]}`), `{` + total + `,"outcomes":[` + over + `]}`},
		{"a delete removes", message("market/delete", `{`+total+`}`), ``},
		{"a fixture snapshot leaves markets", message("fixture/snapshot", `{"id":"F1"}`), same},
		{"snapshotComplete changes nothing", message("market/snapshotComplete", `{}`), same},
	} {
		for _, codec := range codecs {
			t.Run(test.name+"/"+string(codec), func(t *testing.T) {
				var state State
				mustApply(t, NewDecoder(codec), &state, message("market/snapshot", totalSnapshot), test.payload)
				if got := marshal(t, state.Markets()); got != "["+test.want+"]" {
					t.Errorf("got  %s\nwant [%s]", got, test.want)
				}
				if got, want := state.Digest(), digestOfMarkets(state.Markets()); got != want {
					t.Errorf("running digest %x, recomputed %x", got, want)
				}
			})
		}
	}
}

// digestOfMarkets follows the definition in package openbook, from scratch.
func digestOfMarkets(markets []Market) (sum uint64) {
	for _, m := range markets {
		key := openbook.MarketKey(m.Source, m.MarketType, m.Segment, m.Line, m.Basis)
		sum += openbook.MarketCell(key, openbook.Hash(m.Status), openbook.Hash(m.Limit.Amount))
		for _, o := range m.Outcomes {
			sum += openbook.PriceCell(key, o.key(m.MarketType == "market:winning-margin"), openbook.Hash(o.Odds), o.Active != nil && !*o.Active)
		}
	}
	return sum
}
