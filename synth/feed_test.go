package synth_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// dues gives the due times of a feed's Live messages and heartbeats, and checks their order.
func dues(t *testing.T, s *scenarios.Scenario, publisher int) (live, heartbeats []time.Duration) {
	t.Helper()
	var last synth.Message
	each(feedOf(t, s, publisher, synth.Options{}), func(m *synth.Message, payload []byte) {
		if m.Phase < last.Phase || m.Due < last.Due || m.Sequence != last.Sequence+1 || m.Phase == synth.Live && m.Due >= s.End() {
			t.Fatalf("%+v follows %+v", *m, last)
		}
		if s.Pace() == scenarios.ByRate && bytes.Contains(payload, []byte("x_age")) {
			t.Fatalf("an age at a fixed rate: %s", payload)
		}
		if last = *m; m.Action == openbook.Heartbeat {
			heartbeats = append(heartbeats, m.Due)
		} else if m.Phase == synth.Live {
			live = append(live, m.Due)
		}
	})
	if last.Phase != synth.Closing || !last.Last {
		t.Fatalf("the feed ends with %+v", last)
	}
	return live, heartbeats
}

func TestRateInterleavesPublishersEvenly(t *testing.T) {
	s := scenarioOf(6, 2*time.Second)
	s.Rate, s.Publishers, s.Warmup, s.Conflate = 1000, 3, time.Second, time.Second
	for p := range s.Publishers {
		live, _ := dues(t, s, p)
		if len(live) != 1000 {
			t.Errorf("publisher %d has %d messages", p, len(live))
		}
		for k, due := range live {
			if want := time.Duration(3*k+p) * time.Millisecond; due != want {
				t.Fatalf("message %d of publisher %d is due at %v, want %v", k, p, due, want)
			}
		}
	}
}

func TestPauseEarnsNoCreditAndKeepsHeartbeats(t *testing.T) {
	s := scenarioOf(2, 40*time.Second)
	for _, rate := range []float64{50, 0, 50, 0} {
		s.Stages = append(s.Stages, scenarios.Stage{Duration: 10 * time.Second, Rate: &rate})
	}
	live, heartbeats := dues(t, s, 0)
	var counts [4]int
	for _, due := range live {
		counts[due/(10*time.Second)]++
	}
	if counts != [4]int{500, 0, 500, 0} {
		t.Errorf("the stages have %v messages", counts)
	}
	const sec = time.Second
	if want := []time.Duration{4 * sec, 8 * sec, 12 * sec, 16 * sec, 20 * sec, 24 * sec, 28 * sec, 32 * sec, 36 * sec}; !slices.Equal(heartbeats, want) {
		t.Errorf("heartbeats at %v", heartbeats)
	}
}

func TestSpeedOnlyScalesTime(t *testing.T) {
	s := scenarioOf(5, time.Minute)
	slow, _ := dues(t, s, 0)
	s.Speed, s.Duration = 20, 3*time.Second
	fast, _ := dues(t, s, 0)
	if len(slow) < 100 || !slices.EqualFunc(slow, fast, func(a, b time.Duration) bool { return (a/20 - b).Abs() <= 1 }) {
		t.Errorf("%d messages at speed 1 are not the %d at speed 20", len(slow), len(fast))
	}
}

func TestUnpacedRunsUntilFinish(t *testing.T) {
	s := scenarioOf(1, time.Millisecond)
	s.Rate = scenarios.RateMax
	feed := feedOf(t, s, 0, synth.Options{})
	for range 50000 {
		if m := feed.Next(); m == nil || m.Phase == synth.Closing || m.Due != 0 || m.Action == openbook.Heartbeat {
			t.Fatalf("%+v", m)
		}
	}
	feed.Finish()
	lasts := 0
	for m := feed.Next(); m != nil; m = feed.Next() {
		if m.Phase != synth.Closing {
			t.Fatalf("after Finish: %+v", m)
		}
		if m.Last {
			lasts++
		}
	}
	if lasts != 1 || feed.Next() != nil {
		t.Errorf("%d last messages, or the feed went on", lasts)
	}
}

func TestIncidentsHappenInFullAndOnTime(t *testing.T) {
	for kind, want := range map[string]int{"goal": 40, "red-card": 12, "wicket": 10, "suspension": 40} {
		s := scenarioOf(100, 5*time.Second)
		s.Publishers, s.Warmup, s.Sources, s.Speed = 3, time.Second, 1, 0.01 // too slow for incidents of its own
		s.Incidents = []scenarios.Incident{{Kind: kind, At: 2 * time.Second, Within: 2 * time.Second, Count: want}}
		count, slots := 0, map[int]bool{}
		for p := range s.Publishers {
			each(feedOf(t, s, p, synth.Options{}), func(m *synth.Message, _ []byte) {
				if m.Incident == kind && m.Due >= 3*time.Second && m.Due <= 5*time.Second {
					count++
					slots[m.Slot] = true
				}
			})
		}
		if count != want || len(slots) < 10 {
			t.Errorf("%s: %d in the window, on %d fixtures", kind, count, len(slots))
		}
	}
}

func TestIncidentsThatNoMatchCanTakeAreDropped(t *testing.T) {
	s := scenarioOf(3, 61*time.Second)
	s.Sports, s.Kickoff = []string{"soccer"}, scenarios.Together
	s.Incidents = []scenarios.Incident{
		{Kind: "goal", Within: 59 * time.Second, Count: 1000},
		{Kind: "goal", At: time.Minute, Count: 5},
	}
	var goals []time.Duration
	each(feedOf(t, s, 0, synth.Options{}), func(m *synth.Message, _ []byte) {
		if m.Incident == "goal" {
			goals = append(goals, m.Due)
		}
	})
	if !slices.Equal(goals, slices.Repeat([]time.Duration{time.Minute}, 5)) {
		t.Errorf("goals at %v, want five at kick-off", goals)
	}
}

func TestSentOffsetAndKey(t *testing.T) {
	for _, codec := range []synth.Codec{synth.Fragments, synth.Sonic, synth.Stdlib} {
		feed := feedOf(t, scenarioOf(2, 6*time.Second), 0, synth.Options{RunID: "r1", PublisherID: "acme-{n}", Codec: codec})
		check := func(m *synth.Message, payload []byte) openbook.Envelope[object] {
			openbook.PutSent(payload[m.SentOffset:], 0xabc)
			got, err := decode[openbook.Envelope[object]](payload)
			wantKey, wantSlot := "acme-1", -1
			if m.Object.Scope() == openbook.FixtureScope {
				wantKey = got.ID
				wantSlot, _, _ = synth.ParseFixtureID(m.Key)
			}
			if err != nil || got.Sent != "000000000abc" || got.Run != "r1" || string(m.Key) != wantKey || m.Slot != wantSlot ||
				got.DatePublished != "2001-09-09T01:46:40.000000123Z" {
				t.Fatalf("codec %q, error %v, %+v: %s", codec, err, *m, payload)
			}
			return got
		}
		const unixNs, before = 1e18 + 123, "earlier bytes"
		for m := feed.Next(); m != nil; m = feed.Next() {
			probe, payload := feed.Probe(unixNs)
			if got := check(&probe, payload); got.Sequence != m.Sequence-1 || got.Counter != 0 || got.Action != openbook.Heartbeat {
				t.Fatalf("the probe is %s", payload)
			}
			check(m, feed.Append([]byte(before), unixNs)[len(before):])
		}
	}
}

func TestNewFeedRefuses(t *testing.T) {
	for want, spoil := range map[string]func(*scenarios.Scenario, *synth.Options){
		`unknown sport "curling"`: func(s *scenarios.Scenario, _ *synth.Options) { s.Sports = []string{"curling"} },
		`unknown codec "xml"`:     func(_ *scenarios.Scenario, o *synth.Options) { o.Codec = "xml" },
		`publisher id "a/b"`:      func(_ *scenarios.Scenario, o *synth.Options) { o.PublisherID = "a/b" },
		`needs "{n}"`:             func(s *scenarios.Scenario, o *synth.Options) { s.Publishers, o.PublisherID = 2, "acme" },
		"sources must be":         func(s *scenarios.Scenario, _ *synth.Options) { s.Sources = 257 },
		`incident "wicket" cannot`: func(s *scenarios.Scenario, _ *synth.Options) {
			s.Incidents = []scenarios.Incident{{Kind: "wicket", Count: 1}}
		},
	} {
		s, o := scenarioOf(2, time.Second), synth.Options{}
		spoil(s, &o)
		if _, err := synth.NewFeed(s, 0, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzParseFixtureID(f *testing.F) {
	for _, id := range []string{"fx-0-0", "fx-12-345", "fx-01-0", "fx-1", "fx--1-0", "1-2", "fx-1-2-stall-3", "fx-99999999999999999999-0", ""} {
		f.Add(id, uint16(7), uint32(1<<30))
	}
	f.Fuzz(func(t *testing.T, id string, slot uint16, generation uint32) {
		if s, g, ok := synth.ParseFixtureID([]byte(id)); ok && synth.FixtureID(s, g) != id {
			t.Errorf("%q parses as slot %d, generation %d", id, s, g)
		}
		made := synth.FixtureID(int(slot), int(generation))
		if s, g, ok := synth.ParseFixtureID([]byte(made)); !ok || s != int(slot) || g != int(generation) {
			t.Errorf("%q parses as slot %d, generation %d, %v", made, s, g, ok)
		}
	})
}
