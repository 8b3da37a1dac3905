package transport

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

type totals struct{ blockedNs, acked atomic.Int64 }

func (m *totals) Blocked(wait time.Duration) { m.blockedNs.Add(int64(wait)) }
func (m *totals) Acked(_ int64, count int)   { m.acked.Add(int64(count)) }

func TestWindowReportsExactlyTheWaitForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var meter totals
		window := NewWindow(3, &meter)
		if count, _ := window.Take(5); count != 3 {
			t.Fatalf("took %d places of 3", count)
		}
		time.AfterFunc(7*time.Second, func() { window.Ack(1, 2) })
		if count, _ := window.Take(5); count != 2 || meter.blockedNs.Load() != int64(7*time.Second) || meter.acked.Load() != 2 {
			t.Fatalf("took %d after %d ns and %d acknowledgements", count, meter.blockedNs.Load(), meter.acked.Load())
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := window.Flush(ctx); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "3 messages") {
			t.Fatalf("Flush with 3 outstanding: %v", err)
		}
		first := errors.New("first")
		time.AfterFunc(time.Second, func() { _ = window.Fail(first) })
		if _, err := window.Take(1); !errors.Is(err, first) || !errors.Is(window.Fail(errors.New("second")), first) || !errors.Is(window.Flush(t.Context()), first) {
			t.Fatalf("after a failure, Take gave %v", err)
		}
	})
}

func TestOptions(t *testing.T) {
	read := func(query string) (map[string]string, error) {
		options := ReadOptions(&url.URL{Scheme: "x", RawQuery: query})
		options.Int("size", 5, 1, 9)
		options.Duration("wait", time.Second, 0, time.Minute)
		options.Choice("mode", "fast", "safe")
		options.Bool("on", false)
		return options.Settings()
	}
	got, err := read("mode=SAFE&wait=5ms&on=true")
	if want := map[string]string{"size": "5", "wait": "5ms", "mode": "safe", "on": "true"}; err != nil || !maps.Equal(got, want) {
		t.Errorf("settings %v, want %v: %v", got, want, err)
	}
	for query, want := range map[string]string{
		"size=10": "from 1 to 9", "wait=5": "with its unit", "mode=x": "one of fast, safe", "on=maybe": "true or false",
		"size=1&size=2": "twice", "token=s3cret": "takes mode, on, size, wait", "token=s3cret%": "malformed",
	} {
		if _, err := read(query); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: %v, want %q", query, err, want)
		}
	}
}

func TestDottedAddresses(t *testing.T) {
	for topic, want := range map[string]string{"a/b": "a.b", "a/2.5/*": "a.2%2E5.%2A", "/a//": "%.a.%.%", "a/{id}": "a.{id}"} {
		if got := Dotted(topic); got != want {
			t.Errorf("%q is %q, want %q", topic, got, want)
		}
	}
	if got := DottedFilter("a.b/+/c/#", ">"); got != "a%2Eb.*.c.>" {
		t.Errorf("the filter is %q", got)
	}
	rapid.Check(t, func(t *rapid.T) {
		topic := rapid.StringOf(rapid.RuneFrom([]rune("a2E5/.%*># \n\x00é"))).Draw(t, "topic")
		address := Dotted(topic)
		levels := strings.Split(address, ".")
		if len(levels) != strings.Count(topic, "/")+1 || slices.Contains(levels, "") || strings.ContainsAny(address, "*># \n\x00") {
			t.Fatalf("%q is no safe address", address)
		}
		if back := string(AppendUndotted(nil, address)); back != topic || string(Undot([]byte(address))) != topic {
			t.Fatalf("%q came back as %q", address, back)
		}
	})
}

func TestOnlyAFixturesMessagesHaveAFixtureHeader(t *testing.T) {
	for topic, want := range map[string]bool{
		"openbook/v1/p/soccer/fixture/f/odds/change": true, "openbook/v1/p/soccer/league/l/create": false, "openbook/v1/p/publisher/heartbeat": false,
	} {
		headers := Message{Topic: []byte(topic)}.AppendHeaders(nil)
		if slices.ContainsFunc(headers, func(h Header) bool { return h.Name == HeaderFixture }) != want || headers[0] != (Header{HeaderPublisher, "p"}) {
			t.Errorf("%s has headers %v", topic, headers)
		}
	}
}

// Every byte at every place, alone and beside a slash, in topics of every length up to three words.
func TestDottingByWordsEqualsDottingByBytes(t *testing.T) {
	const plain = "open/v1/Tick-1/fx-10/odds"
	for length := 1; length <= len(plain); length++ {
		for at := range length {
			for c := range 256 {
				topic := []byte(plain[:length])
				topic[at] = byte(c)
				if got, want := AppendDotted([]byte("PUB "), topic), appendEscaped([]byte("PUB "), topic); string(got) != string(want) {
					t.Fatalf("%q: got %q, want %q", topic, got, want)
				}
			}
		}
	}
}
