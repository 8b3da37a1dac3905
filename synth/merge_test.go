package synth_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tickstorm/tickstorm/synth/openbook"
)

// This file is a slow, plain consumer, written from docs/feed.md. It is the tests' oracle.

type object = map[string]any

// plainFixture is what the consumer holds for a fixture.
type plainFixture struct {
	Fixture, Score  object
	Markets, Grades map[string]object
}

// plainBook checks counters and digests as it applies messages.
type plainBook struct {
	fixtures map[string]*plainFixture
	counters map[string]uint64
	ended    map[string]bool
	digests  int
}

func newPlainBook() *plainBook {
	return &plainBook{fixtures: map[string]*plainFixture{}, counters: map[string]uint64{}, ended: map[string]bool{}}
}

func decode[T any](text []byte) (value T, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return value, decoder.Decode(&value)
}

func (b *plainBook) apply(payload []byte) error {
	m, err := decode[openbook.Envelope[object]](payload)
	if err != nil {
		return err
	}
	stream := [...]string{openbook.FixtureScope: m.ID, openbook.EntityScope: "entities", openbook.PublisherScope: "own"}[m.Object.Scope()]
	if b.counters[stream]++; m.Counter != b.counters[stream] {
		return fmt.Errorf("x_n is %d, want %d", m.Counter, b.counters[stream])
	}
	if m.Object.Scope() != openbook.FixtureScope {
		return nil
	}
	if b.ended[m.ID] {
		return fmt.Errorf("%s goes on after x_last", m.ID)
	}
	if b.fixtures[m.ID] == nil {
		b.fixtures[m.ID] = &plainFixture{object{}, object{}, map[string]object{}, map[string]object{}}
	}
	f := b.fixtures[m.ID]
	if err := f.apply(m.Object, m.Action, m.Changes); err != nil {
		return err
	}
	deleted := m.Object == openbook.ObjectFixture && m.Action == openbook.Delete
	if m.Digest != "" || m.Last || deleted {
		if b.digests++; m.Digest != f.digest() {
			return fmt.Errorf("x_sum is %q, and the book's digest %s", m.Digest, f.digest())
		}
	}
	b.ended[m.ID] = m.Last
	if deleted {
		delete(b.fixtures, m.ID)
	}
	return nil
}

func (f *plainFixture) apply(kind openbook.Object, action openbook.Action, changes object) error {
	switch {
	case kind == openbook.ObjectFixture:
		maps.Copy(f.Fixture, changes)
	case kind == openbook.ObjectScore:
		maps.Copy(f.Score, changes) // the clock always comes whole
	case kind == openbook.ObjectGrade && action == openbook.Delete:
		delete(f.Grades, text(changes, "gradeId"))
	case kind == openbook.ObjectGrade:
		delete(changes, "basedOn")
		f.Grades[text(changes, "gradeId")] = changes
	case kind == openbook.ObjectMarket && action == openbook.Delete:
		delete(f.Markets, marketName(changes))
	case kind == openbook.ObjectMarket && action == openbook.Update:
		return f.mergeMarket(changes)
	case kind == openbook.ObjectMarket:
		f.Markets[marketName(changes)] = changes
	case kind == openbook.ObjectOdds:
		for _, entry := range list(changes, "markets") {
			if err := f.mergeMarket(entry); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *plainFixture) mergeMarket(entry object) error {
	market := f.Markets[marketName(entry)]
	if market == nil {
		return fmt.Errorf("unknown market %s", marketName(entry))
	}
	rows := list(market, "outcomes")
	for _, outcome := range list(entry, "outcomes") {
		at := slices.IndexFunc(rows, func(row object) bool { return rowIdentity(row) == rowIdentity(outcome) })
		if at < 0 {
			return fmt.Errorf("unknown outcome %v of %s", outcome, marketName(entry))
		}
		maps.Copy(rows[at], outcome)
	}
	delete(entry, "outcomes")
	maps.Copy(market, entry)
	return nil
}

func (f *plainFixture) digest() string {
	var sum uint64
	fact := func(kind, subject, value string) {
		if value != "" {
			sum += openbook.FactCell(kind, subject, value)
		}
	}
	fact("fixture", "", text(f.Fixture, "eventStatus"))
	fact("score", "", text(f.Score, "eventStatus"))
	clock, _ := f.Score["clock"].(object)
	fact("clock", "", text(clock, "elapsed"))
	for _, segment := range list(f.Score, "segments") {
		fact("segment", text(segment, "segment"), text(segment, "status"))
	}
	for _, score := range list(f.Score, "scores") {
		fact(text(score, "unit"), text(score, "participant"), text(score, "total"))
	}
	for id, grade := range f.Grades {
		for i, row := range list(grade, "outcomes") {
			fact(id, strconv.Itoa(i), text(row, "result"))
		}
	}
	for _, m := range f.Markets {
		key := openbook.MarketKey(text(m, "source"), text(m, "marketType"), text(m, "segment"), text(m, "line"), text(m, "basis"))
		sum += openbook.MarketCell(key, openbook.Hash(text(m, "status")), openbook.Hash(text(m["limit"].(object), "amount")))
		for _, row := range list(m, "outcomes") {
			identity := rowIdentity(row)
			sum += openbook.PriceCell(key, identity.Key(), openbook.Hash(text(row, "odds")), row["active"] == false)
		}
	}
	return fmt.Sprintf("%016x", sum)
}

// answer is the fixture in the form of an answer key's line.
func (f *plainFixture) answer(publisher string) object {
	sorted := func(documents map[string]object) []any {
		values := []any{}
		for _, name := range slices.Sorted(maps.Keys(documents)) {
			values = append(values, documents[name])
		}
		return values
	}
	return object{
		"publisher": publisher, "fixture": f.Fixture["id"], "eventStatus": f.Fixture["eventStatus"], "digest": f.digest(),
		"score": f.Score, "markets": sorted(f.Markets), "grades": sorted(f.Grades),
	}
}

func marketName(m object) string {
	return strings.Join([]string{text(m, "source"), text(m, "marketType"), text(m, "segment"), text(m, "line"), text(m, "basis")}, " ")
}

func rowIdentity(row object) openbook.OutcomeIdentity {
	return openbook.OutcomeIdentity{
		Side: text(row, "side"), Participant: text(row, "participant"), Player: text(row, "player"),
		HomeTotal: text(row, "homeTotal"), AwayTotal: text(row, "awayTotal"), HalfTime: text(row, "halfTime"),
		FullTime: text(row, "fullTime"), AtLeast: text(row, "atLeast"), Line: text(row, "line"),
	}
}

func text(o object, name string) string {
	if number, ok := o[name].(json.Number); ok {
		return string(number)
	}
	value, _ := o[name].(string)
	return value
}

func list(o object, name string) (items []object) {
	values, _ := o[name].([]any)
	for _, value := range values {
		items = append(items, value.(object))
	}
	return items
}
