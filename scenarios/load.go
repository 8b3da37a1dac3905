package scenarios

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/tickstorm/tickstorm/results/spelling"
)

// DefaultName is the scenario that runs when none is named.
const DefaultName = "matchday"

//go:embed builtin/*.yaml
var builtins embed.FS

// Names lists the built-in scenarios in alphabetical order.
func Names() []string {
	var names []string
	entries, _ := builtins.ReadDir("builtin") // embedded at build time
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".yaml"))
	}
	return names
}

// Source returns a built-in scenario's YAML, comments included.
func Source(name string) ([]byte, error) {
	names := Names()
	at := slices.IndexFunc(names, func(builtin string) bool { return strings.EqualFold(builtin, name) })
	if at < 0 {
		return nil, fmt.Errorf(`no built-in scenario is named %q; the nearest is %q, and "tickstorm scenarios" lists them`, name, spelling.Nearest(name, names))
	}
	return builtins.ReadFile("builtin/" + names[at] + ".yaml")
}

// Builtin returns a fresh, resolved copy of a built-in scenario.
func Builtin(name string) (*Scenario, error) {
	source, err := Source(name)
	if err != nil {
		return nil, err
	}
	return Parse(name, source)
}

// Default returns a fresh, resolved copy of the default scenario.
func Default() *Scenario {
	s, err := Builtin(DefaultName)
	if err != nil {
		panic(err)
	}
	return s
}

// Load returns the built-in scenario of that name, or else reads the file at that path.
func Load(nameOrPath string) (*Scenario, error) {
	s, notBuiltin := Builtin(nameOrPath)
	if notBuiltin == nil {
		return s, nil
	}
	file, err := os.Open(nameOrPath)
	if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(nameOrPath, `./\`) {
		return nil, notBuiltin
	}
	if err != nil {
		return nil, fmt.Errorf("reading the scenario: %w", err)
	}
	defer file.Close()
	source, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading the scenario: %w", err)
	}
	return Parse(nameOrPath, source)
}
