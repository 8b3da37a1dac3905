package pull

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

const feeds = "/feeds/" + publisher

type framed struct {
	Seq      uint64
	Topic    string
	Envelope json.RawMessage
}

// getJSON reads a whole response as one JSON value.
func getJSON(t *testing.T, address string, into any) (status int, contentType string) {
	t.Helper()
	response, err := http.Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || json.Unmarshal(body, into) != nil {
		t.Fatalf("%s: %v, %.200s", address, err, body)
	}
	return response.StatusCode, response.Header.Get("Content-Type")
}

func TestProblems(t *testing.T) {
	s := serve(t, 1<<12, time.Hour, defaultLimits)
	s.log.Append(feed())
	for path, want := range map[string]int{
		feeds + "/changes":                                                 400,
		feeds + "/changes?since=":                                          400,
		feeds + "/changes?since=-1":                                        400,
		feeds + "/changes?since=2026-05-02T14:00:00Z":                      400,
		feeds + "/changes?since=99999999999999999999":                      400,
		feeds + "/changes?since=99999999":                                  400,
		feeds + "/changes?since=1&since=2":                                 400,
		feeds + "/changes?since=%zz":                                       400,
		feeds + "/stream?since=99999999":                                   400,
		feeds + "/snapshot?since=1":                                        400,
		feeds + "/snapshot?filters=a":                                      400,
		feeds + "/snapshot?filter=openbook/v1/+/%23":                       400,
		feeds + "/snapshot?" + strings.Repeat("filter=%23&", maxFilters+1): 400,
		"/feeds/nobody/snapshot":                                           404,
		feeds + "/changes?since=1":                                         410,
		feeds + "/stream?since=1":                                          410,
	} {
		var got problem
		status, contentType := getJSON(t, s.url+path, &got)
		if status != want || got.Status != want || got.Detail == "" || contentType != "application/problem+json" || (got.Snapshot == s.url+feeds+"/snapshot") != (want == 410) {
			t.Errorf("%.80s: got %d %s %+v, want %d", path, status, contentType, got, want)
		}
	}
	if _, err := s.client.Since(t.Context(), "nobody", 0, nil, nil); err == nil || !strings.Contains(err.Error(), `HTTP 404: there is no publisher "nobody"`) {
		t.Errorf("the client says %v", err)
	}
}

func TestPagesLinkUp(t *testing.T) {
	const count = 50
	s := serve(t, plenty, time.Hour, defaultLimits)
	for sequence := range uint64(count + 1) {
		s.log.Append(padded(sequence, pageBytes/20)) // the first is passed over, as a probe is
	}
	var last uint64
	pages := 0
	for next := s.url + feeds + "/changes?since=0&filter=openbook/%23"; next != ""; pages++ {
		var page struct {
			batchHead
			Records []framed
		}
		getJSON(t, next, &page)
		for _, r := range page.Records {
			if last++; r.Seq != last {
				t.Fatalf("got sequence %d, want %d", r.Seq, last)
			}
		}
		if next = page.Next; page.Through != last || page.Newest != count || next != "" && !strings.Contains(next, "filter=") {
			t.Fatalf("after sequence %d: %+v", last, page.batchHead)
		}
	}
	if last != count || pages != 3 {
		t.Errorf("%d messages in %d pages", last, pages)
	}
}

// listen opens an event stream. Each call of next gives an event's id and record, or false at the end.
func listen(t *testing.T, address, lastEventID string) (next func() (string, framed, bool)) {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	request.Header.Set("Last-Event-ID", lastEventID)
	response, err := http.DefaultClient.Do(request)
	if err != nil || response.Header.Get("Content-Type") != "text/event-stream" {
		t.Fatalf("%v, %v", response, err)
	}
	t.Cleanup(func() { response.Body.Close() })
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, maxLineBytes)
	return func() (id string, r framed, ok bool) {
		fields := map[string]string{}
		for lines.Scan() && lines.Text() != "" {
			name, value, _ := strings.Cut(lines.Text(), ": ")
			fields[name] = value
		}
		if len(fields) > 0 && (fields["event"] != "openbook" || json.Unmarshal([]byte(fields["data"]), &r) != nil) {
			t.Fatalf("got the event %.200q", fields)
		}
		return fields["id"], r, len(fields) > 0
	}
}

func TestStream(t *testing.T) {
	messages := feed()
	join, resume := len(messages)/2, len(messages)/3
	for name, test := range map[string]struct {
		query, lastEventID string
		held               int
	}{
		"from a snapshot": {},
		"since":           {fmt.Sprint("?since=", resume), "", resume},
		"reconnecting":    {"?since=1", fmt.Sprint(resume), resume},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, plenty, time.Hour, defaultLimits)
			s.log.Append(messages[:join])
			b, next := bookOf(t, messages[:test.held]), listen(t, s.url+feeds+"/stream"+test.query, test.lastEventID)
			id, r, ok := next()
			for previous := uint64(test.held); ok && r.Topic != "openbook/v1/tickstorm-1/publisher/snapshotComplete" || ok && id != fmt.Sprint(join); id, r, ok = next() {
				if r.Seq <= previous || (id == "") != (test.held == 0) {
					t.Fatalf("sequence %d with id %q follows %d", r.Seq, id, previous)
				}
				applyTo(t, b)(r.Envelope)
				previous = r.Seq
			}
			sameBook(t, b, bookOf(t, messages[:join]))

			s.log.Append(messages[join : join+1])
			for i, want := range messages[join:] {
				if id, r, _ := next(); id != fmt.Sprint(want.Sequence) || r.Topic != string(want.Topic) || !bytes.Equal(r.Envelope, want.Payload) {
					t.Fatalf("live message %d is %s", want.Sequence, r.Envelope)
				}
				if i == 0 {
					s.log.Append(messages[join+1:])
					s.log.Close()
				}
			}
			if _, r, ok := next(); ok {
				t.Errorf("after the end: %s", r.Envelope)
			}
		})
	}
}

func TestQuietStreamBeats(t *testing.T) {
	s := serve(t, plenty, 10*time.Millisecond, defaultLimits)
	s.log.Append(padded(1, 0))
	next := listen(t, s.url+feeds+"/stream?since=0&filter=openbook/v1/%2B/tennis/%23", "")
	for _, action := range []string{"snapshotComplete", "heartbeat", "heartbeat"} {
		if id, r, _ := next(); id != "1" || r.Topic != "openbook/v1/tickstorm-1/publisher/"+action || book.New().Apply(r.Envelope) != nil {
			t.Fatalf("want a %s, got %s %s", action, r.Topic, r.Envelope)
		}
	}
}

// stall asks for a path, reads until the response has begun, and then reads no more.
func stall(t *testing.T, s site, path string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: test\r\n\r\n", path)
	status := make([]byte, len("HTTP/1.1 200"))
	if _, err := io.ReadFull(conn, status); err != nil || string(status) != "HTTP/1.1 200" {
		t.Fatalf("%s: %s, %v", path, status, err)
	}
	return conn
}

// unbufferable is more than the sockets of a stalled client take.
const unbufferable = 16 << 20

func TestStalledClientsHoldUpNothing(t *testing.T) {
	const retained = 1 << 20
	s := serve(t, retained, time.Hour, limits{snapshots: 1, pages: 1, streams: 1, queueWait: time.Millisecond, write: time.Hour, body: time.Hour})
	s.log.Append(padded(1, unbufferable))
	paths := []string{"/snapshot", "/changes?since=0", "/stream?since=0"}
	var stalled []net.Conn
	for _, path := range paths {
		stalled = append(stalled, stall(t, s, feeds+path))
	}
	for sequence := range uint64(200) {
		s.log.Append(padded(sequence+2, retained/16))
	}
	if s.log.catchUp(); s.log.heldBytes() > 2*retained {
		t.Errorf("holding %d bytes", s.log.heldBytes())
	}
	for _, path := range paths {
		if status, _ := getJSON(t, s.url+feeds+path, &problem{}); status != http.StatusServiceUnavailable {
			t.Errorf("%s: got %d while its one place is taken", path, status)
		}
	}
	// The stream's client wakes behind retention, and is cut off instead of being given a gap.
	var events bytes.Buffer
	for lines := bufio.NewReader(stalled[2]); !bytes.HasSuffix(events.Bytes(), []byte("\r\n0\r\n")); {
		line, err := lines.ReadBytes('\n')
		if events.Write(line); err != nil {
			t.Fatal(err)
		}
	}
	if count := bytes.Count(events.Bytes(), []byte(`"action":"update"`)); count != 1 {
		t.Errorf("the stream sent %d updates, want only the one before the gap", count)
	}
	time.AfterFunc(50*time.Millisecond, func() { stalled[0].Close() })
	if _, through := s.snapshot(t); through != 201 { // the client tries again
		t.Errorf("the snapshot is through %d", through)
	}
}

func TestStalledClientsLoseTheirPlaces(t *testing.T) {
	for name, limits := range map[string]limits{
		"one write": {write: 2 * time.Second, body: time.Hour},
		"the body":  {write: time.Hour, body: 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			limits.pages, limits.queueWait = 1, time.Minute
			s := serve(t, plenty, time.Hour, limits)
			s.log.Append(append(padded(1, writeBufferBytes), padded(2, unbufferable)...)) // the first starts the response at once
			stall(t, s, feeds+"/changes?since=0")
			if status, _ := getJSON(t, s.url+feeds+"/changes?since=2", &batchHead{}); status != http.StatusOK {
				t.Errorf("got %d", status)
			}
		})
	}
}

func TestOfficialSchemas(t *testing.T) {
	shared := os.Getenv("TICKSTORM_SHARED")
	if shared == "" {
		t.Skip("TICKSTORM_SHARED is not set, so the official schemas are not at hand")
	}
	const base = "https://openbook-data-standards.github.io/openbook/schema/"
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	files, _ := filepath.Glob(filepath.Join(shared, "openbook", "schema", "*.json"))
	for _, file := range files {
		var schema any
		if text, err := os.ReadFile(file); err != nil || json.Unmarshal(text, &schema) != nil || compiler.AddResource(base+filepath.Base(file), schema) != nil {
			t.Fatalf("%s cannot be loaded", file)
		}
	}
	validate := func(schema string, value any) {
		t.Helper()
		if err := compiler.MustCompile(base + schema + ".schema.json").Validate(value); err != nil {
			t.Fatalf("%v in %v", err, value)
		}
	}
	s := serve(t, plenty, time.Millisecond, defaultLimits)
	s.log.Append(feed())
	var discovery map[string]any
	getJSON(t, s.url+"/discovery.json", &discovery)
	validate("discovery", discovery)

	next := listen(t, discovery["feeds"].([]any)[2].(map[string]any)["url"].(string), "")
	for action := openbook.Snapshot; action != openbook.Heartbeat; {
		_, r, _ := next()
		var envelope map[string]any
		if err := json.Unmarshal(r.Envelope, &envelope); err != nil {
			t.Fatal(err)
		}
		validate("change", envelope)
		if action = openbook.Action(envelope["action"].(string)); action == openbook.Snapshot {
			// A whole document has these too, which in a message are the envelope's.
			document := envelope["changes"].(map[string]any)
			document["openbookVersion"], document["sequence"], document["dateModified"] = openbook.Version, 1, envelope["datePublished"]
			validate(envelope["object"].(string), document)
		}
	}
}
