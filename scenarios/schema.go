package scenarios

import (
	"encoding/json"
	"reflect"
)

const durationPattern = `^(0|([0-9]*\.?[0-9]+(ns|us|µs|ms|s|m|h))+)$`

type schema = map[string]any

// Schema returns the JSON Schema of a scenario file, for editors. It describes the usual
// spellings; Parse also forgives letter case, and checks how the keys fit together.
func Schema() ([]byte, error) {
	root := objectSchema(reflect.TypeFor[Scenario]())
	root["$schema"] = "https://json-schema.org/draft/2020-12/schema"
	root["title"] = "tickstorm scenario"
	return json.MarshalIndent(root, "", "  ")
}

func objectSchema(t reflect.Type) schema {
	properties, required := schema{}, []string{}
	for _, f := range fieldsOf(t) {
		property := f.schema(f.Type)
		property["description"] = f.Tag.Get("help")
		zero := reflect.New(f.Type).Elem()
		switch {
		case f.fallback != "" && f.set(zero, f.fallback) == nil:
			property["default"] = spelled(zero)
		case !f.omitEmpty && f.check(zero) != nil:
			required = append(required, f.key)
		}
		properties[f.key] = property
	}
	return schema{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
}

// schema describes the field's own type, or the type that it holds.
func (f field) schema(t reflect.Type) schema {
	low, high := f.bounds()
	switch {
	case t == durationType:
		return anyOf(schema{"type": "string", "pattern": durationPattern}, schema{"const": 0})
	case t == rateType:
		return anyOf(f.schema(reflect.TypeFor[float64]()), schema{"const": "max"})
	case t.Kind() == reflect.Pointer:
		return f.schema(t.Elem())
	case t.Kind() == reflect.Struct:
		return objectSchema(t)
	case t.Kind() == reflect.Slice:
		list := schema{"type": "array", "items": field{words: f.words}.schema(t.Elem()), "minItems": low, "maxItems": high}
		if t == groupsType {
			return anyOf(list, schema{"type": "integer", "minimum": 0, "maximum": maxSubscribers})
		}
		return list
	case len(f.words) > 0:
		return schema{"enum": f.words}
	case t.Kind() == reflect.String && f.low == "":
		return schema{"type": "string"}
	case t.Kind() == reflect.String:
		return schema{"type": "string", "minLength": low, "maxLength": high}
	case t.Kind() == reflect.Bool:
		return schema{"type": "boolean"}
	case t.Kind() == reflect.Uint64:
		return schema{"type": "integer", "minimum": 0}
	case t.Kind() == reflect.Int:
		return schema{"type": "integer", "minimum": low, "maximum": high}
	}
	return schema{"type": "number", "minimum": low, "maximum": high}
}

func anyOf(choices ...schema) schema { return schema{"anyOf": choices} }
