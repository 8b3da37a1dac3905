package scenarios

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

func TestManualIsCompleteAndItsExamplesParse(t *testing.T) {
	page, err := os.ReadFile("../docs/scenarios.md")
	if err != nil {
		t.Fatal(err)
	}
	words := Names()
	for _, f := range append(fieldsOf(reflect.TypeFor[Scenario]()), fieldsOf(reflect.TypeFor[Group]())...) {
		words = append(append(words, f.key), f.words...)
	}
	for _, word := range words {
		if !strings.Contains(string(page), "`"+word+"`") {
			t.Errorf("the manual lacks %s", word)
		}
	}
	examples := regexp.MustCompile("(?s)```yaml(.*?)```").FindAllSubmatch(page, -1)
	if len(examples) == 0 {
		t.Error("the manual has no examples")
	}
	for _, example := range examples {
		mustParse(t, string(example[1]))
	}
}
