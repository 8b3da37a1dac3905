package watch

import "testing"

func TestEachMatchingFilterAllowsOneCopy(t *testing.T) {
	filters := []string{"openbook/v1/+/soccer/#", "openbook/v1/+/+/fixture/+/odds/#", "openbook/v1/+/tennis/#"}
	for _, test := range []struct {
		kind, changes                string
		arrivals, copies, duplicates int64
	}{
		{"odds/change", tick, 1, 0, 0},
		{"odds/change", tick, 2, 1, 0},
		{"odds/change", tick, 4, 1, 2},
		{"score/update", halfLive, 2, 0, 1},
	} {
		s := newScript(filters)
		s.copies.filters = filters
		topic, payload := s.message(test.kind, test.changes)
		recorded := 0
		for range test.arrivals {
			if s.observe([]byte(topic), []byte(payload), s.now) {
				recorded++
			}
		}
		duplicates := s.violations()[Duplicate]
		if r := s.report; recorded != 1 || duplicates != test.duplicates || r.Copies != test.copies || r.Messages != test.arrivals-test.copies {
			t.Errorf("%+v: recorded %d, with %d duplicates, %d copies and %d messages", test, recorded, duplicates, r.Copies, r.Messages)
		}
	}
}

func TestCopiesAreCountedInBoundedMemory(t *testing.T) {
	c, topic := copies{filters: []string{"a/+", "+/b"}}, []byte("a/b")
	for sequence := range uint64(3 * maxCopied) {
		if !c.allow(messageID{sequence: sequence}, topic) || c.allow(messageID{sequence: sequence / 2 * 2}, topic) {
			t.Fatalf("the copies of %d were miscounted", sequence)
		}
	}
	if held := len(c.recent) + len(c.earlier); held > 2*maxCopied {
		t.Errorf("holds %d", held)
	}
}
