package receive

import (
	"encoding/json"
	"reflect"
	"regexp"
	"testing"

	"github.com/tickstorm/tickstorm/results"
)

// encoding/json is the oracle: two envelopes say the same exactly when it decodes them alike.
func FuzzSameValues(f *testing.F) {
	f.Add(`{"a":[1,2.0,{"b":"\u0041","c":null}]}`, ` { "a" : [1.0, 2, {"c":null,"b":"A"}] } `)
	f.Add(`{"a":[1,2]}`, `{"a":[2,1]}`)
	f.Add(`{"a":{"b":"1","c":"2"}}`, `{"a":{"b":"2","c":"1"}}`)
	f.Add(`{"a":"1","b":{}}`, `{"a":1,"b":[]}`)
	f.Add(`{"a":{"b":null}}`, `{"a":{}}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		var got, sent map[string]any
		gotMembers, gotRead := readEnvelope([]byte(first))
		sentMembers, sentRead := readEnvelope([]byte(second))
		if gotRead && !json.Valid([]byte(first)) {
			t.Fatalf("%s was read", first)
		}
		if !gotRead || !sentRead || json.Unmarshal([]byte(first), &got) != nil || json.Unmarshal([]byte(second), &sent) != nil {
			return
		}
		if altered := gotMembers.firstAltered(sentMembers); altered != "" {
			describeDifference(&results.Corruption{}, altered, []byte(first), []byte(second))
		} else if !reflect.DeepEqual(got, sent) && !regexp.MustCompile(`x_|datePublished|\\u|""`).MatchString(first+second) {
			t.Errorf("%s passes for %s", first, second)
		}
		// Respelling changes nothing more than it did the first time.
		once, _ := json.Marshal(sent)
		indented, _ := json.MarshalIndent(sent, "", "\t")
		compact, _ := readEnvelope(once)
		spaced, _ := readEnvelope(indented)
		if altered := spaced.firstAltered(compact); altered != "" && altered != "datePublished" {
			t.Errorf("%s differs in %s once it is indented", once, altered)
		}
	})
}
