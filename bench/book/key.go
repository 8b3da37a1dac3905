package book

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// CheckMarkets compares the markets that a consumer holds with an answer key, as written by
// synth.Feed.WriteBook. It asks held for each of the key's fixtures, and takes markets and outcomes
// in any order. The error names the first outcome or market that differs: in its odds, line, active,
// status or limit, or by being missing, extra or repeated.
func CheckMarkets(key io.Reader, held func(publisher, fixture string) []Market) error {
	lines := json.NewDecoder(transform.NewReader(key, unicode.BOMOverride(transform.Nop)))
	for count := 0; ; count++ {
		var want struct {
			Publisher, Fixture string
			Markets            []Market
		}
		switch err := lines.Decode(&want); {
		case errors.Is(err, io.EOF) && count > 0:
			return nil
		case errors.Is(err, io.EOF):
			return errors.New("the answer key is empty")
		case err != nil:
			return fmt.Errorf("entry %d of the answer key: %w", count+1, err)
		case want.Fixture == "":
			return fmt.Errorf("entry %d of the answer key names no fixture", count+1)
		}
		if err := compareByName(want.Markets, held(want.Publisher, want.Fixture), marketName, compareMarket); err != nil {
			return fmt.Errorf("%s, fixture %s, %w", want.Publisher, want.Fixture, err)
		}
	}
}

func compareByName[T any](want, got []T, name func(T) string, compare func(want, got T) error) error {
	unmatched := make(map[string]T, len(got))
	for _, item := range got {
		if _, repeated := unmatched[name(item)]; repeated {
			return fmt.Errorf("%s: held twice", name(item))
		}
		unmatched[name(item)] = item
	}
	for _, wanted := range want {
		item, found := unmatched[name(wanted)]
		if !found {
			return fmt.Errorf("%s: missing", name(wanted))
		}
		if err := compare(wanted, item); err != nil {
			return fmt.Errorf("%s, %w", name(wanted), err)
		}
		delete(unmatched, name(wanted))
	}
	for _, item := range got {
		if _, extra := unmatched[name(item)]; extra {
			return fmt.Errorf("%s: not in the answer key", name(item))
		}
	}
	return nil
}

func compareMarket(want, got Market) error {
	outcomeName := func(o Outcome) string {
		if want.MarketType != winningMargin {
			o.Line = ""
		}
		return "outcome " + o.Side + labelled("participant", o.Participant, "player", o.Player,
			"homeTotal", string(o.HomeTotal), "awayTotal", string(o.AwayTotal), "halfTime", o.HalfTime, "fullTime", o.FullTime,
			"atLeast", string(o.AtLeast), "line", o.Line)
	}
	return cmp.Or(
		compareByName(want.Outcomes, got.Outcomes, outcomeName, func(want, got Outcome) error {
			return cmp.Or(differs("odds", want.Odds, got.Odds), differs("line", want.Line, got.Line),
				differs("active", want.Active == nil || *want.Active, got.Active == nil || *got.Active))
		}),
		differs("status", want.Status, got.Status), differs("limit", want.Limit.Amount, got.Limit.Amount))
}

func marketName(m Market) string {
	return m.MarketType + labelled("segment", m.Segment, "line", m.Line, "basis", m.Basis, "source", m.Source)
}

// labelled spells the pairs of label and value whose value is not empty.
func labelled(pairs ...string) string {
	var text strings.Builder
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			text.WriteString(" " + pairs[i] + "=" + pairs[i+1])
		}
	}
	return text.String()
}

func differs[V comparable](member string, want, got V) error {
	if want == got {
		return nil
	}
	return fmt.Errorf("%s: held %#v, the answer key has %#v", member, got, want)
}
