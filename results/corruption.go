package results

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// Corruption describes one message that arrived altered, as far as that is known.
type Corruption struct {
	Publisher string `json:"publisher,omitempty"`
	Sequence  string `json:"sequence,omitempty"`
	Object    string `json:"object,omitempty"`
	Fixture   string `json:"fixture,omitempty"`
	Market    string `json:"market,omitempty"`
	Outcome   string `json:"outcome,omitempty"`
	// Member is the first that differs. Held and Sent are its values as JSON, or empty where it is absent.
	Member string `json:"member,omitempty"`
	Held   string `json:"held,omitempty"`
	Sent   string `json:"sent,omitempty"`
}

func (c *Corruption) sentence() string {
	if c == nil {
		return ""
	}
	var places []string
	for _, place := range [][2]string{{"publisher", c.Publisher}, {"sequence", c.Sequence}, {"fixture", c.Fixture}, {"market", c.Market}, {"outcome", c.Outcome}} {
		if place[1] != "" {
			places = append(places, fmt.Sprintf("%s %.200s", place[0], place[1]))
		}
	}
	where := ""
	if len(places) > 0 {
		where = " (" + strings.Join(places, ", ") + ")"
	}
	switch {
	case c.Held == "" && c.Sent == "":
		return fmt.Sprintf(" The first%s differed from what was sent.", where)
	case c.Sent == "" && !json.Valid([]byte(c.Held)):
		return fmt.Sprintf(" In the first%s, %s held %s.", where, c.Member, c.Held)
	}
	return fmt.Sprintf(" In the first%s, %.80s held %s where %s was sent.", where, c.Member, cmp.Or(c.Held, "nothing"), cmp.Or(c.Sent, "nothing"))
}
