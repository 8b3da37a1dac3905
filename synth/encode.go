package synth

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"math/bits"
	"sync"
	"time"

	"github.com/tickstorm/tickstorm/synth/internal/source"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// changes is a message's body, in the two forms that the codecs need.
type changes interface {
	AppendChanges(dst []byte) []byte
	Changes() any
}

type noChanges struct{}

func (noChanges) AppendChanges(dst []byte) []byte { return append(dst, "{}"...) }
func (noChanges) Changes() any                    { return &openbook.Empty{} }

const (
	sentName   = `,"x_sent":"`
	sentZeros  = "000000000000"
	dateLayout = "2006-01-02T15:04:05.000000000Z"
)

var compileEnvelope = sync.OnceValue(func() error {
	return source.Compile(&openbook.Envelope[any]{}, &openbook.Empty{})
})

// encoder writes envelopes.
type encoder struct {
	codec Codec
	// secondText is datePublished from its name to the decimal point, for the second that starts
	// at secondNs.
	secondText []byte
	secondNs   int64

	json     source.JSON
	envelope openbook.Envelope[any]
}

// append appends a payload, and says where in it the digits of x_sent start.
func (e *encoder) append(dst []byte, item *source.Item, body changes, dueUnixNs, ageNs int64) (_ []byte, sentOffset int) {
	if e.codec != Fragments || item.Notes != nil {
		return e.marshal(dst, item, body, dueUnixNs, ageNs)
	}
	start, route := len(dst), item.Route
	dst = append(dst, route.Head...)
	dst = append(dst, route.Tail...)
	dst = appendUint(append(dst, `,"sequence":`...), item.Sequence)
	dst = e.appendDate(dst, dueUnixNs)
	if route.Run != "" {
		sentOffset = len(dst) - start + len(sentName)
		dst = append(append(dst, sentName...), sentZeros+`"`...)
	}
	if route.Stream.Count > 0 {
		dst = appendUint(append(dst, `,"x_n":`...), route.Stream.Count)
	}
	if ageNs > 0 {
		dst = appendUint(append(dst, `,"x_age":`...), uint64(ageNs))
	}
	if item.HasDigest {
		dst = append(appendDigest(append(dst, `,"x_sum":"`...), item.Digest), '"')
	}
	if item.Last {
		dst = append(dst, `,"x_last":true`...)
	}
	if item.Conflated {
		dst = append(dst, `,"conflated":true`...)
	}
	return append(body.AppendChanges(append(dst, `,"changes":`...)), '}'), sentOffset
}

// marshal is the ordinary route: fill in a struct and hand it to a library.
func (e *encoder) marshal(dst []byte, item *source.Item, body changes, dueUnixNs, ageNs int64) (_ []byte, sentOffset int) {
	start, route, envelope := len(dst), item.Route, &e.envelope
	*envelope = openbook.Envelope[any]{
		Address: route.Address, Sequence: item.Sequence, DatePublished: time.Unix(0, dueUnixNs).UTC().Format(dateLayout),
		Counter: route.Stream.Count, AgeNs: ageNs, Last: item.Last, Conflated: item.Conflated, Changes: body.Changes(),
	}
	envelope.ID = route.ID
	if route.Run != "" {
		envelope.Sent = sentZeros
	}
	if item.HasDigest {
		envelope.Digest = string(appendDigest(nil, item.Digest))
	}
	var extra []byte
	if notes := item.Notes; notes != nil {
		envelope.MsgType, envelope.Reason, envelope.References, extra = notes.MsgType, notes.Reason, notes.References, notes.Extra
	}
	if e.codec == Stdlib {
		payload, err := json.Marshal(envelope)
		if err != nil {
			panic(err) // a source's changes always marshal
		}
		dst = append(dst, payload...)
	} else {
		dst = e.json.Append(dst, envelope)
	}
	if route.Run != "" {
		sentOffset = bytes.Index(dst[start:], []byte(sentName)) + len(sentName)
	}
	return append(append(dst[:len(dst)-1], extra...), '}'), sentOffset
}

func (e *encoder) appendDate(dst []byte, unixNs int64) []byte {
	ns := uint64(unixNs - e.secondNs)
	if ns >= 1e9 || e.secondText == nil {
		at := time.Unix(0, unixNs).UTC()
		ns = uint64(at.Nanosecond())
		e.secondNs = unixNs - int64(ns)
		e.secondText = at.AppendFormat(append(e.secondText[:0], `,"datePublished":"`...), "2006-01-02T15:04:05.")
	}
	dst = append(append(dst, e.secondText...), '0'+byte(ns/1e8))
	return append(binary.LittleEndian.AppendUint64(dst, eightDigits(ns%1e8)|asciiZeros), `Z"`...)
}

const asciiZeros = 0x3030303030303030

// eightDigits spreads a number below 1e8 into a digit a byte, the first in the lowest. Each step
// divides every lane at once, by a multiply and a shift.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f0000007f
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000f000f000f000f
	return tens | (twos-10*tens)<<8
}

func appendUint(dst []byte, n uint64) []byte {
	if n >= 1e8 {
		return binary.LittleEndian.AppendUint64(appendUint(dst, n/1e8), eightDigits(n%1e8)|asciiZeros)
	}
	digits := eightDigits(n)
	leadingZeros := bits.TrailingZeros64(digits|1<<56) / 8
	dst = binary.LittleEndian.AppendUint64(dst, (digits|asciiZeros)>>(8*leadingZeros))
	return dst[:len(dst)-leadingZeros]
}

func appendDigest(dst []byte, digest uint64) []byte {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], digest)
	return hex.AppendEncode(dst, raw[:])
}
