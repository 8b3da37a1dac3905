package feedcheck

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

const schemaRoot = "https://openbook-data-standards.github.io/openbook/schema/"

// Each schema is compiled three times, as the standard's own validator reads it.
const (
	bare  = ""       // a document by itself
	full  = "full-"  // the changes of a snapshot or create, which leave the stamps to the envelope
	patch = "patch-" // all other changes, of which nothing is required
)

// Standard is the official description of OpenBook: its JSON Schemas and its topics.
type Standard struct {
	schemas  map[string]*jsonschema.Schema // by reading and file name
	channels []channel
}

// channel is one family of topics. Nil objects means that its address fixes the object.
type channel struct {
	address          []string
	objects, actions []string
}

// LoadStandard reads schema/*.schema.json and spec/asyncapi.yaml.
func LoadStandard(files fs.FS) (*Standard, error) {
	schemas, err := loadSchemas(files)
	if err != nil {
		return nil, err
	}
	channels, err := loadChannels(files)
	return &Standard{schemas: schemas, channels: channels}, err
}

func loadSchemas(files fs.FS) (map[string]*jsonschema.Schema, error) {
	names, err := fs.Glob(files, "schema/*.schema.json")
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schemas := map[string]*jsonschema.Schema{}
	for _, name := range names {
		text, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		document, err := decodeObject(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for _, reading := range []string{bare, full, patch} {
			key := reading + path.Base(name)
			schemas[key] = nil
			if err := compiler.AddResource(schemaRoot+key, readAs(reading, document)); err != nil {
				return nil, err
			}
		}
	}
	for key := range schemas {
		if schemas[key], err = compiler.Compile(schemaRoot + key); err != nil {
			return nil, err
		}
	}
	return schemas, nil
}

func readAs(reading string, schema map[string]any) map[string]any {
	schema = maps.Clone(schema)
	delete(schema, "$id")
	required, _ := schema["required"].([]any)
	switch reading {
	case full:
		schema["required"] = slices.DeleteFunc(append([]any{}, required...), func(name any) bool {
			return name == "openbookVersion" || name == "sequence" || name == "dateModified"
		})
	case patch:
		delete(schema, "required")
	}
	return schema
}

func loadChannels(files fs.FS) ([]channel, error) {
	text, err := fs.ReadFile(files, "spec/asyncapi.yaml")
	if err != nil {
		return nil, err
	}
	var spec struct {
		Channels map[string]struct {
			Address    string
			Parameters map[string]struct{ Description string }
		}
	}
	if err := yaml.Unmarshal(text, &spec); err != nil {
		return nil, err
	}
	var channels []channel
	for _, described := range spec.Channels {
		// The spec lists a parameter's values only in its description.
		c := channel{
			address: strings.Split(described.Address, "/"),
			actions: strings.Split(described.Parameters["action"].Description, " · "),
		}
		if object, ok := described.Parameters["object"]; ok {
			c.objects = strings.Split(object.Description, " · ")
		}
		channels = append(channels, c)
	}
	return channels, nil
}

func decodeObject(text []byte) (map[string]any, error) {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	object, ok := value.(map[string]any)
	if !ok {
		return nil, errors.New("not a JSON object")
	}
	return object, nil
}

// validate checks a message, or else a bare document against the named schema file.
func (s *Standard) validate(text []byte, documentSchema string) error {
	message, err := decodeObject(text)
	if err != nil {
		return err
	}
	object, hasObject := message["object"].(string)
	action, hasAction := message["action"].(string)
	if !hasObject || !hasAction {
		return s.schemas[bare+documentSchema].Validate(message)
	}
	if err := s.schemas[envelopeSchema].Validate(message); err != nil {
		return err
	}
	if object == "odds" {
		object = "odds_change"
	}
	reading := patch
	if action == "snapshot" || action == "create" {
		reading = full
	}
	return s.schemas[reading+object+".schema.json"].Validate(message["changes"])
}

const envelopeSchema = "change.schema.json"

// topic gives the topic that a message belongs on, or "" if no channel carries it.
func (s *Standard) topic(m *message) string {
	values := map[string]string{
		"{specVersion}": "v1", "{publisherId}": m.Publisher, "{sport}": m.Sport,
		"{fixtureId}": m.ID, "{id}": m.ID, "{object}": m.Object, "{action}": m.Action,
	}
	for _, c := range s.channels {
		carries := slices.Contains(c.objects, m.Object) || c.objects == nil && slices.Contains(c.address, m.Object)
		if !carries || !slices.Contains(c.actions, m.Action) {
			continue
		}
		levels := slices.Clone(c.address)
		for i, level := range levels {
			if value, ok := values[level]; ok {
				if value == "" || strings.ContainsAny(value, "/+#") {
					return ""
				}
				levels[i] = value
			}
		}
		return strings.Join(levels, "/")
	}
	return ""
}

// Vocabulary lists every object and action that the topics allow.
func (s *Standard) Vocabulary() []string {
	words := []string{"publisher"}
	for _, c := range s.channels {
		words = slices.Concat(words, c.objects, c.actions)
	}
	slices.Sort(words)
	return slices.Compact(words)
}
