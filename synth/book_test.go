package synth_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

type failer interface {
	Helper()
	Fatal(args ...any)
	Fatalf(format string, args ...any)
}

var allSports = everySport()

// scenarioOf is a small scenario of every sport in real time, with no warm-up.
func scenarioOf(fixtures int, duration time.Duration) *scenarios.Scenario {
	s := inRealTime(duration, fixtures, 2, allSports...)
	s.Heartbeat = 5 * time.Second
	return s
}

func feedOf(t failer, s *scenarios.Scenario, publisher int, o synth.Options) *synth.Feed {
	t.Helper()
	feed, err := synth.NewFeed(s, publisher, o)
	if err != nil {
		t.Fatal(err)
	}
	return feed
}

// each visits a feed's messages, with payloads dated from 1970.
func each(feed *synth.Feed, visit func(m *synth.Message, payload []byte)) {
	var payload []byte
	for m := feed.Next(); m != nil; m = feed.Next() {
		payload = feed.Append(payload[:0], int64(m.Due))
		visit(m, payload)
	}
}

// consume applies a feed, finishing it after so many messages if that is not 0. It requires every
// digest to hold, every fixture to end with x_last, and the book to equal the answer key.
func consume(t failer, feed *synth.Feed, finishAfter uint64) *plainBook {
	t.Helper()
	book := newPlainBook()
	each(feed, func(m *synth.Message, payload []byte) {
		if err := book.apply(payload); err != nil {
			t.Fatalf("%v: %s", err, payload)
		}
		if m.Sequence == finishAfter {
			feed.Finish()
		}
	})
	for id, ended := range book.ended {
		if !ended {
			t.Fatalf("%s has no x_last", id)
		}
	}
	var key bytes.Buffer
	if err := feed.WriteBook(&key); err != nil {
		t.Fatal(err)
	}
	lines := slices.Collect(bytes.Lines(key.Bytes()))
	if len(lines) != len(book.fixtures) {
		t.Fatalf("the answer key has %d fixtures, and the book %d", len(lines), len(book.fixtures))
	}
	for _, line := range lines {
		want, err := decode[object](line)
		if err != nil {
			t.Fatal(err)
		}
		if got := book.fixtures[text(want, "fixture")].answer(feed.Publisher()); !reflect.DeepEqual(got, want) {
			t.Fatalf("the book holds\n%v\nand the answer key\n%v", got, want)
		}
	}
	return book
}

func TestWholeMatchesProveTheirBook(t *testing.T) {
	s := scenarioOf(5, 100*time.Minute)
	s.Sources, s.Conflate = 1, 10*time.Second
	book := consume(t, feedOf(t, s, 0, synth.Options{}), 0)
	if replaced := len(book.ended) - len(book.fixtures); replaced < 5 || book.digests < 50 || len(book.fixtures) != 5 {
		t.Errorf("%d fixtures live, %d replaced and %d digests checked", len(book.fixtures), replaced, book.digests)
	}
}

func TestConflationEndsInTheSameBook(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := scenarioOf(1, time.Duration(rapid.IntRange(1, 90).Draw(t, "seconds"))*time.Second)
		s.Seed, s.Sports = rapid.Uint64().Draw(t, "seed"), []string{rapid.SampledFrom(allSports).Draw(t, "sport")}
		plain := consume(t, feedOf(t, s, 0, synth.Options{}), 0)
		s.Conflate = time.Duration(rapid.Int64Range(1, 120e9).Draw(t, "window"))
		if conflated := consume(t, feedOf(t, s, 0, synth.Options{}), 0); !reflect.DeepEqual(plain.fixtures, conflated.fixtures) {
			t.Fatal("the books differ")
		}
	})
}

func TestFinishAtAnyMessageLeavesAProvedBook(t *testing.T) {
	s := scenarioOf(3, time.Hour)
	s.Sports, s.Sources, s.Conflate = []string{"horse-racing", "tennis"}, 1, time.Second
	s.Heartbeat = 300 * time.Millisecond // so that some finishes come while a message waits behind one
	for after := uint64(1); after < 1500; after += 37 {
		consume(t, feedOf(t, s, 0, synth.Options{}), after)
	}
}

func TestConflationFoldsTicksAndDelaysNothingElse(t *testing.T) {
	const window = 2 * time.Second
	// run gives the count of ticks, and the time of everything that must not be delayed.
	run := func(conflate time.Duration) (ticks, folded int, urgent []string) {
		s := scenarioOf(5, 15*time.Minute)
		s.Speed, s.Duration, s.Conflate = 4, s.Duration/4, conflate
		each(feedOf(t, s, 0, synth.Options{}), func(m *synth.Message, payload []byte) {
			ticks += m.Ticks
			head, _, _ := bytes.Cut(payload, []byte(`,"changes":`))
			envelope, err := decode[openbook.Envelope[object]](append(slices.Clip(head), '}'))
			if err != nil || envelope.Conflated != (m.Ticks > 1) || (m.Ticks > 0) != (m.Object == openbook.ObjectOdds) {
				t.Fatalf("%d ticks, error %v: %s", m.Ticks, err, payload)
			}
			if age := time.Duration(envelope.AgeNs); age > conflate/4+1 || m.Ticks == 0 && age != 0 || m.Ticks > 1 && m.Phase == synth.Live && age == 0 {
				t.Fatalf("x_age is %v: %s", age, payload)
			}
			if envelope.Conflated {
				folded++
			}
			if suspended := bytes.Count(payload, []byte(`"status":"suspended"`)); m.Ticks == 0 || suspended > 0 {
				urgent = append(urgent, fmt.Sprint(m.Due, string(m.Topic), suspended, m.Ticks))
			}
		})
		return ticks, folded, urgent
	}
	plainTicks, plainFolded, plainUrgent := run(0)
	ticks, folded, urgent := run(window)
	if ticks != plainTicks || plainFolded != 0 || folded < 100 {
		t.Errorf("%d ticks with %d messages folded, against %d with %d", ticks, folded, plainTicks, plainFolded)
	}
	if !slices.Equal(urgent, plainUrgent) {
		t.Error("conflation moved a suspension or a document")
	}
}

func TestFixturesDoNotDependOnPublishers(t *testing.T) {
	books := func(publishers int) map[string]*plainFixture {
		s := scenarioOf(7, time.Minute)
		s.Publishers, s.Incidents = publishers, []scenarios.Incident{{Kind: "goal", At: time.Second, Count: 3}}
		all := map[string]*plainFixture{}
		for p := range publishers {
			for id, f := range consume(t, feedOf(t, s, p, synth.Options{}), 0).fixtures {
				if slot, _, _ := synth.ParseFixtureID([]byte(id)); slot%publishers != p {
					t.Errorf("publisher %d of %d has %s", p, publishers, id)
				}
				all[id] = f
			}
		}
		return all
	}
	if one, three := books(1), books(3); len(one) != 7 || !reflect.DeepEqual(one, three) {
		t.Errorf("%d fixtures from one publisher differ from %d from three", len(one), len(three))
	}
}

func linesOf(t *testing.T, s *scenarios.Scenario, o synth.Options, topics bool) []byte {
	t.Helper()
	var feeds []*synth.Feed
	for p := range s.Publishers {
		feeds = append(feeds, feedOf(t, s, p, o))
	}
	var lines bytes.Buffer
	if err := synth.WriteLines(&lines, feeds, topics); err != nil {
		t.Fatal(err)
	}
	return lines.Bytes()
}

func TestCodecsWriteTheSameBytes(t *testing.T) {
	s := scenarioOf(15, time.Hour)
	s.Sources, s.Conflate = 1, 5*time.Second
	want := linesOf(t, s, synth.Options{RunID: "r1"}, false)
	for _, member := range []string{"x_run", "x_sent", "x_n", "x_age", "x_sum", "x_last", "conflated", "references", "gradeId"} {
		if !bytes.Contains(want, []byte(`"`+member+`":`)) {
			t.Errorf("the feed has no %s to compare", member)
		}
	}
	for _, codec := range []synth.Codec{synth.Sonic, synth.Stdlib} {
		rest := want
		for line := range bytes.Lines(linesOf(t, s, synth.Options{RunID: "r1", Codec: codec}, false)) {
			var same bool
			if rest, same = bytes.CutPrefix(rest, line); !same {
				t.Fatalf("%s wrote\n%sagainst\n%s", codec, line, rest[:min(len(line), len(rest))])
			}
		}
		if len(rest) > 0 {
			t.Errorf("%s stopped early", codec)
		}
	}
}

// A change to this hash changes every seeded run, so results from before it are no longer comparable.
func TestGoldenFeed(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the compiler may fuse floating-point operations on other architectures")
	}
	s := scenarioOf(6, 3*time.Hour)
	s.Sports, s.Publishers, s.Conflate = everySport(), 2, 250*time.Millisecond
	const want = "76c1c0f03804d5b47526565153e84d34c91db16e4ef0ef2fea031d97da284f4a"
	if got := fmt.Sprintf("%x", sha256.Sum256(linesOf(t, s, synth.Options{}, true))); got != want {
		t.Errorf("the feed hashes to %s, want %s", got, want)
	}
}

func TestWriteLinesMergesByTime(t *testing.T) {
	s := scenarioOf(4, 20*time.Second)
	s.Publishers, s.Rate = 3, scenarios.RateMax
	latest, sequences := "", map[string]uint64{}
	for line := range bytes.Lines(linesOf(t, s, synth.Options{}, true)) {
		topic, payload, _ := bytes.Cut(line, []byte(" "))
		m, err := decode[openbook.Envelope[object]](payload)
		if sequences[m.Publisher]++; err != nil || m.DatePublished < latest || m.Sequence != sequences[m.Publisher] {
			t.Fatalf("error %v after %s: %s", err, latest, line)
		}
		if want := (openbook.Topic{Publisher: m.Publisher, Sport: m.Sport, ID: m.ID, Object: m.Object, Action: m.Action}); string(topic) != want.String() {
			t.Fatalf("topic %s, want %s", topic, want)
		}
		latest = m.DatePublished
	}
	if len(sequences) != 3 || !strings.HasPrefix(latest, "2026-09-19T14:00:20.000000000") {
		t.Errorf("publishers %v ended at %s", sequences, latest)
	}
}

func TestSoccerBoardsAreSkewed(t *testing.T) {
	s := scenarioOf(23, time.Second)
	s.Sports, s.Sources, s.Kickoff = []string{"soccer"}, 1, scenarios.Together
	book := consume(t, feedOf(t, s, 0, synth.Options{}), 0)
	top, minor := book.fixtures[synth.FixtureID(0, 0)], book.fixtures[synth.FixtureID(22, 0)]
	if len(top.Markets) < 65 || len(top.Markets) > 80 || len(minor.Markets) != 5 {
		t.Errorf("%d markets on the top fixture and %d on a minor one", len(top.Markets), len(minor.Markets))
	}
}
