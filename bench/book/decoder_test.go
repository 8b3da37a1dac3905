package book

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tickstorm/tickstorm/bench/mergepatch"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// sorted respells a message as a publisher that marshals maps would: members by name.
func sorted(t testing.TB, payload []byte) []byte {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		t.Fatal(err)
	}
	return []byte(marshal(t, value))
}

func indented(t testing.TB, payload []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := json.Indent(&out, payload, " ", "\t"); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func replace(payload []byte, old, replacement string) []byte {
	return bytes.Replace(payload, []byte(old), []byte(replacement), 1)
}

var priceTick = tick(`{` + total + `,"limit":{"amount":"250"},"outcomes":[{"side":"over","line":"2.5","odds":"1.8"},{"side":"under","odds":"2.1","active":true}]}`)

func TestHeader(t *testing.T) {
	const extras = `"x_age":40,"x_sum":"00ff00000000beef","x_last":true,"conflated":true`
	want := Header{
		Run: []byte("r1"), Publisher: []byte("p"), Sport: []byte("soccer"), ID: []byte("F1"), Object: "odds", Action: "change",
		Stream: FixtureStream("p", "F1"), PublisherKey: openbook.Hash("p"), Sequence: 7, Counter: 3,
		DueUnixNs: time.Date(2026, 9, 19, 14, 37, 12, 250, time.UTC).UnixNano(), SentNs: 1000, AgeNs: 40,
		Digest: 0xff00000000beef, HasDigest: true, Last: true, Conflated: true,
	}
	own := replace(priceTick, `"changes"`, extras+`,"reason":"goal","changes"`)
	for _, codec := range codecs {
		d := NewDecoder(codec)
		for _, payload := range [][]byte{
			own, own, sorted(t, own), indented(t, own),
			replace(own, "14:37:12.000000250Z", "16:37:12.00000025+02:00"),
			append(bytes.Clone(priceTick[:len(priceTick)-1]), ","+extras+"}"...),
		} {
			if got, err := d.Decode(payload); err != nil || !reflect.DeepEqual(*got, want) {
				t.Errorf("codec %q: %s\ngives %+v, %v", codec, payload, got, err)
			}
		}
		if got, err := d.Decode(replace(priceTick, `"x_sent":"0000000003e8",`, "")); err != nil || got.SentNs != -1 || got.HasDigest || got.Last {
			t.Errorf("codec %q: without x_sent: %+v, %v", codec, got, err)
		}
	}
}

func TestStreams(t *testing.T) {
	stream := func(kind, publisher, id string) uint64 {
		header, err := NewDecoder(synth.Fragments).Decode(replace(replace(message(kind, "{}"), `"p"`, `"`+publisher+`"`), "F1", id))
		if err != nil {
			t.Fatal(err)
		}
		return header.Stream
	}
	distinct := map[uint64]bool{}
	for _, publisher := range []string{"p", "q"} {
		for _, same := range [][2]uint64{
			{stream("odds/change", publisher, "F1"), stream("grade/create", publisher, "F1")},
			{stream("score/update", publisher, "p"), FixtureStream(publisher, "p")},
			{stream("league/create", publisher, "F1"), stream("weather/update", publisher, "W1")},
			{stream("publisher/heartbeat", publisher, ""), stream("publisher/snapshot", publisher, "p")},
		} {
			if distinct[same[0]] = true; same[0] != same[1] {
				t.Errorf("one stream has the keys %x", same)
			}
		}
	}
	if len(distinct) != 8 {
		t.Errorf("8 streams have %d keys", len(distinct))
	}
}

func TestBadMessagesChangeNothing(t *testing.T) {
	bad := map[string][]byte{
		"empty":            nil,
		"not an object":    []byte(`[]`),
		"trailing bytes":   append(bytes.Clone(priceTick), "}}"...),
		"bad date":         replace(priceTick, "2026-09-19", "2026-19-19"),
		"bad send time":    replace(priceTick, "03e8", "03g8"),
		"no id":            replace(priceTick, `"id":"F1",`, ""),
		"negative":         replace(priceTick, `"sequence":7`, `"sequence":-7`),
		"odds as a number": replace(priceTick, `"2.1"`, `2.1`),
		"no side":          replace(priceTick, `"side":"under",`, ""),
		"no source":        replace(priceTick, `"source":"s",`, ""),
		"a JSON Patch":     message("score/update", `[{"op":"remove"}]`),
		"bad UTF-8":        message("score/update", "{\"a\":\"\xff\"}"),
		"too many rows":    tick(`{` + total + `,"outcomes":[` + strings.Repeat(`{"side":"over"},`, maxOutcomes) + `{"side":"over"}]}`),
		"too deep":         message("score/update", `{"a":`+strings.Repeat("[", 10001)+strings.Repeat("]", 10001)+`}`),
	}
	for _, name := range requiredNames {
		bad["no "+name] = replace(priceTick, `"`+name+`"`, `"x_other"`)
	}
	for size := range priceTick {
		bad[fmt.Sprint("cut at ", size)] = priceTick[:size]
	}
	for _, codec := range codecs {
		d := NewDecoder(codec)
		var state State
		mustApply(t, d, &state, message("market/snapshot", totalSnapshot))
		before := describe(t, &state)
		for name, payload := range bad {
			if apply(d, &state, payload) == nil || d.Validate() == nil {
				t.Errorf("codec %q accepts: %s", codec, name)
			}
			if after := describe(t, &state); after != before {
				t.Fatalf("codec %q: %s left %s", codec, name, after)
			}
		}
		mustApply(t, d, &state, priceTick)
	}
	if err := New().Apply(bad["too deep"]); !errors.Is(err, mergepatch.ErrTooDeep) {
		t.Errorf("got %v, want ErrTooDeep", err)
	}
}

func describe(t testing.TB, state *State) string {
	t.Helper()
	return marshal(t, []any{state.Digest(), state.Markets(), state.Documents()})
}

func TestDocumentsAndTheirDigest(t *testing.T) {
	for _, codec := range codecs {
		d, ticks := NewDecoder(codec), int64(0)
		d.Clock = func() int64 { ticks += 5; return ticks }
		var state State
		mustApply(t, d, &state,
			message("fixture/snapshot", `{"id":"F1","eventStatus":"scheduled","x_note":1}`),
			message("fixture/update", `{"eventStatus":"live"}`),
			message("score/create", `{"eventStatus":"live","clock":{"elapsed":1,"running":true},"segments":[{"segment":"a","status":"live"},{"segment":"b","status":"pending"}]}`))
		state.Digest()
		mustApply(t, d, &state,
			message("score/update", `{"eventStatus":null,"clock":{"elapsed":60},"segments":[{"segment":"a","status":"down"}],"scores":[{"participant":"T1","unit":"goals","total":2}]}`),
			message("grade/create", `{"gradeId":"G1","outcomes":[{"result":"win"}]}`),
			message("grade/create", `{"gradeId":"G2","outcomes":[{"result":"void"},{"result":"lose"}]}`),
			message("grade/delete", `{"gradeId":"G1"}`))
		var got []string
		for _, document := range state.Documents() {
			got = append(got, fmt.Sprintf("%s %s %s", document.Object, document.ID, document.JSON))
		}
		if want := []string{
			`fixture  {"id":"F1","eventStatus":"live","x_note":1}`,
			`grade G2 {"gradeId":"G2","outcomes":[{"result":"void"},{"result":"lose"}]}`,
			`score  {"clock":{"elapsed":60,"running":true},"segments":[{"segment":"a","status":"down"}],"scores":[{"participant":"T1","unit":"goals","total":2}]}`,
		}; !reflect.DeepEqual(got, want) {
			t.Errorf("codec %q: got %q", codec, got)
		}
		if !reflect.DeepEqual(d.PatchNs, []int64{5, 5}) {
			t.Errorf("codec %q: two patches took %v", codec, d.PatchNs)
		}
		want := openbook.FactCell("fixture", "", "live") + openbook.FactCell("clock", "", "60") + openbook.FactCell("segment", "a", "down") +
			openbook.FactCell("goals", "T1", "2") + openbook.FactCell("G2", "0", "void") + openbook.FactCell("G2", "1", "lose")
		if state.Digest() != want {
			t.Errorf("codec %q: digest %x, want %x", codec, state.Digest(), want)
		}
		if mustApply(t, d, &state, message("fixture/delete", `{}`)); state.Digest() != want || len(state.Documents()) != 0 {
			t.Errorf("codec %q: after the delete: %s", codec, describe(t, &state))
		}
		if mustApply(t, d, &state, message("fixture/create", `{}`)); state.Digest() != 0 {
			t.Errorf("codec %q: a fixture made anew keeps its old digest", codec)
		}
	}
}

func TestOfficialExamplesApply(t *testing.T) {
	shared := os.Getenv("TICKSTORM_SHARED")
	if shared == "" {
		t.Skip("TICKSTORM_SHARED is not set, so the official examples are not at hand")
	}
	files, _ := filepath.Glob(filepath.Join(shared, "openbook", "examples", "*.json"))
	if len(files) < 20 {
		t.Fatalf("found %d examples", len(files))
	}
	var descriptions []string
	for _, codec := range codecs {
		d := NewDecoder(codec)
		var state State
		for _, file := range files {
			payload, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			object, _, _ := strings.Cut(strings.ReplaceAll(filepath.Base(file), "_", "."), ".")
			if object == "discovery" {
				continue
			}
			if member(payload, "changes") == nil { // a bare document
				payload = message(object+"/snapshot", string(payload))
			}
			mustApply(t, d, &state, payload)
		}
		descriptions = append(descriptions, describe(t, &state))
		// The conflated tick moves the home price of the full one, and must leave the away price.
		if markets := state.Markets(); len(markets) != 10 || !strings.Contains(marshal(t, markets), `[{"side":"home","odds":"2.05"},{"side":"away","odds":"3.25"}]`) {
			t.Errorf("codec %q: %d markets: %s", codec, len(markets), marshal(t, markets))
		}
	}
	if descriptions[0] != descriptions[1] || descriptions[0] != descriptions[2] {
		t.Errorf("the codecs disagree:\n%s", strings.Join(descriptions, "\n"))
	}
}

// The quick path looks for these labels, so a space before each leaves a message to the general readers.
var (
	spaced   = strings.NewReplacer(`,"id":`, `, "id":`, `,"outcomes":`, `, "outcomes":`, `,"odds":`, `, "odds":`)
	unspaced = strings.NewReplacer(`, `, `,`)
)

func FuzzQuickPathEqualsGeneral(f *testing.F) {
	f.Add(priceTick, priceTick)
	f.Add(priceTick, sorted(f, priceTick))
	f.Add(tick(`{`+margin+`,"outcomes":[{"side":"home","line":"1","odds":"3"},{"side":"home","atLeast":2,"odds":"4"}]}`),
		tick(`{`+margin+`,"status":"open","outcomes":[{"side":"home","atLeast":2,"odds":"5"}],"x":1},{`+total+`,"outcomes":[{"side":"under","odds":null}]}`))
	f.Add(message("market/update", totalSnapshot), replace(priceTick, `]}}`, `]},"x_age":1,"x_b":{}}`))
	f.Add(message("score/update", `{"clock":{"elapsed":1}}`), message("market/delete", `{`+total+`}`))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		quick, general := NewDecoder(synth.Fragments), NewDecoder(synth.Fragments)
		var quickState, generalState State
		for _, payload := range [][]byte{message("market/snapshot", totalSnapshot), priceTick, first, second, first} {
			quickErr, generalErr := apply(quick, &quickState, payload), apply(general, &generalState, []byte(spaced.Replace(string(payload))))
			if (quickErr == nil) != (generalErr == nil) || quickErr == nil && !json.Valid(payload) {
				t.Fatalf("%s\nquick: %v\ngeneral: %v", payload, quickErr, generalErr)
			}
			if quickErr == nil && !reflect.DeepEqual(quick.envelope, general.envelope) {
				t.Fatalf("%s\nquick: %+v\ngeneral: %+v", payload, quick.envelope, general.envelope)
			}
			if got, want := unspaced.Replace(describe(t, &quickState)), unspaced.Replace(describe(t, &generalState)); got != want {
				t.Fatalf("%s\nquick: %s\ngeneral: %s", payload, got, want)
			}
			if !quickState.deleted && quickState.sum != digestOfMarkets(quickState.Markets()) {
				t.Fatalf("%s\nthe running digest is wrong", payload)
			}
		}
	})
}

func TestTableAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var got table[int]
		want := map[uint64]int{}
		for step, n := range rapid.SliceOfN(rapid.Uint64Range(0, 40), 50, 300).Draw(t, "keys") {
			key := -(n%3<<62 | n<<1) // crowds the keys together, and round the end of the slots
			if _, present := want[key]; present {
				got.remove(key)
				delete(want, key)
			} else {
				*got.put(key), want[key] = step, step
			}
			for key, value := range want {
				if found := got.get(key); found == nil || *found != value || got.count != len(want) {
					t.Fatalf("key %x was lost at step %d", key, step)
				}
			}
		}
	})
}

func TestCachesAreBounded(t *testing.T) {
	var shared interner
	for i := range 2 * maxCacheEntries {
		shared.word(fmt.Append(nil, i))
	}
	for i := range 100 {
		shared.word(fmt.Appendf(nil, "%100000d", i))
	}
	held := 0
	for found := range shared.words.meanings.all() {
		held += len((*found).text)
	}
	if held > maxCacheBytes || len(shared.words.meanings.slots) > 2*maxCacheEntries {
		t.Errorf("the cache holds %d bytes in %d slots", held, len(shared.words.meanings.slots))
	}
}

func TestFrozenStreamStaysAsItWas(t *testing.T) {
	b := New()
	for _, payload := range [][]byte{message("market/snapshot", totalSnapshot), message("score/create", `{"eventStatus":"live"}`)} {
		if err := b.Apply(payload); err != nil {
			t.Fatal(err)
		}
	}
	frozen := b.Fixture("p", "F1")
	frozen.Freeze()
	before := describe(t, &frozen.State)
	if err := errors.Join(b.Apply(priceTick), b.Apply(message("score/update", `{"eventStatus":"over"}`))); err != nil {
		t.Fatal(err)
	}
	if describe(t, &frozen.State) != before || describe(t, &b.Fixture("p", "F1").State) == before {
		t.Error("the messages should change the book and not the frozen stream")
	}
	if err := b.Apply(message("fixture/delete", `{}`)); err != nil || len(b.Streams()) != 0 {
		t.Errorf("a deleted fixture is still there: %v", err)
	}
}
