package receive

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// longestValue bounds the text of a value in a result.
const longestValue = 80

// describeOriginal says which message a corruption is of.
func describeOriginal(sent envelope) results.Corruption {
	c := results.Corruption{Publisher: sent.find("publisher").text, Sequence: sent.find("sequence").text, Object: sent.find("object").text}
	if openbook.Object(c.Object).Scope() == openbook.FixtureScope {
		c.Fixture = sent.find("id").text
	}
	return c
}

// describeDifference finds the first value within a member that differs from the original's.
func describeDifference(c *results.Corruption, name string, payload, original []byte) {
	decode := func(text []byte) (members map[string]any) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&members) // both have been read as objects already
		return members
	}
	if !findMember(c, name, decode(payload), decode(original)) {
		c.Member = name // it repeats a name, which decoding hides
	}
}

func findMember(c *results.Corruption, name string, held, sent map[string]any) bool {
	heldValue, isHeld := held[name]
	sentValue, wasSent := sent[name]
	if isHeld && wasSent {
		return findDifference(c, name, heldValue, sentValue)
	}
	c.Member = name
	if isHeld {
		c.Held = spell(heldValue)
	} else {
		c.Sent = spell(sentValue)
	}
	return true
}

func findDifference(c *results.Corruption, name string, held, sent any) bool {
	switch sent := sent.(type) {
	case map[string]any:
		if held, ok := held.(map[string]any); ok {
			return findInObject(c, held, sent)
		}
	case []any:
		if held, ok := held.([]any); ok && len(held) == len(sent) {
			for i := range sent {
				if findDifference(c, name, held[i], sent[i]) {
					return true
				}
			}
			return false
		}
	case json.Number:
		if held, ok := held.(json.Number); ok && bytes.Equal(plainNumber([]byte(held)), plainNumber([]byte(sent))) {
			return false
		}
	default:
		if held == sent {
			return false
		}
	}
	c.Member, c.Held, c.Sent = name, spell(held), spell(sent)
	return true
}

func findInObject(c *results.Corruption, held, sent map[string]any) bool {
	names := slices.Concat(slices.Sorted(maps.Keys(sent)), slices.Sorted(maps.Keys(held)))
	if !slices.ContainsFunc(names, func(name string) bool { return findMember(c, name, held, sent) }) {
		return false
	}
	identity := func(names ...string) (text string) {
		for _, name := range names[1:] {
			if value := sent[name]; value != nil {
				text += fmt.Sprintf(" %s=%v", name, value)
			}
		}
		return strings.TrimSpace(fmt.Sprint(sent[names[0]], text))
	}
	if sent["marketType"] != nil {
		c.Market = identity("marketType", "segment", "line", "source")
	} else if sent["side"] != nil {
		c.Outcome = identity("side", "participant", "player")
	}
	return true
}

func spell(value any) string {
	text, _ := json.Marshal(value) // it came from JSON
	return fmt.Sprintf("%.*s", longestValue, text)
}
