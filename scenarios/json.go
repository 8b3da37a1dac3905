package scenarios

import (
	"bytes"
	"encoding/json"
	"reflect"
	"time"
)

// MarshalJSON writes the keys and spellings of a scenario file, so that Parse reads it back.
func (s Scenario) MarshalJSON() ([]byte, error) {
	if s.Pace() != ByMatches {
		s.Speed = 0
	}
	return json.Marshal(spelled(reflect.ValueOf(s)))
}

// UnmarshalJSON is Parse: strict, and the scenario comes back resolved.
func (s *Scenario) UnmarshalJSON(data []byte) error {
	var compact bytes.Buffer // YAML does not allow tabs everywhere that JSON does
	if err := json.Compact(&compact, data); err != nil {
		return err
	}
	parsed, err := Parse("scenario", compact.Bytes())
	if err == nil {
		*s = *parsed
	}
	return err
}

// spelled turns a value into what encoding/json writes the way a file has it.
func spelled(v reflect.Value) any {
	switch {
	case v.Type() == durationType:
		return time.Duration(v.Int()).String()
	case v.Type() == rateType && v.Interface() == RateMax:
		return "max"
	case v.Kind() == reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = spelled(v.Index(i))
		}
		return items
	case v.Kind() == reflect.Struct:
		keys := map[string]any{}
		for _, f := range fieldsOf(v.Type()) {
			if unset := isEmpty(f.in(v)) && (f.omitEmpty || f.fallback != ""); !unset {
				keys[f.key] = spelled(f.in(v))
			}
		}
		return keys
	}
	return v.Interface()
}
