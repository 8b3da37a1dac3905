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
	settings map[string]string // JSON text by key, without members that are empty
}

// incidental keys do not change the load: another seed is another sample of the same workload.
var incidental = []string{"seed", "description", "thresholds", "codec", "skippedRecords"}

func workloadOf(run *results.Result, source string) (workload, error) {
	summary, err := json.Marshal(run.Workload)
	if err != nil {
		return workload{}, err
	}
	load := workload{source, map[string]string{}}
	for _, document := range [][]byte{summary, run.Scenario} {
		var members map[string]any
		if len(document) > 0 {
			if err := json.Unmarshal(document, &members); err != nil {
				return workload{}, fmt.Errorf("scenario: %w", err)
			}
		}
		for name, value := range members {
			if !slices.Contains(incidental, name) {
				text, _ := json.Marshal(withoutEmpty(value)) // cannot fail: it was just decoded
				load.settings[name] = string(text)
			}
		}
	}
	return load, nil
}

// withoutEmpty lets a release add a key without making its runs unlike those of the one before.
func withoutEmpty(value any) any {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, member any) bool {
			text, _ := json.Marshal(withoutEmpty(member))
			return isEmpty(string(text))
		})
	case []any:
		for _, element := range value {
			withoutEmpty(element)
		}
	}
	return value
}

func isEmpty(text string) bool {
	return slices.Contains([]string{"", "null", "false", "0", `""`, "[]", "{}"}, text)
}

func (w workload) mustEqual(other workload) error {
	all := maps.Clone(w.settings)
	maps.Copy(all, other.settings)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if a, b := w.settings[name], other.settings[name]; a != b && (!isEmpty(a) || !isEmpty(b)) {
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
