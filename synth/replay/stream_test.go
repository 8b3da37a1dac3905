package replay

import (
	"bufio"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/synth"
)

// synthetic is a recording of ticks about 600 fixtures, made as it is read.
func synthetic(records, paddingBytes int, gap func(record int) time.Duration) *Recording {
	padding := strings.Repeat("x", paddingBytes)
	return &Recording{Open: func() (io.ReadCloser, error) {
		reader, writer := io.Pipe()
		go func() {
			out, at := bufio.NewWriterSize(writer, 64<<10), start
			for i := range records {
				at = at.Add(gap(i))
				fmt.Fprintf(out, `{"openbookVersion":"0.3.0-draft","publisher":"acme","object":"odds","action":"change","sport":"soccer","id":"E%d","sequence":%d,"datePublished":%q,"changes":{"x_record":%d,"x_padding":"%s"}}`+"\n",
					i%600, i, at.Format(time.RFC3339Nano), i, padding)
			}
			writer.CloseWithError(out.Flush())
		}()
		return reader, nil
	}}
}

// The recording starts slowly, so its copies are spread over a minute, and then brings far more in
// that minute than may be held.
func TestMemoryIsFlatWhenCopiesTrailThroughAStorm(t *testing.T) {
	const records, copies = 15_000, 3
	r := synthetic(records, 10_000, func(record int) time.Duration {
		if record < 100 {
			return time.Second
		}
		return time.Microsecond
	})
	r.Copies = copies
	defer r.Close()
	feed, err := r.Feed(wholeRecording(), 0, synth.Options{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	var (
		payload []byte
		due     time.Duration
		memory  runtime.MemStats
		seen    = map[string]int{}
		total   int
	)
	for m := feed.Next(); m != nil; m = feed.Next() {
		var fixture int
		if _, err := fmt.Sscanf(string(m.Key), "E%d", &fixture); err != nil {
			t.Fatal(err)
		}
		payload = feed.Append(payload[:0], 0)
		want := fmt.Sprintf(`"x_n":%d,"changes":{"x_record":%d,`, seen[string(m.Key)]+1, fixture+600*seen[string(m.Key)])
		if m.Due < due || !strings.Contains(string(payload[:300]), want) {
			t.Fatalf("due %v after %v: %.300s, want %s", m.Due, due, payload, want)
		}
		due, total = m.Due, total+1
		if seen[string(m.Key)]++; total%4000 == 0 {
			runtime.GC()
			if runtime.ReadMemStats(&memory); memory.HeapAlloc > 60<<20 {
				t.Fatalf("holding %d MiB after %d messages", memory.HeapAlloc>>20, total)
			}
		}
	}
	if total != records*copies || feed.Err() != nil {
		t.Errorf("played %d messages: %v", total, feed.Err())
	}
}

// BenchmarkReplay times a message from the recording's text to its payload.
func BenchmarkReplay(b *testing.B) {
	const records = 20_000
	in, _ := synthetic(records, 400, func(int) time.Duration { return time.Millisecond }).Open()
	text, err := io.ReadAll(in)
	if err != nil {
		b.Fatal(err)
	}
	r := &Recording{Open: func() (io.ReadCloser, error) { return io.NopCloser(&endless{text: text}), nil }}
	defer r.Close()
	feed, err := r.Feed(wholeRecording(), 0, synth.Options{RunID: "run"}, nil)
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(len(text) / records))
	var payload []byte
	for b.Loop() {
		feed.Next()
		payload = feed.Append(payload[:0], 0)
	}
}

type endless struct {
	text []byte
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	size := copy(p, e.text[e.at:])
	e.at = (e.at + size) % len(e.text)
	return size, nil
}
