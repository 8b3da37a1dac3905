package watch

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

var (
	start     = time.Date(2026, 9, 19, 14, 0, 0, 0, time.UTC)
	wholeFeed = []string{openbook.WholeFeedFilter}
)

// script plays a publisher to an audit, ten milliseconds a message.
type script struct {
	*auditor
	now      time.Time
	sequence uint64
	fixture  string
	stall    *oneStall
}

func newScript(filters []string) *script {
	stall := new(oneStall)
	return &script{auditor: newAuditor(start, filters, 0, stall), stall: stall, now: start.Add(time.Second), sequence: 100, fixture: "F1"}
}

func (s *script) message(kind, changes string) (topic, payload string) {
	object, action, _ := strings.Cut(kind, "/")
	topic, id := "openbook/v1/acme/soccer/fixture/"+s.fixture+"/"+kind, `"id":"`+s.fixture+`",`
	if object == "publisher" {
		topic, id = "openbook/v1/acme/"+kind, ""
	}
	s.sequence, s.now = s.sequence+1, s.now.Add(10*time.Millisecond)
	return topic, fmt.Sprintf(`{"openbookVersion":"0.3.0-draft","sequence":%d,"datePublished":%q,"publisher":"acme","object":%q,"action":%q,"sport":"soccer",%s"changes":%s}`,
		s.sequence, s.now.Add(-25*time.Millisecond).Format(time.RFC3339Nano), object, action, id, changes)
}

func (s *script) deliver(topic, payload string) { s.observe([]byte(topic), []byte(payload), s.now) }
func (s *script) send(kind, changes string)     { s.deliver(s.message(kind, changes)) }

func (s *script) violations() map[Rule]int64 {
	counts := map[Rule]int64{}
	for _, v := range s.finish(s.now.Add(500 * time.Millisecond)).Violations {
		counts[v.Rule] = v.Count
	}
	return counts
}

const (
	firstHalf = `"segment":"segment:soccer:1st-half"`
	identity  = `"marketType":"market:moneyline","source":"a",` + firstHalf
	tick      = `{"markets":[{` + identity + `,"outcomes":[{"side":"home","odds":"1.91"}]}]}`
	halfLive  = `{"eventStatus":"live","segments":[{` + firstHalf + `,"status":"live"}]}`
	halfDown  = `{"segments":[{` + firstHalf + `,"status":"down","downAt":"2026-09-19T14:47:30Z"}]}`
	grade     = `{"gradeId":"G1",` + firstHalf + `,"basedOn":102}`
)

func TestEachPlantedViolationIsFoundAndNothingElse(t *testing.T) {
	endHalf := func(s *script) {
		s.send("score/update", halfDown)
		s.send("market/update", `{`+identity+`,"status":"closed"}`)
	}
	swap := func(s *script, second string) {
		topic, payload := s.message("odds/change", tick)
		s.fixture = second
		s.send("odds/change", tick)
		s.deliver(topic, payload)
	}
	for name, test := range map[string]struct {
		plant func(*script)
		rule  Rule
		count int64
	}{
		"a clean match": {func(s *script) {
			endHalf(s)
			s.send("grade/create", grade)
			s.send("score/update", `{"eventStatus":"ended"}`)
			s.send("score/update", `{"eventStatus":"ended","correction":true,`+halfDown[1:])
			s.send("grade/delete", `{"gradeId":"G1"}`)
		}, "", 0},
		"one fixture overtakes another": {func(s *script) { swap(s, "F2") }, "", 0},
		"not JSON":                      {func(s *script) { s.deliver("openbook/v1/acme/publisher/heartbeat", "ping") }, Malformed, 1},
		"odds as a number":              {func(s *script) { s.send("odds/change", strings.Replace(tick, `"1.91"`, "1.91", 1)); s.sequence-- }, Malformed, 1},
		"another fixture's topic": {func(s *script) {
			topic, payload := s.message("odds/change", tick)
			s.deliver(strings.Replace(topic, "F1", "F2", 1), payload)
		}, WrongTopic, 1},
		"a duplicate": {func(s *script) {
			topic, payload := s.message("odds/change", tick)
			s.deliver(topic, payload)
			s.send("odds/change", tick)
			s.deliver(topic, payload)
		}, Duplicate, 1},
		"a fixture out of order": {func(s *script) { swap(s, "F1") }, OutOfOrder, 1},
		"a gap":                  {func(s *script) { s.sequence += 3 }, Gap, 3},
		"silence":                {func(s *script) { s.now = s.now.Add(12 * time.Second) }, MissedHeartbeat, 1},
		"ended, then live": {func(s *script) {
			s.send("fixture/update", `{"eventStatus":"ended"}`)
			s.send("fixture/update", `{"eventStatus":"live"}`)
		}, Lifecycle, 1},
		"ended in mid-half":     {func(s *script) { s.send("score/update", `{"eventStatus":"ended"}`) }, Lifecycle, 1},
		"down, then live":       {func(s *script) { endHalf(s); s.send("score/update", halfLive) }, Lifecycle, 1},
		"down twice":            {func(s *script) { endHalf(s); s.send("score/update", strings.Replace(halfDown, ":47:", ":48:", 1)) }, Lifecycle, 1},
		"priced when down":      {func(s *script) { endHalf(s); s.send("odds/change", tick) }, Lifecycle, 1},
		"reopened when down":    {func(s *script) { endHalf(s); s.send("market/update", `{`+identity+`,"status":"open"}`) }, Lifecycle, 1},
		"priced when ended":     {func(s *script) { s.send("fixture/update", `{"eventStatus":"ended"}`); s.send("odds/change", tick) }, Lifecycle, 1},
		"left open when down":   {func(s *script) { s.send("score/update", halfDown); s.now = s.now.Add(6 * time.Second) }, Lifecycle, 1},
		"graded in mid-half":    {func(s *script) { s.send("grade/create", grade) }, Lifecycle, 1},
		"a grade updated":       {func(s *script) { endHalf(s); s.send("grade/update", grade) }, Lifecycle, 1},
		"based on the future":   {func(s *script) { endHalf(s); s.send("grade/create", strings.Replace(grade, "102", "999", 1)) }, Lifecycle, 1},
		"a zero price":          {func(s *script) { s.send("odds/change", strings.Replace(tick, "1.91", "0", 1)) }, Lifecycle, 1},
		"change outside prices": {func(s *script) { s.send("score/change", `{}`) }, Lifecycle, 1},
	} {
		s := newScript(wholeFeed)
		s.send("publisher/snapshot", `{"id":"acme","heartbeatMs":10000}`)
		s.send("score/snapshot", halfLive)
		s.send("market/snapshot", `{`+identity+`,"status":"open","outcomes":[{"side":"home","odds":"2"}]}`)
		s.send("odds/change", tick)
		test.plant(s)
		s.send("publisher/heartbeat", `{}`)
		want := map[Rule]int64{test.rule: test.count}
		delete(want, "")
		if got := s.violations(); !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, s.report.Violations, want)
		}
	}
}

func TestAFeedThatStopsMissesItsHeartbeat(t *testing.T) {
	s := newScript(wholeFeed)
	_, record := s.message("publisher/snapshot", `{"id":"acme","heartbeatMs":2000}`)
	s.recall([]byte(record))
	s.sequence += 5000
	s.send("odds/change", tick)
	s.now = s.now.Add(2 * time.Second)
	if got := s.violations(); !maps.Equal(got, map[Rule]int64{MissedHeartbeat: 1}) {
		t.Errorf("got %v", s.report.Violations)
	}
}

func TestAnOverloadedWatchDoesNotBlameTheFeedForGaps(t *testing.T) {
	for _, c := range []struct {
		busy time.Duration // of every ten milliseconds
		last string
		want results.Verdict
	}{
		{8 * time.Millisecond, "odds/change", results.Fail},
		{9500 * time.Microsecond, "odds/change", results.Invalid},
		{9500 * time.Microsecond, "score/change", results.Fail},
	} {
		s := newScript(wholeFeed)
		for range 300 {
			s.send("odds/change", tick)
			s.worked(s.now, s.now.Add(c.busy))
		}
		s.sequence++
		s.send(c.last, tick)
		if r := s.finish(s.now.Add(time.Minute)); r.Verdict != c.want {
			t.Errorf("busy %v, then %s: got %s, %v, %q", c.busy, c.last, r.Verdict, r.Violations, r.Notes)
		}
	}
}

func TestAFilterMakesNoGapsOrSilence(t *testing.T) {
	s := newScript([]string{"openbook/v1/+/+/fixture/F1/#"})
	s.heartbeat = time.Second
	for i := range 1000 {
		s.fixture, s.now = fmt.Sprint("F", i%10), s.now.Add(time.Second)
		s.send("odds/change", tick)
	}
	if got := s.violations(); len(got) > 0 || s.report.Messages != 100 {
		t.Errorf("got %v in %d messages", got, s.report.Messages)
	}
}

func TestSequencesAgreeWithASet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		s, seen := newScript(wholeFeed), map[uint64]bool{}
		lowest, highest, want := ^uint64(0), uint64(0), map[Rule]int64{}
		s.now = s.now.Add(time.Hour)
		for i := range 300 {
			s.sequence = uint64(i + random.IntN(40))
			s.send("publisher/heartbeat", `{}`)
			if seen[s.sequence] {
				want[Duplicate]++
			}
			seen[s.sequence], lowest, highest = true, min(lowest, s.sequence), max(highest, s.sequence)
		}
		want[Gap], s.now = int64(highest-lowest+1)-int64(len(seen)), s.now.Add(time.Hour)
		if got := s.violations(); !maps.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestFigures(t *testing.T) {
	s := newScript(wholeFeed)
	var payloadBytes int64
	for range 849 {
		topic, payload := s.message("odds/change", tick)
		s.deliver(topic, payload)
		payloadBytes += int64(len(payload))
	}
	r := s.finish(start.Add(10 * time.Second))
	if r.Verdict != results.Pass || r.Rate.Mean != 84.9 || r.Rate.Peak != 100 || r.PayloadBytes != payloadBytes ||
		r.Latency.Min != 25e6 || r.Latency.Max != 25e6 || r.TimestampPrecisionNs != 1e6 || r.Kinds["odds/change"] != 849 {
		t.Errorf("got %+v", r)
	}
	if r := newScript(wholeFeed).finish(start.Add(time.Second)); r.Verdict != results.Invalid {
		t.Errorf("no messages gave %s", r.Verdict)
	}
}

func TestMemoryIsBounded(t *testing.T) {
	s := newScript(wholeFeed)
	const messages = maxGaps + 1000
	for i := range messages {
		s.fixture, s.sequence = fmt.Sprint("F", i), s.sequence+1
		s.send("lineup/delete", `{}`)
	}
	for _, p := range s.publishers {
		if fixtures := len(s.recent) + len(s.earlier); len(p.gaps) > maxGaps || fixtures > 2*maxFixtures {
			t.Errorf("holds %d gaps and %d fixtures", len(p.gaps), fixtures)
		}
	}
	if got := s.violations()[Gap]; got != messages-1 {
		t.Errorf("counted %d gaps, want %d", got, messages-1)
	}
}

func FuzzObserve(f *testing.F) {
	s := newScript(wholeFeed)
	_, first := s.message("score/update", halfDown)
	_, second := s.message("odds/change", tick)
	f.Add(first, second)
	f.Fuzz(func(t *testing.T, first, second string) {
		s := newScript([]string{"#"})
		s.deliver("", first)
		s.deliver("", second)
		if r := s.finish(s.now); r.Messages != 2 {
			t.Errorf("counted %d messages", r.Messages)
		}
	})
}
