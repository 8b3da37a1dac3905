package compare

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/tickstorm/tickstorm/results"
)

// workload is what must be equal for two runs to be samples of one thing.
type workload struct {
	source   string
	settings map[string]string // JSON text by key
}

// incidental keys do not change the load: another seed is another sample of the same workload.
var incidental = []string{"seed", "description", "thresholds", "codec", "skippedRecords"}

func workloadOf(run *results.Result, source string) (workload, error) {
	summary, err := json.Marshal(run.Workload)
	if err != nil {
		return workload{}, fmt.Errorf("%s: %w", source, err)
	}
	load := workload{source, map[string]string{}}
	for _, document := range [][]byte{summary, run.Scenario} {
		var members map[string]any
		if len(document) > 0 {
			if err := json.Unmarshal(document, &members); err != nil {
				return workload{}, fmt.Errorf("%s: scenario: %w", source, err)
			}
		}
		for name, value := range members {
			if !slices.Contains(incidental, name) {
				text, _ := json.Marshal(value) // cannot fail: it was just decoded
				load.settings[name] = string(text)
			}
		}
	}
	return load, nil
}

func (w workload) mustEqual(other workload) error {
	all := maps.Clone(w.settings)
	maps.Copy(all, other.settings)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if w.settings[name] != other.settings[name] {
			return fmt.Errorf("different workloads cannot be compared: %s is %s in %s and %s in %s",
				name, w.show(name), w.source, other.show(name), other.source)
		}
	}
	return nil
}

func (w workload) show(name string) string {
	if text, ok := w.settings[name]; ok {
		return text
	}
	return "unset"
}
