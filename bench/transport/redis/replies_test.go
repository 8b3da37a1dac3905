package redis

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

const (
	confirmation = "*3\r\n$10\r\npsubscribe\r\n$1\r\n*\r\n:1\r\n"
	message      = "*4\r\n$8\r\npmessage\r\n$1\r\n*\r\n$5\r\nlab/t\r\n$4\r\no\r\ns\r\n"
	streamStart  = "*1\r\n*2\r\n$1\r\ns\r\n"
	entry        = "*2\r\n$3\r\n1-0\r\n*4\r\n$1\r\nk\r\n$1\r\nv\r\n$7\r\npayload\r\n$4\r\nodds\r\n"
	trimmedEntry = "*2\r\n$3\r\n2-0\r\n*-1\r\n"
)

// collectAll gives a new subscriber some replies in reads of one size.
func collectAll(stream bool, replies string, readBytes int) (got []string, err error) {
	channels, entries := &channelSubscriber{prefix: "lab/"}, &streamSubscriber{left: -1, ackOwed: true}
	buffer, batch, collect := &channels.buffer, &channels.batch, channels.collect
	if stream {
		buffer, batch, collect = &entries.buffer, &entries.batch, entries.collect
	}
	for read := range slices.Chunk([]byte(replies), readBytes) {
		buffer.Unread = slices.Concat(buffer.Unread, read)
		err = collect()
		for _, each := range *batch {
			got = append(got, fmt.Sprintf("%s=%s", each.Topic, each.Payload))
		}
		if err != nil {
			break
		}
	}
	if entries.idCount > 0 {
		got = append(got, string(entries.ids))
	}
	return got, err
}

var replyCases = []struct {
	stream  bool
	replies string
	want    []string
	err     error
}{
	{false, message + confirmation + message, []string{"t=o\r\ns", "t=o\r\ns"}, nil},
	{false, message + "-NOPERM no\r\n", []string{"t=o\r\ns"}, replyError("NOPERM no")},
	{false, strings.Replace(message, "$4", "$3", 1), nil, errMalformed},
	{false, strings.Replace(message, "$4", "$99999999999999999999", 1), nil, errMalformed},
	{false, strings.Replace(message, "*4", "*5", 1), nil, errMalformed},
	{false, "*\r\n", nil, errMalformed},
	{false, "HTTP/1.1 400\r\n", nil, errMalformed},
	{true, ":2\r\n" + streamStart + "*2\r\n" + entry + trimmedEntry, []string{"=odds", "$3\r\n1-0\r\n$3\r\n2-0\r\n"}, nil},
	{true, ":0\r\n*-1\r\n", nil, nil},
	{true, ":0\r\n-NOGROUP no\r\n", nil, replyError("NOGROUP no")},
	{true, ":0\r\n" + streamStart + "*1\r\n" + strings.Replace(entry, "*4", "*3", 1), nil, errMalformed},
}

func TestReadsRepliesCutAnywhere(t *testing.T) {
	for _, c := range replyCases {
		for size := range len(c.replies) {
			if got, err := collectAll(c.stream, c.replies, size+1); !slices.Equal(got, c.want) || !errors.Is(err, c.err) {
				t.Fatalf("%q in reads of %d: got %q, %v; want %q, %v", c.replies, size+1, got, err, c.want, c.err)
			}
		}
	}
}

func FuzzReplies(f *testing.F) {
	for _, c := range replyCases {
		f.Add(c.stream, c.replies, uint8(2))
	}
	f.Fuzz(func(t *testing.T, stream bool, replies string, size uint8) {
		whole, wholeErr := collectAll(stream, replies, len(replies)+1)
		if cut, err := collectAll(stream, replies, int(size)+1); !slices.Equal(cut, whole) || !errors.Is(err, wholeErr) {
			t.Errorf("cut up: %q, %v; whole: %q, %v", cut, err, whole, wholeErr)
		}
	})
}

func TestOneReadIsOneBatchAndAllocatesNothing(t *testing.T) {
	messages, reply := []byte(strings.Repeat(message, 100)), []byte(streamStart+"*100\r\n"+strings.Repeat(entry, 100))
	channels, entries := new(channelSubscriber), new(streamSubscriber)
	allocations := testing.AllocsPerRun(10, func() {
		channels.buffer.Unread, entries.buffer.Unread, entries.left, entries.ids = messages, reply, -1, entries.ids[:0]
		if channels.collect() != nil || entries.collect() != nil || len(channels.batch) != 100 || len(entries.batch) != 100 {
			t.Fatalf("batches of %d and %d", len(channels.batch), len(entries.batch))
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
