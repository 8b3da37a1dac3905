package synth_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/internal/feedcheck"
	"github.com/tickstorm/tickstorm/synth/internal/sport/catalog"
)

// inRealTime is a scenario whose feed is dated by its matches.
func inRealTime(length time.Duration, fixtures, sources int, sports ...string) *scenarios.Scenario {
	return &scenarios.Scenario{
		Name: "audit", Seed: 1, Fixtures: fixtures, Sports: sports, Sources: sources, Kickoff: scenarios.Staggered,
		Speed: 1, Duration: length, Publishers: 1, Heartbeat: time.Minute,
	}
}

func everySport() (names []string) {
	for _, s := range catalog.Sports {
		names = append(names, s.Name)
	}
	return names
}

// audit gives some publishers' whole feeds to a checker, and fails the test for each violation.
func audit(t *testing.T, standard *feedcheck.Standard, s *scenarios.Scenario, publishers ...int) *feedcheck.Checker {
	t.Helper()
	checker := feedcheck.New(standard)
	var payload []byte
	for _, publisher := range publishers {
		feed, err := synth.NewFeed(s, publisher, synth.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for m := feed.Next(); m != nil; m = feed.Next() {
			payload = feed.Append(payload[:0], int64(m.Due))
			checker.Add(string(m.Topic), payload)
		}
	}
	for _, v := range checker.Violations {
		// Conflation holds moved prices back while a new line is listed at once.
		if v.Rule != feedcheck.Contradiction || s.Conflate == 0 {
			t.Errorf("seed %d, message %d breaks the %s rule: %s", s.Seed, v.Sequence, v.Rule, v.Detail)
		}
	}
	return checker
}

func officialStandard(t *testing.T) *feedcheck.Standard {
	shared := os.Getenv("TICKSTORM_SHARED")
	if shared == "" {
		// The test's other rules still run, and a failure among them outranks the skip.
		t.Cleanup(func() { t.Skip("TICKSTORM_SHARED is not set, so the official schemas and topics were not checked") })
		return nil
	}
	standard, err := feedcheck.LoadStandard(os.DirFS(filepath.Join(shared, "openbook")))
	if err != nil {
		t.Fatal(err)
	}
	return standard
}

// A feed's first fixture has its sport's widest board, and is followed here from before the start
// until it is graded and gone.
func TestHoursOfEverySportConform(t *testing.T) {
	standard := officialStandard(t)
	for _, s := range catalog.Sports {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			hours := map[string]time.Duration{"soccer": 3, "tennis": 4, "basketball": 3, "cricket": 5}[s.Name]
			scenario := inRealTime(max(hours, 2)*time.Hour, 1, 1, s.Name)
			scenario.Kickoff = scenarios.Together
			checker := audit(t, standard, scenario, 0)
			if checker.Seen["fixture/delete"] == 0 {
				t.Error("no match was seen to its end")
			}
			for _, market := range s.Markets {
				// A score does not say who scored, or in what order.
				fromScore := !strings.HasSuffix(market.Type, "scorer") && !strings.HasSuffix(market.Type, "st-to-score")
				if fromScore && checker.Graded[s.Slug+" "+market.Type] == 0 {
					t.Errorf("no %s grade was compared with a score", market.Type)
				}
			}
		})
	}
}

// Sharp and slow books, forced incidents and minor boards are checked tick by tick.
func TestSeveralBooksStayConsistentThroughIncidents(t *testing.T) {
	t.Parallel()
	s := inRealTime(10*time.Minute, 25, 3, everySport()...)
	for _, kind := range []string{"goal", "red-card", "wicket", "suspension"} {
		s.Incidents = append(s.Incidents, scenarios.Incident{Kind: kind, At: time.Minute, Within: 5 * time.Minute, Count: 2})
	}
	if checker := audit(t, nil, s, 0); checker.Seen["odds/change"] < 10000 {
		t.Errorf("only %d price messages were checked", checker.Seen["odds/change"])
	}
}

// A long conflation window thins the prices, which leaves room for the rare messages.
func TestAllOfOpenBookAppears(t *testing.T) {
	t.Parallel()
	standard := officialStandard(t)
	s := inRealTime(2*time.Hour, 20, 2, append(everySport(), slices.Repeat([]string{"horse-racing"}, 15)...)...)
	s.Conflate, s.Publishers = 5*time.Minute, 2
	checker := audit(t, standard, s, 0, 1)
	wanted := []string{"grade/delete", "market/delete", "market/update", "fixture/delete", "supersedes", "void", "tombstone"}
	if standard != nil {
		wanted = append(wanted, standard.Vocabulary()...)
	}
	for _, word := range wanted {
		if checker.Seen[word] == 0 {
			t.Errorf("no %s was seen", word)
		}
	}
}
