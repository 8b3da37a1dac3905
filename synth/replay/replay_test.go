package replay

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/replay/internal/recording"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func readFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func of(text string) *Recording {
	return &Recording{Name: "in", Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }}
}

func wholeRecording() *scenarios.Scenario {
	return &scenarios.Scenario{Speed: 1, Duration: Whole, Publishers: 1, Heartbeat: 1000 * time.Hour}
}

// play gives the lines of a recording's feeds, each after its topic.
func play(r *Recording, s *scenarios.Scenario) (lines []string, err error) {
	defer r.Close()
	feeds := make([]*synth.Feed, s.Publishers)
	for publisher := range feeds {
		if feeds[publisher], err = r.Feed(s, publisher, synth.Options{Start: start}, nil); err != nil {
			return nil, err
		}
	}
	var out strings.Builder
	err = synth.WriteLines(&out, feeds, true)
	return slices.Collect(strings.Lines(out.String())), err
}

type message struct {
	Publisher, Object, Action, ID string
	Sequence                      uint64
	Counter                       uint64 `json:"x_n"`
	Last                          bool   `json:"x_last"`
	DatePublished                 time.Time
	References                    []uint64
	Changes                       json.RawMessage
}

func mustPlay(t *testing.T, r *Recording, s *scenarios.Scenario) (messages []message) {
	t.Helper()
	lines, err := play(r, s)
	if err != nil {
		t.Fatal(err)
	}
	messages = make([]message, len(lines))
	for i, line := range lines {
		if err := json.Unmarshal([]byte(line[strings.Index(line, " {"):]), &messages[i]); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
	}
	return messages
}

func TestARecordingIsRenamedRenumberedAndRestamped(t *testing.T) {
	const head = `openbook/v1/tickstorm-replay-1/%s {"openbookVersion":"0.3.0-draft","publisher":"tickstorm-replay-1",`
	line := func(topic, rest string) string { return fmt.Sprintf(head, topic) + rest + "\n" }
	want := []string{
		line("publisher/snapshot", `"object":"publisher","action":"snapshot","sport":"unknown","sequence":1,"datePublished":"2030-01-01T00:00:00.000000000Z","x_n":1,"changes":{"id":"tickstorm-replay-1","name":"Acme Café","baseCurrency":"EUR","heartbeatMs":3600000000,"sequence":1,"sources":[{"id":"acme","name":"Acme","sourceType":"sportsbook"}]}}`),
		line("soccer/fixture/E1/odds/change", `"object":"odds","action":"change","sport":"soccer","id":"E1","sequence":2,"datePublished":"2030-01-01T00:00:00.500000000Z","x_n":1,"conflated":true,"changes":{"markets":[{"marketType":"market:new-thing","source":"acme","provenance":"official","outcomes":[{"side":"home","odds":"1.909090909090909090909"}]}]},"x_desk":{"a":[1]}}`),
		line("soccer/fixture/E1/score/update", `"object":"score","action":"update","sport":"soccer","id":"E1","sequence":3,"datePublished":"2030-01-01T00:00:01.750000000Z","x_n":2,"changes":{"eventStatus":"live","segments":[{"segment":"segment:soccer:1st-half","status":"down"}]}}`),
		line("soccer/fixture/E1/market/update", `"object":"market","action":"update","sport":"soccer","id":"E1","sequence":4,"datePublished":"2030-01-01T00:00:01.750000000Z","x_n":3,"references":[2],"changes":{"marketType":"market:new-thing","source":"acme","status":"void"},"msgType":"cancel","reason":"a } in text"}`),
		line("soccer/fixture/E1/grade/create", `"object":"grade","action":"create","sport":"soccer","id":"E1","sequence":5,"datePublished":"2030-01-01T00:00:02.000000000Z","x_n":4,"changes":{"gradeId":"G1","fixture":"E1","basedOn":3,"outcomes":[{"side":"home","result":"void"}]}}`),
	}
	s := wholeRecording()
	s.Speed = 2
	got, err := play(of(readFile(t, "testdata/match.jsonl")), s)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v\n%s\nwant\n%s", err, got, want)
	}
}

func eachLine(text string, edit func(line string) string) (edited string) {
	for line := range strings.Lines(text) {
		edited += edit(line)
	}
	return edited
}

func indented(line string) string {
	var pretty bytes.Buffer
	if err := json.Indent(&pretty, []byte(line), "", "  "); err != nil {
		panic(err)
	}
	return pretty.String()
}

func afterTopic(line string) string { return "openbook/v1/acme/some where " + line }

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := io.WriteString(w, text); err != nil || w.Close() != nil {
		panic(err)
	}
	return packed.String()
}

func TestEveryFormOfARecordingGivesTheSameFeed(t *testing.T) {
	plain := readFile(t, "testdata/match.jsonl")
	want, _ := play(of(plain), wholeRecording())
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	for name, text := range map[string]string{
		"pretty":            eachLine(plain, indented),
		"topics":            eachLine(plain, afterTopic),
		"topics, pretty":    eachLine(plain, func(line string) string { return afterTopic(indented(line)) }),
		"no line breaks":    strings.ReplaceAll(plain, "\n", ""),
		"BOM, CRLF, blanks": "\ufeff\r\n" + strings.ReplaceAll(plain, "\n", " \r\n\r\n"),
		"UTF-16":            utf16,
		"gzip members":      gzipped(plain[:700]) + gzipped(plain[700:]),
		"bzip2":             readFile(t, "testdata/match.jsonl.bz2"),
	} {
		trickle := &Recording{Open: func() (io.ReadCloser, error) { return io.NopCloser(iotest.OneByteReader(strings.NewReader(text))), nil }}
		for _, r := range []*Recording{of(text), trickle} {
			if got, err := play(r, wholeRecording()); err != nil || !slices.Equal(got, want) || r.Damage() != (Damage{}) {
				t.Errorf("%s: got %v, %+v\n%s", name, err, r.Damage(), got)
			}
		}
	}
}

func TestARecordingCutAnywhereIsReadUpToTheCut(t *testing.T) {
	records := slices.Delete(slices.Collect(strings.Lines(readFile(t, "testdata/match.jsonl"))), 2, 3) // less the heartbeat
	for name, form := range map[string]func(string) string{"lines": strings.Clone, "pretty": indented, "topics": afterTopic} {
		first, second := form(records[0]), form(records[3])
		for cut := range len(second) - 1 {
			open := Mark{}
			reader, err := recording.NewReader(strings.NewReader(first+second[:cut]), recording.Options{
				From: open.resolver(math.MinInt64), To: open.resolver(math.MaxInt64), Waiting: func() error { return nil },
			})
			if err != nil {
				t.Fatal(err)
			}
			_, firstErr := reader.Next()
			if _, err := reader.Next(); firstErr != nil || !errors.Is(err, io.EOF) || reader.Cut() != (cut > 0) {
				t.Fatalf("%s ending %q: got %v, then %v; cut: %v", name, second[:cut], firstErr, err, reader.Cut())
			}
		}
	}
	packed := gzipped(records[0]) + gzipped(records[1])
	r := of(packed[:len(packed)-40])
	if got, err := play(r, wholeRecording()); err != nil || len(got) != 1 || !r.Damage().Cut {
		t.Errorf("gzip: got %d messages, %v, %+v", len(got), err, r.Damage())
	}
}

func TestABadRecordStopsTheReplayWithItsPositionOrIsCounted(t *testing.T) {
	records := slices.Collect(strings.Lines(readFile(t, "testdata/match.jsonl")))
	good := records[4]
	edit := func(old, with string) string { return strings.Replace(good, old, with, 1) }
	for bad, want := range map[string]string{
		"not JSON\n":      "expected a JSON object",
		"[1, 2]\n":        "expected a JSON object",
		good[:100] + "\n": "unexpected",
		good[:strings.Index(good, `{"market`)] + "\n":                     "",
		strings.Replace(indented(good), `"void"`, "void", 1):              "unexpected",
		`{"id":"E1","name":"a bare document"}` + "\n":                     "neither an OpenBook envelope",
		`{"op":"mcm","pt":1,"mc":[]}` + "\n":                              "among OpenBook",
		edit(`"E1"`, `"E/1"`):                                             "cannot be part of a topic",
		edit(`"id":"E1",`, ""):                                            "id is missing",
		edit(`511`, `"511"`):                                              `"sequence"`,
		edit(`2026-03-01T`, `yesterday `):                                 `"datePublished"`,
		edit(`[12,503]`, `["a"]`):                                         `"references"`,
		edit(`"void"`, strings.Repeat("[", 300)+strings.Repeat("]", 300)): "nested more than 200",
		edit(`"void"`, `"`+strings.Repeat("x", 12<<20)+`"`):               "larger than 8 MiB",
	} {
		text := indented(good) + bad + good
		position := fmt.Sprintf("in:%d: ", strings.Count(indented(good), "\n")+1)
		if got, err := play(of(text), wholeRecording()); len(got) != 1 || err == nil || !strings.HasPrefix(err.Error(), position) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %d messages and %v, want 1 and %s%s", bad, len(got), err, position, want)
		}
		r := of(text + bad)
		r.SkipBad = true
		if got, err := play(r, wholeRecording()); len(got) != 2 || err != nil || r.Damage().Skipped != 2 || !strings.HasPrefix(r.Damage().First.Error(), position) {
			t.Errorf("%.60q, skipping: got %d messages, %v, %+v", bad, len(got), err, r.Damage())
		}
	}
	if _, err := play(of("\n"), wholeRecording()); err == nil {
		t.Error("an empty recording played")
	}
}

func TestARecordingTooLongToPlayIsNotCutSilently(t *testing.T) {
	const record = `{"sequence":1,"datePublished":"%d-03-01T12:00:00Z","publisher":"acme","object":"score","action":"update","sport":"soccer","id":"E1","changes":{}}`
	text, s := fmt.Sprintf(record+record, 2026, 2062), wholeRecording()
	s.Heartbeat = time.Hour
	if got, err := play(of(text), s); len(got) != 1 || err == nil || !strings.Contains(err.Error(), "dated 2062-03-01") {
		t.Errorf("got %d messages and %v", len(got), err)
	}
	s.Duration = time.Minute
	if got, err := play(of(text), s); len(got) != 1 || err != nil {
		t.Errorf("with a duration: got %d messages and %v", len(got), err)
	}
}

func TestFromAndTo(t *testing.T) {
	for _, test := range []struct{ from, to, want string }{
		{"1s", "4s", "odds score market"},
		{"2026-03-01T12:00:03Z", "1h", "score market grade"},
		{"0", "2026-03-01t13:00:01+01:00", "publisher"},
	} {
		r := of(readFile(t, "testdata/match.jsonl"))
		r.From, _ = ParseMark(test.from)
		r.To, _ = ParseMark(test.to)
		var objects []string
		messages := mustPlay(t, r, wholeRecording())
		for _, m := range messages {
			objects = append(objects, m.Object)
		}
		if got := strings.Join(objects, " "); got != test.want || !messages[0].DatePublished.Equal(start) {
			t.Errorf("from %s to %s: got %s from %v", test.from, test.to, got, messages[0].DatePublished)
		}
	}
}

func TestIdentity(t *testing.T) {
	match := readFile(t, "testdata/match.jsonl")
	two := match + strings.ReplaceAll(match, `"acme"`, `"other"`)
	if last := mustPlay(t, of(two), wholeRecording())[9]; last.ID != "E1-of-other" || !bytes.Contains(last.Changes, []byte(`"fixture":"E1-of-other","basedOn":8`)) {
		t.Errorf("a second publisher's fixture became %s: %s", last.ID, last.Changes)
	}
	r := of(two)
	r.KeepIdentity = true
	got, err := play(r, wholeRecording())
	if len(got) != 5 || !strings.HasPrefix(got[1], "openbook/v1/acme/") || err == nil || !strings.Contains(err.Error(), `in:7: bad record: it is from "other"`) {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestCopiesAreShiftedAndCiteTheirOwnMessages(t *testing.T) {
	r, s := of(readFile(t, "testdata/match.jsonl")), wholeRecording()
	r.Copies, s.Publishers = 4, 3
	byFixture := map[string][]message{}
	for _, m := range mustPlay(t, r, s) {
		byFixture[m.ID] = append(byFixture[m.ID], m)
	}
	if len(byFixture) != 5 || len(byFixture[""]) != 3 {
		t.Fatalf("got %v", byFixture)
	}
	for nth, id := range []string{"E1", "E1-copy2", "E1-copy3", "E1-copy4"} {
		odds, score, market, grade := byFixture[id][0], byFixture[id][1], byFixture[id][2], byFixture[id][3]
		wantGrade := fmt.Sprintf(`{"gradeId":"G1%s","fixture":%q,"basedOn":%d,`, id[2:], id, score.Sequence)
		if odds.DatePublished.Sub(start) != time.Duration(1+nth)*time.Second || grade.Counter != 4 ||
			grade.Publisher != fmt.Sprint("tickstorm-replay-", nth%3+1) ||
			!slices.Equal(market.References, []uint64{odds.Sequence}) || !strings.HasPrefix(string(grade.Changes), wantGrade) {
			t.Errorf("%s: got %+v", id, byFixture[id])
		}
	}
}

func FuzzReplay(f *testing.F) {
	match := readFile(f, "testdata/match.jsonl")
	f.Add(match)
	f.Add(eachLine(match, func(line string) string { return afterTopic(indented(line)) }))
	f.Add(exchangeStream)
	f.Fuzz(func(t *testing.T, text string) {
		r, s := of(text), wholeRecording()
		r.SkipBad, r.Copies, s.Publishers = true, 2, 1
		lines, _ := play(r, s)
		for _, line := range lines {
			if !json.Valid([]byte(line[strings.Index(line, ` {"openbookVersion":"0.3.0-draft","publisher"`):])) {
				t.Fatalf("not JSON: %s", line)
			}
		}
	})
}
