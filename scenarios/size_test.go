package scenarios_test

import (
	"strings"
	"testing"

	"github.com/tickstorm/tickstorm/scenarios"
)

func TestSizeIsJudgedForEachProcess(t *testing.T) {
	for _, c := range []struct {
		source    string
		processes int
		want      string
	}{
		{"{fixtures: 100000, sources: 4, subscribers: 100000, publishers: 200}", 1, ""},
		{"fixtures: 100001", 1, "100000 fixtures, and this would be 100001"},
		{"fixtures: 100001", 10, "100000 fixtures"}, // one publisher cannot be shared out
		{"{fixtures: 1000000, publishers: 10, subscribers: 1000000}", 10, ""},
		{"{fixtures: 20000, sources: 32}", 1, "fixtures times sources"},
		{"publishers: 10001", 1, "10000 publishers"},
		{"subscribers: 100001", 1, "100000 subscribers"},
		{"{subscribers: 100000, publishers: 201}", 1, "subscribers times publishers"},
	} {
		s, err := scenarios.Parse("size.yaml", []byte(c.source))
		if err != nil {
			t.Fatal(err)
		}
		if err := s.CheckSize(c.processes); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s on %d: got %v, want %q", c.source, c.processes, err, c.want)
		}
	}
}
