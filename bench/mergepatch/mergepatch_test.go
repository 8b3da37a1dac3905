package mergepatch_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	evanphx "github.com/evanphx/json-patch/v5"
	"pgregory.net/rapid"

	"github.com/tickstorm/tickstorm/bench/mergepatch"
)

func ExampleApply() {
	patched, err := mergepatch.Apply(nil,
		[]byte(`{"eventStatus":"live","clock":{"elapsed":1320,"running":true}}`),
		[]byte(`{"eventStatus":"paused","clock":{"running":null}}`))
	fmt.Println(string(patched), err)
	// Output: {"eventStatus":"paused","clock":{"elapsed":1320}} <nil>
}

// examples holds document, patch and result.
var examples = [][3]string{
	// RFC 7386, appendix A.
	{`{"a":"b"}`, `{"a":"c"}`, `{"a":"c"}`},
	{`{"a":"b"}`, `{"b":"c"}`, `{"a":"b","b":"c"}`},
	{`{"a":"b"}`, `{"a":null}`, `{}`},
	{`{"a":"b","b":"c"}`, `{"a":null}`, `{"b":"c"}`},
	{`{"a":["b"]}`, `{"a":"c"}`, `{"a":"c"}`},
	{`{"a":"c"}`, `{"a":["b"]}`, `{"a":["b"]}`},
	{`{"a":{"b":"c"}}`, `{"a":{"b":"d","c":null}}`, `{"a":{"b":"d"}}`},
	{`{"a":[{"b":"c"}]}`, `{"a":[1]}`, `{"a":[1]}`},
	{`["a","b"]`, `["c","d"]`, `["c","d"]`},
	{`{"a":"b"}`, `["c"]`, `["c"]`},
	{`{"a":"foo"}`, `null`, `null`},
	{`{"a":"foo"}`, `"bar"`, `"bar"`},
	{`{"e":null}`, `{"a":1}`, `{"e":null,"a":1}`},
	{`[1,2]`, `{"a":"b","c":null}`, `{"a":"b"}`},
	{`{}`, `{"a":{"bb":{"ccc":null}}}`, `{"a":{"bb":{}}}`},
	// Escaped names, nulls inside arrays, exact numbers, spacing and repeated names.
	{`{"\u0061":1,"😀":2,"/":3}`, `{"a":4,"\ud83d\ude00":null,"\/":5}`, `{"\u0061":4,"/":5}`},
	{`{"a":1}`, `{"a":[null,{"b":null}]}`, `{"a":[null,{"b":null}]}`},
	{`{"a":12345678901234567890123.10}`, `{"b":1e999}`, `{"a":12345678901234567890123.10,"b":1e999}`},
	{` { "a" : 1 , "b" : 2 , "c" : 3 } `, ` { "c" : null } `, `{"a" : 1 , "b" : 2}`},
	{`{"a":1,"a":2,"b":3,"b":4}`, `{"a":null,"b":5,"c":6,"c":7}`, `{"b":5,"c":7}`},
}

func TestExamples(t *testing.T) {
	for _, example := range examples {
		got, err := mergepatch.Apply([]byte("kept,"), []byte(example[0]), []byte(example[1]))
		if err != nil || string(got) != "kept,"+example[2] {
			t.Errorf("%s patched by %s: got %s, %v; want %s", example[0], example[1], got, err, example[2])
		}
	}
}

func TestErrors(t *testing.T) {
	for _, test := range [][3]string{
		{``, `{}`, "in the document: JSON ends early"},
		{`{}`, ``, "in the patch: JSON ends early"},
		{`{"a":tru}`, `{"a":null}`, `in the document: unexpected "t" at byte 5`},
		{`{"a":1} x`, `1`, `in the document: unexpected "x" at byte 8`},
		{`{}`, `{"a":[1,]}`, `in the patch: unexpected "]" at byte 8`},
		{`{"a":{},"a":{}}`, `{"a":{"b":1}}`, `in the document: the name "a" is repeated at byte 8`},
	} {
		got, err := mergepatch.Apply([]byte("kept"), []byte(test[0]), []byte(test[1]))
		if err == nil || !strings.Contains(err.Error(), test[2]) || string(got) != "kept" {
			t.Errorf("%s patched by %s: got %s, %v; want the error %s", test[0], test[1], got, err, test[2])
		}
	}
}

func nested(depth int, leaf string) []byte {
	return []byte(strings.Repeat(`{"a":`, depth) + leaf + strings.Repeat("}", depth))
}

func TestNestingLimit(t *testing.T) {
	const limit = 10000
	if got, err := mergepatch.Apply(nil, nested(limit, "1"), nested(limit, "2")); err != nil || !bytes.Equal(got, nested(limit, "2")) {
		t.Errorf("at the limit: %v", err)
	}
	for _, pair := range [][2][]byte{
		{nested(limit+1, "1"), nested(1, "2")}, {nested(1, "1"), nested(limit+1, "2")},
		{nested(limit, "[]"), nested(limit, "2")}, {nested(1, "1"), nested(limit, "[]")},
	} {
		if _, err := mergepatch.Apply(nil, pair[0], pair[1]); !errors.Is(err, mergepatch.ErrTooDeep) {
			t.Errorf("beyond the limit: got %v, want ErrTooDeep", err)
		}
	}
}

func decode(data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if !json.Valid(data) || !utf8.Valid(data) || decoder.Decode(&value) != nil {
		return errors.New("invalid")
	}
	return value
}

// mergeValues is the RFC's algorithm on decoded values.
func mergeValues(target, patch any) any {
	changes, isObject := patch.(map[string]any)
	if !isObject {
		return patch
	}
	object, isObject := target.(map[string]any)
	if !isObject {
		object = map[string]any{}
	}
	for name, value := range changes {
		if value == nil {
			delete(object, name)
		} else {
			object[name] = mergeValues(object[name], value)
		}
	}
	return object
}

// hasNullInArray finds what evanphx departs from the RFC on: it drops nulls from objects in arrays.
func hasNullInArray(value any, inArray bool) (found bool) {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			found = found || hasNullInArray(member, inArray)
		}
	case []any:
		for _, element := range value {
			found = found || element != nil && hasNullInArray(element, true)
		}
	case nil:
		return inArray
	}
	return found
}

// repeatsAName finds the other input that evanphx gets wrong.
func repeatsAName(data []byte) bool {
	count := func(data []byte) (tokens int) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		for _, err := decoder.Token(); err == nil; _, err = decoder.Token() {
			tokens++
		}
		return tokens
	}
	once, _ := json.Marshal(decode(data))
	return count(once) != count(data)
}

func agreeWithOracles(t interface{ Fatalf(string, ...any) }, doc, patch []byte) {
	patched, err := mergepatch.Apply(nil, doc, patch)
	target, changes := decode(doc), decode(patch)
	_, badDoc := target.(error)
	_, badPatch := changes.(error)
	if err != nil && strings.Contains(err.Error(), "is repeated") {
		return
	}
	if (err != nil) != (badDoc || badPatch) {
		t.Fatalf("%q patched by %q: error %v", doc, patch, err)
	}
	if err != nil {
		return
	}
	_, docIsObject := target.(map[string]any)
	_, patchIsObject := changes.(map[string]any)
	got := decode(patched)
	if want := mergeValues(target, changes); !reflect.DeepEqual(got, want) {
		t.Fatalf("%s patched by %s: got %s, want %v", doc, patch, patched, want)
	}
	if docIsObject && patchIsObject && !hasNullInArray(changes, false) && !repeatsAName(doc) && !repeatsAName(patch) {
		if want, err := evanphx.MergePatch(doc, patch); err != nil || !reflect.DeepEqual(got, decode(want)) {
			t.Fatalf("%s patched by %s: got %s, evanphx %s, %v", doc, patch, patched, want, err)
		}
	}
}

// spellings lists names, each in the ways that it can be written.
var spellings = [][]string{
	{`a`, `\u0061`}, {`b`}, {``}, {`é`, `\u00e9`, `\u00E9`}, {`\"`, `\u0022`}, {`😀`, `\ud83d\ude00`}, {`a longer name than eight`},
	{`c`}, {`d`}, {`e`}, {`f`}, {`g`}, {`h`}, {`i`},
}

func drawObject(t *rapid.T, depth int) string {
	space := rapid.SampledFrom([]string{"", "", " ", "\n\t"}).Draw(t, "space")
	var members []string
	for _, ways := range rapid.Permutation(spellings).Draw(t, "names")[:rapid.IntRange(0, len(spellings)>>depth).Draw(t, "width")] {
		members = append(members, `"`+rapid.SampledFrom(ways).Draw(t, "name")+`"`+space+":"+space+drawValue(t, depth+1))
	}
	return "{" + space + strings.Join(members, space+","+space) + space + "}"
}

func drawValue(t *rapid.T, depth int) string {
	switch rapid.IntRange(0, 4).Draw(t, "kind") {
	case 0, 1:
		return drawObject(t, depth)
	case 2:
		return "[null," + drawObject(t, depth+1) + "]"
	default:
		return rapid.SampledFrom([]string{"null", "null", "true", "0", "-1.50e+300", "123456789012345678901234567890", `"null"`, `"\\"`, "[]"}).Draw(t, "leaf")
	}
}

func TestAgreesWithOracles(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 5 {
			agreeWithOracles(t, []byte(drawObject(t, 0)), []byte(drawObject(t, 0)))
		}
		agreeWithOracles(t, []byte(drawValue(t, 1)), []byte(drawValue(t, 1)))
	})
}

func FuzzApply(f *testing.F) {
	for _, example := range examples {
		f.Add([]byte(example[0]), []byte(example[1]))
	}
	f.Add(wide(12, 1, "1"), wide(12, 1, `{"x":null}`))
	f.Fuzz(func(t *testing.T, doc, patch []byte) { agreeWithOracles(t, doc, patch) })
}
