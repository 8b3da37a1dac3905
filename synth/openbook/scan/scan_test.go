package scan

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func skipAll(data []byte) error {
	c := Start(data)
	c.Skip()
	return c.End()
}

// walk reads the same grammar through the cursor's own loops.
func walk(c *Cursor) {
	switch c.Peek() {
	case '{':
		for more := c.Enter('{'); more; more = c.Next('}') {
			c.Name()
			walk(c)
		}
	case '[':
		for more := c.Enter('['); more; more = c.Next(']') {
			walk(c)
		}
	case 't', 'f':
		c.Bool()
	default:
		c.Skip()
	}
}

func walkAll(data []byte) error {
	c := Start(data)
	walk(&c)
	return c.End()
}

type failer interface{ Fatalf(string, ...any) }

func agreeWithStandardLibrary(t failer, data []byte) {
	valid := json.Valid(data) && utf8.Valid(data)
	if skipped, walked := skipAll(data), walkAll(data); (skipped == nil) != valid || (walked == nil) != valid {
		t.Fatalf("%q: valid is %v, but skipping gives %v and walking %v", data, valid, skipped, walked)
	}
	var want string
	if c := Start(data); valid && c.Peek() == '"' && json.Unmarshal(data, &want) == nil {
		if got := string(c.Text()); got != want {
			t.Fatalf("%q reads as %q, want %q", data, got, want)
		}
		var again string
		if err := json.Unmarshal(Quote(nil, want), &again); err != nil || again != want {
			t.Fatalf("%q quoted reads as %q, %v", want, again, err)
		}
	}
}

func FuzzScan(f *testing.F) {
	for _, seed := range []string{
		``, ` `, `{}`, `[ ]`, `[1,]`, `{"a":1,}`, `{"a" 1}`, `{1:1}`, `[}`, `{"a":[1}}`, `1 2`, "\ufeff1", `nul`, `truex`,
		`-0.5e+10`, `01`, `1.`, `.5`, `-`, `1e`, `[1.5.2]`, `[1.e2]`, `[1.5E-2, 1 ,0.1]`, `+1`, ` {"a" : [true, false, null, {"b":"c"}] } `,
		`"\ud83d\ude00 \ud83d \ude00 \ud83d\u0041 \ud83d\n"`, `"\u12"`, `"\x"`, `"12345678\/\"é"`, "\"1234567\t\"", "\"12345678\xff1234567\"", `"abc`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) { agreeWithStandardLibrary(t, data) })
}

func TestEveryByteAtEveryPlaceInAString(t *testing.T) {
	for place := 1; place < 20; place++ {
		for c := range 256 {
			data := []byte(`"nnnnnnnnnnnnnnnnnnnnnnnn"`)
			data[place] = byte(c)
			agreeWithStandardLibrary(t, data)
		}
	}
}

func TestUTF8(t *testing.T) {
	for pair := range 1 << 15 {
		for _, rest := range []string{"", "\x80", "\xbf\x80", "\x80\xc0"} {
			agreeWithStandardLibrary(t, []byte(`"é`+"12345"[:pair%6]+string([]byte{0x80 | byte(pair>>8), byte(pair)})+rest+`12345678"`))
		}
	}
}

func TestTokensInAnyOrder(t *testing.T) {
	tokens := rapid.SampledFrom([]string{"{", "}", "[", "]", ",", ":", `"a"`, `"a":`, "1", "-", "0", ".", "E", "null", "true", " ", "\n", "\f"})
	rapid.Check(t, func(t *rapid.T) {
		agreeWithStandardLibrary(t, []byte(strings.Join(rapid.SliceOfN(tokens, 0, 8).Draw(t, "tokens"), "")))
	})
}

func TestNesting(t *testing.T) {
	for _, pairs := range []int{31, 32, 33, 64, MaxDepth / 2} {
		nested := strings.Repeat(`{"a":[`, pairs) + "1" + strings.Repeat(`,2],"b":3}`, pairs)
		agreeWithStandardLibrary(t, []byte(nested))
		agreeWithStandardLibrary(t, []byte("["+nested+"]"))
		agreeWithStandardLibrary(t, []byte(strings.Replace(nested, "]", "}", 1)))
	}
	for _, read := range []func([]byte) error{skipAll, walkAll} {
		if err := read([]byte(strings.Repeat("[", 1<<20))); !errors.Is(err, ErrTooDeep) {
			t.Errorf("got %v, want ErrTooDeep", err)
		}
	}
}

func TestErrorsNameThePlace(t *testing.T) {
	for data, want := range map[string]string{
		`{"a":tru}`: `unexpected "t" at byte 5`,
		`[1,2`:      "JSON ends early, after 4 bytes",
		`{} x`:      `unexpected "x" at byte 3`,
	} {
		if err := skipAll([]byte(data)); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", data, err, want)
		}
	}
}

func TestUint(t *testing.T) {
	for data, want := range map[string]uint64{"0": 0, "104871": 104871, "9999999999999999999": 9999999999999999999} {
		if c := Start([]byte(data)); c.Uint() != want || c.End() != nil {
			t.Errorf("%s was misread", data)
		}
	}
	for _, data := range []string{"", "-1", "01", "1.5", `"1"`, "18446744073709551616"} {
		c := Start([]byte(data))
		if c.Uint(); c.End() == nil {
			t.Errorf("%q was accepted", data)
		}
	}
}
