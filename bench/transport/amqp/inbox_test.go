package amqp

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

func frame(kind byte, payload string) string {
	return string(binary.BigEndian.AppendUint32([]byte{kind, 0, 1}, uint32(len(payload)))) + payload + "\xce"
}

func header(bodyBytes uint64) string {
	return frame(frameHeader, string(binary.BigEndian.AppendUint64([]byte{0, 60, 0, 0}, bodyBytes))+"\x00\x00")
}

var (
	deliver  = frame(frameMethod, "\x00\x3c\x00\x3c\x01c\x00\x00\x00\x00\x00\x00\x00\x07\x01\x01e\x03a.b")
	bindOK   = frame(frameMethod, "\x00\x32\x00\x15")
	delivery = deliver + header(4) + frame(frameBody, "od") + frame(frameBody, "ds")
)

// sortAll returns what an inbox keeps and what it lets through.
func sortAll(socket io.Reader) (kept arrivals, passed string, err error) {
	in, p := newInbox(), make([]byte, 5)
	for n := 0; err == nil; passed += string(p[:n]) {
		in.passedAt = time.Now().Add(time.Hour) // so that it adds no heartbeat
		n, err = in.read(socket, p)
	}
	return in.swap(arrivals{}), passed, err
}

func TestKeepsDeliveriesAndPassesTheRest(t *testing.T) {
	kept, passed, err := sortAll(iotest.OneByteReader(strings.NewReader(delivery + bindOK + deliver + string(heartbeatFrame) + header(0))))
	want := arrivals{[]arrival{{7, true, 3, 4}, {7, true, 3, 0}}, []byte("a.boddsa.b")}
	if !reflect.DeepEqual(kept, want) || passed != bindOK+string(heartbeatFrame) || !errors.Is(err, io.EOF) {
		t.Errorf("kept %v, passed %q, ended with %v", kept, passed, err)
	}
}

var malformed = []string{
	"HTTP/1.1 400", bindOK[:len(bindOK)-1] + "!", frame(frameMethod, "\x00\x3c\x00\x3c\x09c"), deliver + deliver,
	deliver + frame(frameBody, "x"), deliver + frame(frameHeader, "x"), deliver + header(1<<63), deliver + header(1) + frame(frameBody, "xx"),
}

func TestRefusesMalformedFrames(t *testing.T) {
	for _, data := range malformed {
		if kept, _, err := sortAll(strings.NewReader(data)); len(kept.list) > 0 || !errors.Is(err, errMalformed) {
			t.Errorf("%q: kept %v, ended with %v", data, kept, err)
		}
	}
}

func FuzzInbox(f *testing.F) {
	for _, data := range append(malformed, delivery+bindOK+delivery) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data string) {
		kept, passed, err := sortAll(strings.NewReader(data))
		cutKept, cutPassed, cutErr := sortAll(iotest.OneByteReader(strings.NewReader(data)))
		sizeBytes := 0
		for _, each := range kept.list {
			sizeBytes += each.keyBytes + each.bodyBytes
		}
		if !reflect.DeepEqual(kept, cutKept) || passed != cutPassed || !errors.Is(err, cutErr) || sizeBytes != len(kept.bytes) {
			t.Errorf("whole: %v %q %v; cut up: %v %q %v", kept, passed, err, cutKept, cutPassed, cutErr)
		}
	})
}

func TestDeliveriesAloneKeepTheClientAliveAndAllocateNothing(t *testing.T) {
	in, frames, p := newInbox(), []byte(strings.Repeat(delivery, 20)), make([]byte, 100)
	var socket bytes.Reader
	var arrived arrivals
	read := func() {
		socket.Reset(frames)
		in.passedAt = time.Time{}
		n, _ := in.read(&socket, p)
		if arrived = in.swap(arrived); len(arrived.list) != 20 || !bytes.Equal(p[:n], heartbeatFrame) {
			t.Fatalf("kept %d and passed %q", len(arrived.list), p[:n])
		}
	}
	if read(); testing.AllocsPerRun(10, read) != 0 {
		t.Error("it allocates")
	}
}
