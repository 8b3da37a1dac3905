package mergepatch_test

import (
	"bytes"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	evanphx "github.com/evanphx/json-patch/v5"

	"github.com/tickstorm/tickstorm/bench/mergepatch"
)

// wide makes an object of every step-th of count members.
func wide(count, step int, value string) []byte {
	var members []string
	for i := 0; i < count; i += step {
		members = append(members, fmt.Sprintf(`"member-%06d":%s`, i, value))
	}
	return []byte("{" + strings.Join(members, ",") + "}")
}

// tree makes objects of four members, nested to a depth.
func tree(depth int, leaf string) []byte {
	if depth == 0 {
		return []byte(leaf)
	}
	return fmt.Appendf(nil, `{"north":%[1]s,"south":%[1]s,"east":%[1]s,"west":%[1]s}`, tree(depth-1, leaf))
}

const (
	scores = `"scores":[{"participant":"T-1","unit":"goals","total":2,"bySegment":{"segment:soccer:1st-half":1,"segment:soccer:2nd-half":1}},` +
		`{"participant":"T-2","unit":"goals","total":0,"bySegment":{"segment:soccer:1st-half":0,"segment:soccer:2nd-half":0}}]`
	score = `{"fixture":"F-17","eventStatus":"live","currentSegment":"segment:soccer:2nd-half","segments":[` +
		`{"segment":"segment:soccer:1st-half","status":"down","downAt":"2026-05-02T14:47:30Z","order":1},` +
		`{"segment":"segment:soccer:2nd-half","status":"live","order":2}],"clock":{"elapsed":610,"running":true,"display":"55:10"},` + scores + `}`
	fixture = `{"id":"F-17","name":"Team 1 v Team 2","sport":{"id":"sport:soccer","name":"Soccer"},` +
		`"league":{"id":"L-1","name":"League 1","territory":"GB-ENG","competitionType":"league"},"startDate":"2026-05-02T14:00:00Z",` +
		`"eventStatus":"scheduled","participants":[{"id":"T-1","name":"Team 1","territory":"GB-ENG","role":"home","order":1},` +
		`{"id":"T-2","name":"Team 2","territory":"GB-ENG","role":"away","order":2}]}`
)

type shape struct {
	name       string
	doc, patch []byte
}

func shapes() []shape {
	all := []shape{
		{"openbook-clock", []byte(score), []byte(`{"clock":{"elapsed":640,"display":"55:40"}}`)},
		{"openbook-goal", []byte(score), []byte(`{"clock":{"elapsed":640},` + scores + `}`)},
		{"openbook-fixture", []byte(fixture), []byte(`{"eventStatus":"live"}`)},
		{"escaped-2kB", bytes.ReplaceAll(wide(80, 1, "1"), []byte("-"), []byte(`\u002d`)), bytes.ReplaceAll(wide(80, 2, "2"), []byte("-"), []byte(`\u002d`))},
		{"deep-200B", nested(33, "1"), nested(33, "2")},
		{"deep-2kB", nested(333, "1"), nested(333, "2")},
		{"deep-200kB", nested(200, string(wide(10000, 1, "123"))), nested(200, `{"b":1}`)},
		{"tree-200B", tree(2, "1234"), tree(2, "5")},
		{"tree-200kB", tree(7, "1"), tree(7, "2")},
	}
	for _, size := range []struct {
		name  string
		bytes int
	}{{"200B", 200}, {"2kB", 2000}, {"20kB", 20000}, {"200kB", 200000}} {
		members, small := size.bytes/20, []byte(`{"b":1}`)
		list := func(element string) []byte {
			return []byte(`{"a":[` + strings.Repeat(element+",", size.bytes/(len(element)+1)) + `0]}`)
		}
		all = append(all,
			shape{"wide-one-" + size.name, wide(members, 1, "123"), wide(1, 1, "4")},
			shape{"wide-all-" + size.name, wide(members, 1, "123"), wide(members, 1, "456")},
			shape{"numbers-" + size.name, list("12.5"), small},
			shape{"text-" + size.name, list(`"` + strings.Repeat("a sentence of plain text. ", 7) + `"`), small},
			shape{"accents-" + size.name, list(`"` + strings.Repeat("Спортивные новости ", 5) + `"`), small})
	}
	return all
}

func TestNoAllocations(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector empties pools")
	}
	for _, shape := range shapes() {
		var out []byte
		if allocations := testing.AllocsPerRun(10, func() { out, _ = mergepatch.Apply(out[:0], shape.doc, shape.patch) }); allocations != 0 || len(out) == 0 {
			t.Errorf("%s: %v allocations for %d bytes", shape.name, allocations, len(out))
		}
	}
}

func BenchmarkMergePatch(b *testing.B) {
	for _, shape := range shapes() {
		run := func(name string, apply func(dst, doc, patch []byte) ([]byte, error)) {
			b.Run("shape="+shape.name+"/with="+name, func(b *testing.B) {
				b.SetBytes(int64(len(shape.doc) + len(shape.patch)))
				b.ReportAllocs()
				var out []byte
				var err error
				for b.Loop() {
					if out, err = apply(out[:0], shape.doc, shape.patch); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		run("evanphx", func(_, doc, patch []byte) ([]byte, error) { return evanphx.MergePatch(doc, patch) })
		run("tickstorm", mergepatch.Apply)
	}
}
