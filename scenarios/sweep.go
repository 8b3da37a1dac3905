package scenarios

import (
	"fmt"
	"slices"
	"strings"
)

const maxSweepValues = 100

// Sweep is several values of one key, to be run in turn. Give each to Scenario.Set.
type Sweep struct {
	Key    string
	Values []string
}

// ParseSweep reads KEY=A,B,C. The key is one of those allowed, or group:NAME.
func ParseSweep(text string, allowed []string) (Sweep, error) {
	key, list, _ := strings.Cut(text, "=")
	sweep := Sweep{Key: strings.ToLower(strings.Trim(key, "- "))}
	for value := range strings.SplitSeq(list, ",") {
		sweep.Values = append(sweep.Values, strings.TrimSpace(value))
	}
	switch {
	case !slices.Contains(allowed, sweep.Key) && !strings.HasPrefix(sweep.Key, "group:"):
		return Sweep{}, fmt.Errorf("--sweep: %q is not one of %s or group:NAME", sweep.Key, strings.Join(allowed, ", "))
	case list == "" || len(sweep.Values) > maxSweepValues:
		return Sweep{}, fmt.Errorf("--sweep takes a key and 1 to %d values, as in conflate=0,50ms,250ms", maxSweepValues)
	}
	return sweep, nil
}
