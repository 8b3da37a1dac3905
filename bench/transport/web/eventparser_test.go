package web

import (
	"slices"
	"strings"
	"testing"
)

func parseInChunks(t *testing.T, stream string, size int) (events []string, lastID string) {
	var parser eventParser
	for chunk := range slices.Chunk([]byte(stream), size) {
		batch, err := parser.parse(chunk)
		if err != nil {
			t.Fatal(err)
		}
		for _, event := range batch {
			events = append(events, string(event.Payload))
		}
	}
	return events, string(parser.lastID)
}

func TestEventParser(t *testing.T) {
	const stream = "\uFEFFdata: a\r\n\r\n: comment\n\nevent: odds\rid: 7\rdata:b\rdata:  c\r\rdata\n\nretry: 5\n\nid: 8\ndata: unfinished\n"
	for size := 1; size <= len(stream); size++ {
		if events, lastID := parseInChunks(t, stream, size); !slices.Equal(events, []string{"a", "b\n c"}) || lastID != "7" {
			t.Fatalf("in chunks of %d: events %q, last id %q", size, events, lastID)
		}
	}
}

// parseWhole follows the standard's steps over a whole stream.
func parseWhole(stream string) (events []string) {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(stream, "\uFEFF")), "\n")
	var data []string
	for _, line := range lines[:len(lines)-1] {
		if field, value, _ := strings.Cut(line, ":"); field == "data" {
			data = append(data, strings.TrimPrefix(value, " "))
		} else if line == "" {
			if joined := strings.Join(data, "\n"); joined != "" {
				events = append(events, joined)
			}
			data = nil
		}
	}
	return events
}

func FuzzEventParser(f *testing.F) {
	f.Add("data: a\r\n\r\ndata:b\rdata\r\r\n:x\n\n", uint8(2))
	f.Add("\uFEFFid: 1\ndata: {}\n\ndata: {}\n\n", uint8(20))
	f.Fuzz(func(t *testing.T, stream string, size uint8) {
		if got, _ := parseInChunks(t, stream, int(size)+1); !slices.Equal(got, parseWhole(stream)) {
			t.Errorf("got %q, want %q", got, parseWhole(stream))
		}
	})
}

func TestEventsWithIDsAllocateNothing(t *testing.T) {
	var parser eventParser
	chunk := []byte(strings.Repeat("id: 10\ndata: odds\n\nid: 11\ndata: odds\n\n", 50))
	allocations := testing.AllocsPerRun(10, func() {
		if batch, err := parser.parse(chunk); len(batch) != 100 || err != nil {
			t.Fatalf("%d events, %v", len(batch), err)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
