package scenarios

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tickstorm/tickstorm/results/spelling"
)

var (
	durationType = reflect.TypeFor[time.Duration]()
	rateType     = reflect.TypeFor[Rate]()
	groupsType   = reflect.TypeFor[[]Group]()
)

// field is one key of the format, as its struct tags define it.
type field struct {
	reflect.StructField
	key       string
	omitEmpty bool
	low, high string   // as the range tag spells them; empty without one
	words     []string // from the oneof tag
	fallback  string   // from the default tag
}

func fieldsOf(t reflect.Type) []field {
	var fields []field
	for structField := range t.Fields() {
		f := field{StructField: structField, words: strings.Fields(structField.Tag.Get("oneof")), fallback: structField.Tag.Get("default")}
		f.key, f.omitEmpty = strings.CutSuffix(f.Tag.Get("key"), ",omitempty")
		f.low, f.high, _ = strings.Cut(f.Tag.Get("range"), "..")
		fields = append(fields, f)
	}
	return fields
}

// fieldNamed finds a struct's field by key, or says which key is nearest.
func fieldNamed(t reflect.Type, key string) (field, error) {
	var keys []string
	for _, f := range fieldsOf(t) {
		if fold(f.key) == fold(key) {
			return f, nil
		}
		keys = append(keys, f.key)
	}
	return field{}, fmt.Errorf("unknown key %.40q; the nearest valid key is %q", key, spelling.Nearest(key, keys))
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

// fold makes joinAt, JoinAt, join-at and join_at one word.
func fold(word string) string { return separators.Replace(strings.ToLower(word)) }

// in is the field's value within a struct.
func (f field) in(parent reflect.Value) reflect.Value { return parent.FieldByIndex(f.Index) }

// bounds gives the range tag as numbers, durations in nanoseconds.
func (f field) bounds() (low, high float64) {
	number := func(text string) float64 {
		if f.Type == durationType {
			d, _ := time.ParseDuration(text)
			return float64(d)
		}
		n, _ := strconv.ParseFloat(text, 64)
		return n
	}
	return number(f.low), number(f.high)
}

// set stores a value as a file or a flag spells it, and checks it.
func (f field) set(v reflect.Value, text string) error {
	if err := parseInto(v, text); err != nil {
		return err
	}
	return f.check(v)
}

// check holds a value to the field's limits, and gives words their usual spelling.
func (f field) check(v reflect.Value) error {
	v = reflect.Indirect(v)
	if err := f.checkWords(v); err != nil || f.low == "" {
		return err
	}
	low, high := f.bounds()
	outside := func(n float64) bool { return !(n >= low && n <= high) }
	switch {
	case v.Kind() == reflect.String:
		if strings.ContainsFunc(v.String(), unprintable) {
			return errors.New("holds a character that cannot be printed")
		}
		if length := utf8.RuneCountInString(v.String()); outside(float64(length)) {
			return fmt.Errorf("must have %s to %s characters, not %d", f.low, f.high, length)
		}
	case v.Kind() == reflect.Slice:
		if outside(float64(v.Len())) {
			return fmt.Errorf("must have %s to %s items, not %d", f.low, f.high, v.Len())
		}
	case v.Interface() == RateMax:
	case v.CanInt() && outside(float64(v.Int())), v.CanFloat() && outside(v.Float()):
		return fmt.Errorf("must be from %s to %s, not %v", f.low, f.high, v.Interface())
	}
	return nil
}

func unprintable(r rune) bool {
	return r == utf8.RuneError || r != '\n' && r != '\t' && !unicode.IsGraphic(r) && !unicode.Is(unicode.Cf, r)
}

func (f field) checkWords(v reflect.Value) error {
	if len(f.words) == 0 {
		return nil
	}
	if v.Kind() == reflect.Slice {
		for _, item := range v.Seq2() {
			if err := f.checkWords(item); err != nil {
				return err
			}
		}
		return nil
	}
	at := slices.IndexFunc(f.words, func(word string) bool { return fold(word) == fold(v.String()) })
	if at < 0 {
		return fmt.Errorf("%.40q is not one of %s", v.String(), strings.Join(f.words, ", "))
	}
	if v.String() != f.words[at] {
		v.SetString(f.words[at])
	}
	return nil
}

// parseInto reads one scalar. A list of texts is separated by commas, and subscribers are a number.
func parseInto(v reflect.Value, text string) error {
	text = strings.TrimSpace(text)
	word := strings.ToLower(text)
	switch {
	case v.Type() == durationType:
		d, err := time.ParseDuration(strings.ReplaceAll(word, " ", ""))
		if err != nil {
			return fmt.Errorf("%.40q is not a duration with its unit, such as 250ms, 10s or 1m30s", text)
		}
		v.SetInt(int64(d))
	case v.Type() == rateType && word == "max":
		v.Set(reflect.ValueOf(RateMax))
	case v.Type() == groupsType:
		return parseSubscriberCount(v, text)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return parseInto(v.Elem(), text)
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Type() == reflect.TypeFor[[]string]():
		var items []string
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
		v.Set(reflect.ValueOf(items))
	case v.Kind() == reflect.Bool:
		yes := slices.Contains([]string{"true", "yes", "on"}, word)
		if !yes && !slices.Contains([]string{"false", "no", "off"}, word) {
			return fmt.Errorf("%.40q is not true or false", text)
		}
		v.SetBool(yes)
	case v.CanUint():
		n, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return fmt.Errorf("%.40q is not a whole number from 0 to %d", text, uint64(math.MaxUint64))
		}
		v.SetUint(n)
	case v.CanInt(), v.CanFloat():
		return parseNumber(v, text)
	case v.Kind() == reflect.Slice:
		return fmt.Errorf("must be a list, not %.40q", text)
	default:
		return fmt.Errorf("must be keys with values, not %.40q", text)
	}
	return nil
}

func parseNumber(v reflect.Value, text string) error {
	n, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil && v.Type() == rateType:
		return fmt.Errorf("%.40q is neither max nor a plain number of messages a second, such as 20000", text)
	case err != nil:
		return fmt.Errorf("%.40q is not a plain number", text)
	case v.CanFloat():
		v.SetFloat(n)
	case n != math.Trunc(n):
		return fmt.Errorf("%.40q is not a whole number", text)
	case math.Abs(n) > math.MaxInt32:
		return fmt.Errorf("%.40q is too large", text)
	default:
		v.SetInt(int64(n))
	}
	return nil
}

func parseSubscriberCount(v reflect.Value, text string) error {
	var count int
	if err := parseNumber(reflect.ValueOf(&count).Elem(), text); err != nil {
		return err
	}
	if count < 0 || count > maxSubscribers {
		return fmt.Errorf("must be from 0 to %d, not %d", maxSubscribers, count)
	}
	v.SetZero()
	if count > 0 {
		v.Set(reflect.ValueOf([]Group{{Count: count}}))
	}
	return nil
}
