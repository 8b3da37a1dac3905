package watch

import (
	"strings"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/results"
)

// oneStall is a stallRecord that a test writes.
type oneStall struct{ from, until time.Time }

func (s *oneStall) longest() (from, until time.Time) { return s.from, s.until }

func (s *oneStall) during(from, until time.Time) time.Duration {
	if s.from.After(from) {
		from = s.from
	}
	if s.until.Before(until) {
		until = s.until
	}
	return max(until.Sub(from), 0)
}

func (s *script) freeze(length time.Duration) {
	*s.stall = oneStall{s.now, s.now.Add(length)}
	s.now = s.stall.until
}

func (s *script) play(length time.Duration) {
	for end := s.now.Add(length); s.now.Before(end); {
		s.send("publisher/heartbeat", `{}`)
	}
}

func TestAStallExcusesOnlyWhatItMayHaveCaused(t *testing.T) {
	const brief = 300 * time.Millisecond
	for name, test := range map[string]struct {
		plant func(*script)
		want  results.Verdict
		rule  Rule
	}{
		"a brief stall that costs nothing": {func(s *script) { s.freeze(brief) }, results.Pass, ""},
		"a long stall that costs nothing":  {func(s *script) { s.freeze(time.Second) }, results.Invalid, ""},
		"a silence within a stall":         {func(s *script) { s.now = s.now.Add(1500 * time.Millisecond); s.freeze(900 * time.Millisecond) }, results.Invalid, ""},
		"a silence beyond a stall":         {func(s *script) { s.freeze(3 * time.Second); s.now = s.now.Add(3 * time.Second) }, results.Fail, MissedHeartbeat},
		"a gap after a stall":              {func(s *script) { s.freeze(brief); s.sequence += 30 }, results.Invalid, ""},
		"a gap after a moment's stall":     {func(s *script) { s.freeze(5 * time.Millisecond); s.sequence += 30 }, results.Fail, Gap},
		"a gap before a stall":             {func(s *script) { s.sequence++; s.play(time.Second); s.freeze(3 * time.Second) }, results.Fail, Gap},
		"a gap long after a stall":         {func(s *script) { s.freeze(3 * time.Second); s.play(2 * time.Second); s.sequence++ }, results.Fail, Gap},
		"a gap behind a slow backlog": {func(s *script) {
			var backlog [][2]string
			for range 5 {
				topic, payload := s.message("odds/change", tick)
				backlog = append(backlog, [2]string{topic, payload})
			}
			s.freeze(brief)
			for _, message := range backlog {
				s.now = s.now.Add(time.Second)
				s.deliver(message[0], message[1])
			}
			s.sequence += 500
		}, results.Invalid, ""},
		"a repeat across a stall": {func(s *script) {
			topic, payload := s.message("odds/change", tick)
			s.deliver(topic, payload)
			s.freeze(2 * time.Second)
			s.deliver(topic, payload)
		}, results.Invalid, ""},
		"a repeat after a stall": {func(s *script) {
			s.freeze(2 * time.Second)
			topic, payload := s.message("odds/change", tick)
			s.deliver(topic, payload)
			s.deliver(topic, payload)
		}, results.Fail, Duplicate},
		"the end of a half is lost in a stall": {func(s *script) {
			s.freeze(brief)
			s.sequence++
			s.send("grade/create", grade)
		}, results.Invalid, ""},
		"a market's closing is lost in a stall": {func(s *script) {
			s.send("score/update", halfDown)
			s.freeze(brief)
			s.sequence++
			s.play(2 * closingGrace)
		}, results.Invalid, ""},
		"a bad price after a stall": {func(s *script) {
			s.freeze(3 * time.Second)
			s.sequence++
			s.send("odds/change", strings.Replace(tick, "1.91", "0", 1))
		}, results.Fail, Lifecycle},
	} {
		s := newScript(wholeFeed)
		s.send("publisher/snapshot", `{"id":"acme","heartbeatMs":2000}`)
		s.send("score/snapshot", halfLive)
		s.send("market/snapshot", `{`+identity+`,"status":"open","outcomes":[{"side":"home","odds":"2"}]}`)
		s.play(3 * time.Second)
		test.plant(s)
		s.play(time.Second)
		for rule := range s.violations() {
			if rule != test.rule {
				t.Errorf("%s: got %v", name, s.report.Violations)
			}
		}
		if r := s.report; r.Verdict != test.want || r.Verdict == results.Invalid && !strings.Contains(r.Notes[0], "stalled") {
			t.Errorf("%s: got %s, %q", name, r.Verdict, r.Notes)
		}
	}
}

func TestAWatchThatIsStalledForMostOfItsTimeIsInvalid(t *testing.T) {
	s := newScript(wholeFeed)
	s.now = start
	s.freeze(800 * time.Millisecond)
	s.play(200 * time.Millisecond)
	if r := s.finish(s.now); r.Verdict != results.Invalid || r.Stalls.TotalNs != 800e6 || !r.Stalls.LongestAt.Equal(start) {
		t.Errorf("got %s, %+v", r.Verdict, r.Stalls)
	}
}
