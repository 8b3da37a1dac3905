package pull

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/bench/internal/catchup"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	publisher = "tickstorm-1"
	runID     = "0123abcd"
	plenty    = 1 << 30
)

// feed is matches of every sport, some of which end, get graded and are replaced.
var feed = sync.OnceValue(func() (messages []transport.Message) {
	scenario, err := scenarios.Parse("test", []byte(
		"sports: [soccer, tennis, basketball, cricket, horse-racing]\nfixtures: 5\nconflate: 60s\nspeed: 2400\nduration: 1s\nheartbeat: 100ms"))
	if err != nil {
		panic(err)
	}
	source, err := synth.NewFeed(scenario, 0, synth.Options{RunID: runID})
	if err != nil {
		panic(err)
	}
	for m := source.Next(); m != nil; m = source.Next() {
		messages = append(messages, transport.Message{Topic: m.Topic, Sequence: m.Sequence, Payload: source.Append(nil, int64(m.Due))})
	}
	return messages
})

type tester interface {
	Fatalf(string, ...any)
	Cleanup(func())
	Context() context.Context
}

type site struct {
	log    *Log
	url    string
	client *Client
}

func serve(t tester, retainBytes int, heartbeat time.Duration, limits limits) site {
	log := NewLog(publisher, retainBytes, heartbeat)
	server := httptest.NewServer(newHandler([]*Log{log}, limits))
	client := NewClient(TCP{}, server.URL)
	t.Cleanup(func() {
		log.Close()
		client.Close()
		http.DefaultClient.CloseIdleConnections()
		server.CloseClientConnections()
		server.Close()
	})
	return site{log, server.URL, client}
}

func applyTo(t tester, b *book.Book) func([]byte) {
	return func(payload []byte) {
		if err := b.Apply(payload); err != nil {
			t.Fatalf("%v in %s", err, payload)
		}
	}
}

func bookOf(t tester, messages []transport.Message) *book.Book {
	b := book.New()
	for _, m := range messages {
		applyTo(t, b)(m.Payload)
	}
	return b
}

func sameBook(t tester, got, want *book.Book) {
	describe := func(b *book.Book) (lines []string) {
		for _, s := range b.Streams() {
			line, err := json.Marshal([]any{s, s.Digest(), s.Markets(), s.Documents()})
			if err != nil {
				t.Fatalf("%v", err)
			}
			lines = append(lines, string(line))
		}
		return lines
	}
	if got, want := describe(got), describe(want); !slices.Equal(got, want) {
		t.Fatalf("the books differ:\n%.300q\n%.300q", got, want)
	}
}

func (s site) snapshot(t tester, filters ...string) (*book.Book, uint64) {
	b := book.New()
	through, err := s.client.Snapshot(t.Context(), publisher, filters, applyTo(t, b))
	if err != nil {
		t.Fatalf("%v", err)
	}
	return b, through
}

func TestSnapshotPlusChangesEqualsAFreshSnapshot(t *testing.T) {
	messages := feed()
	resumed, restarted := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		join := rapid.IntRange(0, len(messages)).Draw(t, "join")
		leave := join + rapid.IntRange(0, min(len(messages)-join, 500)).Draw(t, "connected for")
		back := leave + rapid.IntRange(0, len(messages)-leave).Draw(t, "outage")
		s := serve(t, 1<<rapid.IntRange(0, 24).Draw(t, "retention bits"), time.Hour, defaultLimits)

		s.log.Append(messages[:join])
		b, cursor := s.snapshot(t)
		for _, m := range messages[cursor:leave] {
			applyTo(t, b)(m.Payload)
		}
		s.log.Append(messages[join:back])
		cursor, err := s.client.Since(t.Context(), publisher, uint64(leave), nil, applyTo(t, b))
		fresh, through := s.snapshot(t)
		switch {
		case errors.Is(err, catchup.ErrGone):
			restarted++
		case err != nil || cursor != through:
			t.Fatalf("caught up to %d of %d: %v", cursor, through, err)
		default:
			resumed++
			sameBook(t, b, fresh)
		}
		if sameBook(t, fresh, bookOf(t, messages[:back])); through != uint64(back) {
			t.Fatalf("the snapshot is through %d, want %d", through, back)
		}
	})
	if resumed == 0 || restarted == 0 {
		t.Errorf("%d resumed and %d had to start again; want both", resumed, restarted)
	}
}

func TestSnapshotsWhilePublishing(t *testing.T) {
	messages, s := feed(), serve(t, 1<<16, time.Hour, defaultLimits)
	asked := make(chan struct{})
	go func() {
		for batch := range slices.Chunk(messages, len(messages)/5+1) {
			<-asked
			for m := range slices.Chunk(batch, 1) {
				s.log.Append(m)
			}
		}
	}()
	for range 5 {
		asked <- struct{}{}
		b, through := s.snapshot(t)
		sameBook(t, b, bookOf(t, messages[:through]))
	}
}

func TestSnapshotLetsALedgerResume(t *testing.T) {
	messages, s := feed(), serve(t, plenty, time.Hour, defaultLimits)
	s.log.Append(messages)
	decoder := book.NewDecoder(synth.Fragments)
	decode := func(payload []byte) *book.Header {
		header, err := decoder.Decode(payload)
		if err != nil {
			t.Fatal(err)
		}
		return header
	}
	latest := map[uint64]book.Header{}
	for _, m := range messages {
		header := decode(m.Payload)
		latest[header.Stream] = *header
	}
	var sequence uint64
	proved, grades := map[uint64]bool{}, 0
	through, err := s.client.Snapshot(t.Context(), publisher, nil, func(payload []byte) {
		got := decode(payload)
		want := latest[got.Stream]
		if string(got.Run) != runID || got.Counter != want.Counter || got.Sequence <= sequence || proved[got.Stream] {
			t.Fatalf("after sequence %d, with the counter at %d: %s", sequence, want.Counter, payload)
		}
		if sequence = got.Sequence; got.HasDigest {
			if proved[got.Stream] = true; got.Digest != want.Digest || !got.Last {
				t.Errorf("want the last digest %016x in %s", want.Digest, payload)
			}
		}
		if got.Object == openbook.ObjectGrade {
			grades++
		}
	})
	if err != nil || sequence != through || len(proved) < 5 || grades == 0 {
		t.Errorf("ended at %d of %d with %d digests and %d grades: %v", sequence, through, len(proved), grades, err)
	}
}

func TestFilters(t *testing.T) {
	messages, s := feed(), serve(t, plenty, time.Hour, defaultLimits)
	s.log.Append(messages)
	filters := []string{"openbook/v1/+/tennis/fixture/#", openbook.PublisherFilter}
	var want []transport.Message
	for _, m := range messages {
		if topic := string(m.Topic); strings.Contains(topic, "/tennis/fixture/") || strings.Contains(topic, "/publisher/") {
			want = append(want, m)
		}
	}
	got := 0
	through, err := s.client.Since(t.Context(), publisher, 0, filters, func(payload []byte) {
		if got++; got > len(want) || string(payload) != string(want[got-1].Payload) {
			t.Fatalf("message %d is %s", got, payload)
		}
	})
	if err != nil || got != len(want) || through != uint64(len(messages)) {
		t.Errorf("got %d of %d, through %d: %v", got, len(want), through, err)
	}
	b, _ := s.snapshot(t, filters...)
	sameBook(t, b, bookOf(t, want))

	got = 0
	if _, err := s.client.Snapshot(t.Context(), publisher, []string{"openbook/v1/+/+/fixture/+/score/+"}, func(payload []byte) {
		if got++; !strings.Contains(string(payload), `"object":"score"`) || strings.Contains(string(payload), "x_sum") {
			t.Errorf("want scores without digests, got %s", payload)
		}
	}); err != nil || got < 4 {
		t.Errorf("got %d scores: %v", got, err)
	}
}

func TestSnapshotLooksAtEntitiesOnlyForFiltersThatAdmitThem(t *testing.T) {
	s := serve(t, plenty, time.Hour, defaultLimits)
	s.log.Append(feed())
	for filter, want := range map[string]bool{
		openbook.WholeFeedFilter: true, "openbook/v1/+/tennis/#": true, "openbook/v1/+/+/league/+/+": true, "openbook/v1/+/+/+/+/+/#": true,
		openbook.PublisherFilter: false, openbook.FixtureFilter(publisher, "fx-0-0"): false, "openbook/v1/+/+/+/+/+/+": false,
	} {
		streams := s.log.snapshot(filters{filter}).streams
		if got := slices.ContainsFunc(streams, func(stream *book.Stream) bool { return stream.Scope == openbook.EntityScope }); got != want {
			t.Errorf("%s: %v, want %v", filter, got, want)
		}
	}
}

// padded makes an update of one fixture with a payload of about a size.
func padded(sequence uint64, sizeBytes int) []transport.Message {
	return []transport.Message{{Sequence: sequence, Topic: []byte("openbook/v1/tickstorm-1/soccer/fixture/F1/fixture/update"), Payload: fmt.Appendf(nil,
		`{"openbookVersion":"0.3.0-draft","publisher":"tickstorm-1","object":"fixture","action":"update","sport":"soccer","id":"F1",`+"\r\n"+
			`"sequence":%d,"datePublished":"2026-05-02T14:00:00Z","changes":{"x_%[1]d":1,"name":"%s"}}`, sequence, strings.Repeat("x", sizeBytes))}}
}

func (l *Log) heldBytes() (total int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.chunks {
		total += cap(c.data)
	}
	return total
}

func TestBookStaysRightAndBoundedWhenItFallsBehind(t *testing.T) {
	const size, count = 1 << 20, maxBacklogBytes>>20 + 10
	s := serve(t, 2*size, time.Hour, defaultLimits)
	s.log.Close() // stops the goroutine that keeps the book
	for sequence := range uint64(count) {
		s.log.Append(padded(sequence+1, size))
	}
	if held := s.log.heldBytes(); held < maxBacklogBytes || held > maxBacklogBytes+4*size {
		t.Errorf("holding %d bytes", held)
	}
	if _, err := s.client.Since(t.Context(), publisher, count-3, nil, nil); !errors.Is(err, catchup.ErrGone) {
		t.Errorf("beyond retention: %v", err)
	}
	pages := 0
	if through, err := s.client.Since(t.Context(), publisher, count-2, nil, func([]byte) { pages++ }); err != nil || through != count || pages != 2 {
		t.Errorf("within retention: %d messages through %d: %v", pages, through, err)
	}
	b, _ := s.snapshot(t)
	if updates := strings.Count(string(b.Fixture(publisher, "F1").Documents()[0].JSON), `"x_`); updates != count || s.log.heldBytes() > 3*size {
		t.Errorf("the snapshot has %d of %d updates, and %d bytes are still held", updates, count, s.log.heldBytes())
	}
}

func TestDeepDocumentSurvivesASnapshot(t *testing.T) {
	s, deep := serve(t, plenty, time.Hour, defaultLimits), padded(1, 0)
	deep[0].Payload = bytes.Replace(deep[0].Payload, []byte(`""`), []byte(strings.Repeat("[", 9000)+strings.Repeat("]", 9000)), 1)
	s.log.Append(deep)
	b, _ := s.snapshot(t)
	sameBook(t, b, bookOf(t, deep))
}

func TestClientRefusesABrokenBatch(t *testing.T) {
	const head = `{"through":2,"newest":2,"records":[` + "\n"
	for _, body := range []string{"", "<html>", head, head + `{"seq":1,"envelope":{}},` + "\n", head + `{"seq":1,"envelope":{` + "\n]}\n"} {
		if _, err := readBatch(strings.NewReader(body), func([]byte) {}); err == nil {
			t.Errorf("%q passes as a batch", body)
		}
	}
}
