package mqttwire

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	paho "github.com/eclipse/paho.golang/packets"
	"pgregory.net/rapid"
)

// Lengths on both sides of each step in the width of a variable-length integer.
var edgeLengths = rapid.Custom(func(t *rapid.T) int {
	return rapid.SampledFrom([]int{0, 90, 16_340}).Draw(t, "base") + rapid.IntRange(0, 50).Draw(t, "more")
})

func TestPublishIsFramedAsPahoFramesIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stock := paho.Publish{
			QoS: rapid.ByteRange(0, 2).Draw(t, "qos"), Topic: rapid.StringMatching(`[a-zé/]{1,20}`).Draw(t, "topic"),
			Payload: bytes.Repeat([]byte{'p'}, edgeLengths.Draw(t, "payload")), Properties: &paho.Properties{},
		}
		if stock.QoS > 0 {
			stock.PacketID = rapid.Uint16Min(1).Draw(t, "id")
		}
		own := Publish{QoS: stock.QoS, ID: stock.PacketID, Topic: []byte(stock.Topic), Payload: stock.Payload}
		for range rapid.IntRange(0, 2).Draw(t, "properties") {
			value := strings.Repeat("v", edgeLengths.Draw(t, "value"))
			stock.Properties.User = append(stock.Properties.User, paho.User{Key: "k", Value: value})
			own.Properties = AppendUserProperty(own.Properties, "k", value)
		}
		var want bytes.Buffer
		if _, err := stock.WriteTo(&want); err != nil {
			t.Fatal(err)
		}
		if got := own.Append(nil, V5); !bytes.Equal(got, want.Bytes()) {
			t.Fatalf("framed as %.40x, paho gives %.40x", got, want.Bytes())
		}
		packet, err := NewReader(&want).Read()
		var parsed Publish
		if err := errors.Join(err, parsed.Parse(packet, V5)); err != nil {
			t.Fatal(err)
		}
		if parsed.QoS != own.QoS || parsed.ID != own.ID || string(parsed.Topic) != stock.Topic || !bytes.Equal(parsed.Payload, own.Payload) {
			t.Fatalf("paho's packet was read as %+v", parsed)
		}
	})
}

func readAll(source io.Reader, limitBytes int) (framed []byte, largestBuffer int, err error) {
	reader := NewReader(source)
	for err = reader.Fill(limitBytes); err == nil; err = reader.Fill(limitBytes) {
		largestBuffer = max(largestBuffer, cap(reader.input.Unread))
		for packet, ok := reader.Next(); ok; packet, ok = reader.Next() {
			framed = packet.Append(framed)
		}
	}
	return framed, largestBuffer, err
}

func TestReaderGrowsOnlyUnderLoadAndWithinItsLimit(t *testing.T) {
	small := bytes.Repeat((&Publish{Topic: []byte("t"), Payload: make([]byte, 600)}).Append(nil, V5), 1000)
	large := (&Publish{Topic: []byte("t"), Payload: make([]byte, 300_000)}).Append(nil, V5)
	for name, test := range map[string]struct {
		stream            []byte
		split             func(io.Reader) io.Reader
		limit, wantBuffer int
	}{
		"a trickle":      {small[:607*20], iotest.OneByteReader, MaxBufferBytes, MinBufferBytes},
		"a flood":        {small, iotest.DataErrReader, MaxBufferBytes, MinBufferBytes}, // which reads 1 KiB at a time
		"a faster flood": {small, nil, MaxBufferBytes, MaxBufferBytes},
		"in a crowd":     {small, nil, 4096, 4096},
		"a large packet": {slices.Concat(small, large, small), nil, 4096, 512 << 10},
	} {
		var source io.Reader = bytes.NewReader(test.stream)
		if test.split != nil {
			source = test.split(source)
		}
		got, buffer, err := readAll(source, test.limit)
		if !errors.Is(err, io.EOF) || !bytes.Equal(got, test.stream) || buffer != test.wantBuffer {
			t.Errorf("%s: read %d of %d bytes with a buffer of %d, want %d: %v", name, len(got), len(test.stream), buffer, test.wantBuffer, err)
		}
	}
}

func TestReaderRefusesBadLengthsWithoutAllocatingThem(t *testing.T) {
	for stream, want := range map[string]string{"\x30\xff\xff\xff\xff\x01": "malformed", "\x30\xff\xff\xff\x7f": "over the limit"} {
		if _, buffer, err := readAll(strings.NewReader(stream), MaxBufferBytes); !strings.Contains(err.Error(), want) || buffer > MinBufferBytes {
			t.Errorf("%x: %v, with a buffer of %d", stream, err, buffer)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add((&Publish{QoS: 1, ID: 7, Topic: []byte("a/b"), Properties: AppendUserProperty(nil, "k", "v"), Payload: []byte("{}")}).Append(nil, V5))
	f.Add([]byte("\x20\x06\x00\x00\x03\x21\x00\x14\x90\x04\x00\x01\x00\x01\x40\x02\x00\x01"))
	f.Add([]byte("\x10\x0d\x00\x04MQTT\x05\x02\x00\x1e\x00\x00\x00\x82\x06\x00\x01\x00\x00\x01#"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		reader := NewReader(bytes.NewReader(stream))
		for packet, err := reader.Read(); err == nil; packet, err = reader.Read() {
			_, _, _ = ParseAck(packet)
			for _, version := range []Version{V311, V5} {
				_, _ = ParseControl(packet, version)
				var first, second Publish
				if first.Parse(packet, version) != nil {
					continue
				}
				again, err := NewReader(bytes.NewReader(first.Append(nil, version))).Read()
				if err := errors.Join(err, second.Parse(again, version)); err != nil || !bytes.Equal(first.Payload, second.Payload) || !bytes.Equal(first.Topic, second.Topic) {
					t.Fatalf("%+v came back as %+v: %v", first, second, err)
				}
			}
		}
	})
}

func BenchmarkFrame(b *testing.B) {
	topic, payload := "openbook/v1/tickstorm-1/soccer/fixture/f-000123/odds/change", make([]byte, 600)
	b.Run("tickstorm", func(b *testing.B) {
		b.ReportAllocs()
		publish := Publish{Topic: []byte(topic), Payload: payload}
		var out []byte
		for b.Loop() {
			out = publish.Append(out[:0], V5)
		}
	})
	b.Run("paho", func(b *testing.B) {
		b.ReportAllocs()
		publish := paho.Publish{Topic: topic, Payload: payload}
		var out bytes.Buffer
		for b.Loop() {
			out.Reset()
			_, _ = publish.WriteTo(&out)
		}
	})
}
