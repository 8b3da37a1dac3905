package scenarios

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

const (
	maxFileBytes = 1 << 20
	maxValues    = 100_000 // with aliases expanded
)

// Parse reads a scenario from YAML or JSON and resolves it. The name is the file's: errors give it
// with the line, and it names a scenario that has no name of its own.
func Parse(name string, source []byte) (*Scenario, error) {
	root, err := readDocument(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	// These keys have a zero that means something, so only leaving them out gives the default.
	s := &Scenario{
		Name:        strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)),
		Seed:        1,
		Warmup:      time.Second,
		Subscribers: []Group{{}},
	}
	d := decoder{lines: map[string]int{"": root.Line}}
	err = d.mapping(root, reflect.ValueOf(s).Elem(), "")
	if err == nil {
		err = d.conflicts(s)
	}
	if err == nil {
		err = s.Resolve()
	}
	if problem, ok := errors.AsType[*keyError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", name, d.lineOf(problem.path), err)
	}
	return s, err
}

func readDocument(source []byte) (*yaml.Node, error) {
	if len(source) > maxFileBytes {
		return nil, fmt.Errorf("a scenario is at most %d MiB", maxFileBytes>>20)
	}
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(source)); ; {
		var document yaml.Node
		err := documents.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New(`the scenario is empty; "tickstorm scenarios matchday" prints one to start from`)
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
		case isNull(document.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("line %d starts a second document; a file holds one scenario", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// keyError is a problem with the value at a path such as subscribers[1].count.
type keyError struct {
	path string
	err  error
}

func (e *keyError) Error() string {
	if path := strings.TrimSuffix(e.path, "."); path != "" {
		return path + ": " + e.err.Error()
	}
	return e.err.Error()
}

func (e *keyError) Unwrap() error { return e.err }

func errorAt(path, format string, args ...any) error {
	return &keyError{path, fmt.Errorf(format, args...)}
}

// at places an error, if there is one.
func at(path string, err error) error {
	if err == nil {
		return nil
	}
	return &keyError{path, err}
}

func child(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

func item(path string, index int) string { return fmt.Sprintf("%s[%d]", path, index) }

// decoder fills structs from YAML nodes, and remembers the line of each path that the file sets.
type decoder struct {
	lines  map[string]int
	values int
}

// lineOf is the line of a path, or of the closest thing around it that the file has.
func (d *decoder) lineOf(path string) int {
	for d.lines[path] == 0 && path != "" {
		path = path[:max(strings.LastIndexAny(path, ".["), 0)]
	}
	return d.lines[path]
}

func (d *decoder) value(node *yaml.Node, v reflect.Value, path string) error {
	if d.values++; d.values > maxValues {
		return errorAt(path, "a scenario has at most %d values, with aliases expanded", maxValues)
	}
	switch {
	case node.Kind == yaml.AliasNode:
		return d.value(node.Alias, v, path)
	case node.Kind == yaml.ScalarNode:
		return at(path, parseInto(v, node.Value))
	case v.Kind() == reflect.Struct:
		return d.mapping(node, v, path)
	case v.Kind() != reflect.Slice:
		return errorAt(path, "must be a single value")
	case node.Kind != yaml.SequenceNode:
		return errorAt(path, `must be a list, each item starting with "- "`)
	}
	v.SetZero()
	for i, element := range node.Content {
		v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
		d.lines[item(path, i)] = element.Line
		if err := d.value(element, v.Index(i), item(path, i)); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) mapping(node *yaml.Node, v reflect.Value, path string) error {
	if node.Kind != yaml.MappingNode {
		return errorAt(path, `must be keys with values, each as "key: value"`)
	}
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		f, err := fieldNamed(v.Type(), key.Value)
		if err != nil {
			d.lines[path] = key.Line
			return at(path, err)
		}
		keyPath := child(path, f.key)
		earlier := d.lines[keyPath]
		d.lines[keyPath] = key.Line
		switch {
		case earlier != 0:
			return errorAt(keyPath, "already set on line %d", earlier)
		case isNull(value) && f.omitEmpty && f.low == "0" && f.Type.Kind() != reflect.Pointer:
			continue // such as a list whose items are all commented out
		case isNull(value):
			return errorAt(keyPath, "has no value")
		}
		if err := d.value(value, f.in(v), keyPath); err != nil {
			return err
		}
		if err := f.check(f.in(v)); err != nil {
			return at(keyPath, err)
		}
	}
	return nil
}

// conflicts refuses keys that Resolve would overrule, since whoever wrote them expects an effect.
func (d *decoder) conflicts(s *Scenario) error {
	if d.lines["speed"] != 0 && s.Pace() != ByMatches {
		return errorAt("speed", "speed and rate both set the pace; keep one")
	}
	if d.lines["duration"] != 0 && len(s.Stages) > 0 && s.Duration != s.stagesLength() {
		return errorAt("duration", "is %v, but the stages add up to %v; leave it out", s.Duration, s.stagesLength())
	}
	for i, group := range s.Subscribers {
		path := child(item("subscribers", i), "books")
		if group.Books > 0 && group.Shared {
			return errorAt(path, "no member of a shared group sees a whole fixture, so none can keep a book")
		}
		if count := max(group.Count, 1); group.Books > count {
			return errorAt(path, "is more than the group's count of %d", count)
		}
	}
	return nil
}
