package openbook

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTopicsOfEachFamily(t *testing.T) {
	for name, topic := range map[string]Topic{
		"openbook/v1/acme/soccer/fixture/f1/odds/change":    {"acme", "soccer", "f1", ObjectOdds, Change},
		"openbook/v1/acme/soccer/fixture/f1/fixture/delete": {"acme", "soccer", "f1", ObjectFixture, Delete},
		"openbook/v1/acme/unknown/stall/s1/create":          {"acme", "unknown", "s1", ObjectStall, Create},
		"openbook/v1/acme/publisher/heartbeat":              {"acme", "", "", ObjectPublisher, Heartbeat},
	} {
		if parsed, ok := ParseTopic(name); !ok || parsed != topic || topic.String() != name {
			t.Errorf("%s parses as %+v, %v; spelled %s", name, parsed, ok, topic)
		}
		if !Matches(WholeFeedFilter, name) || Matches(PublisherFilter, name) != (topic.ID == "") ||
			Matches(FixtureFilter("acme", "f1"), name) != (topic.ID == "f1") {
			t.Errorf("%s passes the wrong filters", name)
		}
	}
}

func FuzzParseTopic(f *testing.F) {
	for _, bad := range []string{
		"", Root, "openbook/v2/acme/publisher/heartbeat", Root + "acme/soccer/odds/f1/change",
		Root + "acme/soccer/fixture/f1/league/create", Root + "acme/soccer/fixture/f1/odds/change/more",
	} {
		if _, ok := ParseTopic(bad); ok {
			f.Errorf("%q passes for a topic", bad)
		}
		f.Add(bad)
	}
	f.Add(Root + "acme/soccer/fixture/f1/odds/change")
	f.Fuzz(func(t *testing.T, name string) {
		if topic, ok := ParseTopic(name); ok && topic.String() != name {
			t.Errorf("%q is spelled back as %q", name, topic)
		}
	})
}

func TestMatchesAgreesWithARegexp(t *testing.T) {
	levels := func(t *rapid.T, choices ...string) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(choices), 1, 3).Draw(t, "levels"), "/")
	}
	rapid.Check(t, func(t *rapid.T) {
		filter := levels(t, "a", "ab", "+", "") + rapid.SampledFrom([]string{"", "/#"}).Draw(t, "tail")
		oracle := regexp.MustCompile("^" + strings.NewReplacer("+", "[^/]*", "/#", "(/.*)?").Replace(filter) + "$")
		for range 30 {
			topic := levels(t, "a", "ab", "")
			if want := oracle.MatchString(topic); Matches(filter, topic) != want || Matches(filter, []byte(topic)) != want {
				t.Fatalf("filter %q and topic %q should give %v", filter, topic, want)
			}
		}
	})
}

func TestFiltersCoverFilters(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"a/#", "a/+/b"}: true, {"a/+", "a/+"}: true, {"a/#", "a/#"}: true,
		{"a/+", "a/#"}: false, {"a/b", "a/+"}: false, {"a/b/#", "a/#"}: false,
	} {
		if Matches(pair[0], pair[1]) != want {
			t.Errorf("%q covering %q should be %v", pair[0], pair[1], want)
		}
	}
}

func TestPutSent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lagNs, digits := rapid.Int64Range(0, 1<<(4*SentWidth)-1).Draw(t, "lagNs"), []byte(`000000000000"`)
		if PutSent(digits, lagNs); string(digits) != fmt.Sprintf(`%012x"`, lagNs) {
			t.Fatalf("%#x is written %s", lagNs, digits)
		}
	})
}

func TestEveryInputChangesItsCell(t *testing.T) {
	seen := map[uint64]int{}
	distinct := func(cells ...uint64) {
		for _, cell := range cells {
			if earlier, ok := seen[cell]; ok {
				t.Fatalf("cell %d equals cell %d", len(seen), earlier)
			}
			seen[cell] = len(seen)
		}
	}
	for _, row := range []OutcomeIdentity{
		{}, {Side: "1"}, {Participant: "1"}, {Player: "1"}, {HomeTotal: "1"}, {AwayTotal: "1"},
		{HalfTime: "1"}, {FullTime: "1"}, {AtLeast: "1"}, {Line: "1"},
	} {
		for _, market := range []MarketID{{}, {Source: "1"}, {MarketType: "1"}, {Segment: "1"}, {Line: "1"}, {Basis: "1"}} {
			for _, odds := range []string{"", "2", "2.0"} {
				distinct(PriceCell(market.Key(), row.Key(), Hash(odds), false), PriceCell(market.Key(), row.Key(), Hash(odds), true))
			}
		}
	}
	a, b := Hash("a"), Hash("b")
	distinct(MarketCell(a, a, a), MarketCell(b, a, a), MarketCell(a, b, a), MarketCell(a, a, b))
	distinct(FactCell("ab", "", ""), FactCell("a", "b", ""), FactCell("a", "", "b"), FactCell("", "a", "b"))
}
