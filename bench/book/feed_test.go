package book

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/bytedance/sonic"

	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

type sample struct {
	payload []byte
	isTick  bool
}

// generate plays a scenario to its end, and gives its messages and its answer key.
func generate(t testing.TB, yaml string) (messages []sample, key []byte) {
	t.Helper()
	scenario, err := scenarios.Parse("test", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	feed, err := synth.NewFeed(scenario, 0, synth.Options{RunID: "0123abcd"})
	if err != nil {
		t.Fatal(err)
	}
	var arena []byte
	for m := feed.Next(); m != nil; m = feed.Next() {
		if cap(arena)-len(arena) < 1<<16 {
			arena = make([]byte, 0, 1<<20)
		}
		start := len(arena)
		arena = feed.Append(arena, 1.8e18+int64(m.Due))
		messages = append(messages, sample{arena[start:], m.Object == openbook.ObjectOdds})
	}
	var out bytes.Buffer
	if err := feed.WriteBook(&out); err != nil {
		t.Fatal(err)
	}
	return messages, out.Bytes()
}

const allSports = "sports: [soccer, tennis, basketball, cricket, horse-racing]\n"

// consumer routes messages to States, as a subscriber does.
type consumer struct {
	decoder *Decoder
	states  map[uint64]*State
}

func newConsumer(codec synth.Codec) *consumer {
	return &consumer{NewDecoder(codec), map[uint64]*State{}}
}

func (c *consumer) take(t testing.TB, payload []byte) (*Header, *State) {
	header, err := c.decoder.Decode(payload)
	if err != nil {
		t.Fatalf("%v in %s", err, payload)
	}
	state := c.states[header.Stream]
	if state == nil {
		state = &State{}
		c.states[header.Stream] = state
	}
	if err := c.decoder.Apply(state); err != nil {
		t.Fatalf("%v in %s", err, payload)
	}
	return header, state
}

func TestEveryDigestMatches(t *testing.T) {
	for _, sport := range []string{"soccer", "tennis", "basketball", "cricket", "horse-racing"} {
		t.Run(sport, func(t *testing.T) {
			// A wide window keeps whole matches short enough to decode with every codec.
			messages, _ := generate(t, "sports: ["+sport+"]\nfixtures: 1\nsources: 2\nconflate: 60s\nspeed: 9000\nduration: 1s")
			unconflated, _ := generate(t, "sports: ["+sport+"]\nfixtures: 3\nsources: 2\nrate: 1000\nduration: 1s\nseed: 2")
			var books []string
			for _, route := range []struct {
				codec   synth.Codec
				respell func(testing.TB, []byte) []byte
			}{{synth.Fragments, nil}, {synth.Sonic, nil}, {synth.Stdlib, nil}, {synth.Fragments, sorted}, {synth.Fragments, indented}} {
				var held []any
				for _, feed := range [][]sample{messages, unconflated} {
					c, digests := newConsumer(route.codec), 0
					for _, m := range feed {
						if route.respell != nil {
							m.payload = route.respell(t, m.payload)
						}
						header, state := c.take(t, m.payload)
						if header.HasDigest {
							if digests++; state.Digest() != header.Digest {
								t.Fatalf("codec %q: digest %016x after %s", route.codec, state.Digest(), m.payload)
							}
						}
						if header.Last {
							held = append(held, state.Markets())
						}
					}
					if digests < 3 {
						t.Fatalf("only %d digests in %d messages", digests, len(feed))
					}
				}
				if books = append(books, marshal(t, held)); books[len(books)-1] != books[0] {
					t.Errorf("route %d ends with other markets than the first", len(books))
				}
			}
		})
	}
}

func bookOf(t *testing.T, messages []sample) *Book {
	t.Helper()
	b := New()
	for _, m := range messages {
		if err := b.Apply(m.payload); err != nil {
			t.Fatal(err)
		}
	}
	return b
}

func TestBookAgreesWithTheAnswerKey(t *testing.T) {
	messages, key := generate(t, allSports+"fixtures: 10\nsources: 2\nconflate: 5s\nspeed: 1500\nduration: 1s")
	b := bookOf(t, messages)
	if err := CheckMarkets(bytes.NewReader(key), func(publisher, id string) []Market { return b.Fixture(publisher, id).Markets() }); err != nil {
		t.Error(err)
	}
	fixtures, grades := 0, 0
	for line := range bytes.Lines(key) {
		var want, got openbook.FinalState
		if err := json.Unmarshal(line, &want); err != nil {
			t.Fatal(err)
		}
		slices.SortFunc(want.Grades, func(a, b openbook.Grade) int { return strings.Compare(a.GradeID, b.GradeID) })
		stream := b.Fixture(want.Publisher, want.Fixture)
		got.Publisher, got.Fixture, got.Digest = stream.Publisher, stream.Fixture, fmt.Sprintf("%016x", stream.Digest())
		got.Markets, got.Grades = want.Markets, want.Grades[:0:0]
		for _, document := range stream.Documents() {
			var err error
			switch document.Object {
			case openbook.ObjectFixture:
				got.EventStatus = string(text(member(document.JSON, "eventStatus")))
			case openbook.ObjectScore:
				err = json.Unmarshal(document.JSON, &got.Score)
			case openbook.ObjectGrade:
				got.Grades = append(got.Grades, openbook.Grade{})
				err = json.Unmarshal(document.JSON, &got.Grades[len(got.Grades)-1])
				got.Grades[len(got.Grades)-1].BasedOn = 0 // a key holds no sequences
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if got.Markets, want.Markets = nil, nil; !reflect.DeepEqual(got, want) {
			t.Errorf("got  %s\nwant %s", marshal(t, got), marshal(t, want))
		}
		fixtures, grades = fixtures+1, grades+len(want.Grades)
	}
	if held := len(b.Streams()) - 2; fixtures != held || fixtures < 10 || grades == 0 { // besides the record and the entities
		t.Errorf("the key has %d fixtures and %d grades, the book %d fixtures", fixtures, grades, held)
	}
}

func TestCheckMarketsNamesTheDifference(t *testing.T) {
	const key = "\ufeff" + `{"publisher":"p","fixture":"F1","markets":[` + totalSnapshot + "]}\r\n\r\n"
	const market = "p, fixture F1, market:total line=2.5 source=s"
	for want, spoil := range map[string]func(m []Market) []Market{
		"<nil>":                 func(m []Market) []Market { slices.Reverse(m[0].Outcomes); return m },
		market + ": missing":    func([]Market) []Market { return nil },
		market + ": held twice": func(m []Market) []Market { return append(m, m[0]) },
		market + `, status: held "void", the answer key has "open"`:             func(m []Market) []Market { m[0].Status = "void"; return m },
		market + `, limit: held "", the answer key has "500"`:                   func(m []Market) []Market { m[0].Limit.Amount = ""; return m },
		market + `, outcome under, odds: held "2", the answer key has "2.0"`:    func(m []Market) []Market { m[0].Outcomes[1].Odds = "2"; return m },
		market + `, outcome over, line: held "", the answer key has "2.5"`:      func(m []Market) []Market { m[0].Outcomes[0].Line = ""; return m },
		market + `, outcome under, active: held false, the answer key has true`: func(m []Market) []Market { *m[0].Outcomes[1].Active = false; return m },
		market + ", outcome under: missing":                                     func(m []Market) []Market { m[0].Outcomes = m[0].Outcomes[:1]; return m },
		market + ", outcome other: not in the answer key": func(m []Market) []Market {
			m[0].Outcomes = append(m[0].Outcomes, Outcome{OutcomeID: OutcomeID{Side: "other"}})
			return m
		},
	} {
		held := bookOf(t, []sample{{payload: message("market/snapshot", totalSnapshot)}}).Fixture("p", "F1").Markets()
		if err := CheckMarkets(strings.NewReader(key), func(string, string) []Market { return spoil(held) }); fmt.Sprint(err) != want {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
	for _, notAKey := range []string{"", "\n", "{}", key[:40]} {
		if CheckMarkets(strings.NewReader(notAKey), func(string, string) []Market { return nil }) == nil {
			t.Errorf("%q passes as an answer key", notAKey)
		}
	}
}

// warmed gives a consumer that has applied a whole feed, and that feed's ticks.
func warmed(t testing.TB, codec synth.Codec, messages []sample) (c *consumer, ticks [][]byte) {
	c = newConsumer(codec)
	for _, m := range messages {
		if c.take(t, m.payload); m.isTick {
			ticks = append(ticks, m.payload)
		}
	}
	for _, payload := range ticks {
		c.take(t, payload)
	}
	return c, ticks
}

func TestTicksAllocateNothing(t *testing.T) {
	messages, _ := generate(t, allSports+"fixtures: 10\nsources: 2\nrate: 1000\nduration: 3s")
	for _, respell := range []bool{false, true} {
		c, ticks := warmed(t, synth.Fragments, messages)
		if allocations := testing.AllocsPerRun(1, func() {
			for _, payload := range ticks {
				c.take(t, payload)
			}
		}); allocations != 0 || len(ticks) < 1000 {
			t.Errorf("members sorted %v: %v allocations in %d ticks", respell, allocations, len(ticks))
		}
		for i := range messages {
			messages[i].payload = sorted(t, messages[i].payload)
		}
	}
}

// BenchmarkOddsApply sets decoding and applying a tick beside sonic's decoding alone, into a reused struct.
func BenchmarkOddsApply(b *testing.B) {
	for _, load := range []struct {
		name     string
		fixtures int
		respell  func(testing.TB, []byte) []byte
	}{{"own", 20, nil}, {"own", 500, nil}, {"own", 5000, nil}, {"sorted", 500, sorted}, {"indented", 500, indented}} {
		b.Run(fmt.Sprintf("order=%s/fixtures=%d", load.name, load.fixtures), func(b *testing.B) {
			messages, _ := generate(b, fmt.Sprintf("%sfixtures: %d\nsources: 3\nrate: 50000\nduration: 1s", allSports, load.fixtures))
			for i := 0; load.respell != nil && i < len(messages); i++ {
				messages[i].payload = load.respell(b, messages[i].payload)
			}
			c, ticks := warmed(b, synth.Fragments, messages)
			run := func(name string, take func(b *testing.B, payload []byte)) {
				next := 0
				b.Run("with="+name, func(b *testing.B) {
					b.ReportAllocs()
					// A subscriber's payloads lie in a buffer that a read has just filled.
					var buffer []byte
					sizeBytes := 0
					for ; b.Loop(); next++ {
						buffer = append(buffer[:0], ticks[next%len(ticks)]...)
						sizeBytes += len(buffer)
						take(b, buffer)
					}
					b.ReportMetric(float64(sizeBytes)/float64(b.N), "B/msg")
				})
			}
			var envelope openbook.Envelope[openbook.OddsChange]
			run("sonic-decode-alone", func(b *testing.B, payload []byte) {
				if err := sonic.Unmarshal(payload, &envelope); err != nil {
					b.Fatal(err)
				}
			})
			run("tickstorm", func(b *testing.B, payload []byte) { c.take(b, payload) })
			if load.respell != nil || load.fixtures != 500 {
				return
			}
			run("validate-alone", func(b *testing.B, payload []byte) {
				if _, err := c.decoder.Decode(payload); err != nil || c.decoder.Validate() != nil {
					b.Fatalf("%s is refused", payload)
				}
			})
			for _, codec := range []synth.Codec{synth.Sonic, synth.Stdlib} {
				c.decoder = NewDecoder(codec)
				run("codec-"+string(codec), func(b *testing.B, payload []byte) { c.take(b, payload) })
			}
		})
	}
}
