package transport

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
)

// A dotted address, such as a NATS subject or an AMQP routing key, has a dot for each slash of the
// topic. Bytes that mean something there are written %XX, and an empty level is a lone %.

const upperHex = "0123456789ABCDEF"

// dottedBytes gives each byte's spelling in a dotted address, or 0 if it is escaped.
var dottedBytes = func() (spelling [256]byte) {
	for c := range spelling {
		if c > ' ' && c != 0x7f && !strings.ContainsRune(".*>#%", rune(c)) {
			spelling[c] = byte(c)
		}
	}
	spelling['/'] = '.'
	return spelling
}()

// AppendDotted appends a topic's dotted address.
func AppendDotted(dst, topic []byte) []byte {
	if grown := slices.Grow(dst, len(topic))[:len(dst)+len(topic)]; dotPlain(grown[len(dst):], topic) {
		return grown
	}
	return appendEscaped(dst, topic)
}

// dotPlain respells a topic that needs no escape, as nearly all do, eight bytes at a time. It
// gives up on anything but letters, digits, dashes and lone slashes between levels.
func dotPlain(address, topic []byte) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	lastAt := len(topic) - 8
	if lastAt < 0 || topic[0] == '/' || topic[len(topic)-1] == '/' {
		return false
	}
	var bad uint64
	// Words overlap by a byte, so that each pair of slashes lies within one.
	for at := 0; ; at = min(at+7, lastAt) {
		word := binary.LittleEndian.Uint64(topic[at : at+8])
		atLeast := func(c uint64) uint64 { return word + (0x80-c)*ones } // in each byte's high bit
		slashes := atLeast('/') &^ atLeast('0') & highs
		plain := atLeast('A')&^atLeast(0x7f) | atLeast('/')&^atLeast(':') | atLeast('-')&^atLeast('.')
		bad |= word | ^plain | slashes&(slashes<<8)
		binary.LittleEndian.PutUint64(address[at:at+8], word-slashes>>7) // '.' is one below '/'
		if at == lastAt {
			return bad&highs == 0
		}
	}
}

func appendEscaped(dst, topic []byte) []byte {
	levelStart := 0
	for i := range len(topic) {
		switch c := topic[i]; {
		case c == '/':
			if i == levelStart {
				dst = append(dst, '%')
			}
			dst = append(dst, '.')
			levelStart = i + 1
		case dottedBytes[c] == 0:
			dst = append(dst, '%', upperHex[c>>4], upperHex[c&15])
		default:
			dst = append(dst, c)
		}
	}
	if levelStart == len(topic) {
		dst = append(dst, '%')
	}
	return dst
}

// Dotted gives a topic's dotted address.
func Dotted(topic string) string {
	return string(AppendDotted(nil, []byte(topic)))
}

// DottedFilter spells an MQTT filter with dots: * for one level, and the given wildcard for the rest.
func DottedFilter(filter, rest string) string {
	levels := strings.Split(filter, "/")
	for i, level := range levels {
		switch level {
		case "+":
			levels[i] = "*"
		case "#":
			levels[i] = rest
		default:
			levels[i] = Dotted(level)
		}
	}
	return strings.Join(levels, ".")
}

// AppendUndotted appends the topic that a dotted address stands for.
func AppendUndotted[T string | []byte](dst []byte, address T) []byte {
	for i := 0; i < len(address); i++ {
		switch c := address[i]; c {
		case '.':
			dst = append(dst, '/')
		case '%':
			if i+2 >= len(address) {
				continue
			}
			if high, low := strings.IndexByte(upperHex, address[i+1]), strings.IndexByte(upperHex, address[i+2]); high >= 0 && low >= 0 {
				dst = append(dst, byte(high<<4|low))
				i += 2
			}
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

// Undot respells a dotted address as its topic, in place.
func Undot(address []byte) []byte {
	const ones, lows = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	if len(address) < 8 || bytes.IndexByte(address, '%') >= 0 {
		return AppendUndotted(address[:0], address)
	}
	undot := func(word uint64) uint64 {
		others := word ^ '.'*ones
		return word + ^(others&lows+lows|others|lows)>>7 // '/' is one above '.'
	}
	// The last word overlaps the one before it, and reading it first spares a stall on that store.
	last := undot(binary.LittleEndian.Uint64(address[len(address)-8:]))
	for rest := address; len(rest) > 8; rest = rest[8:] {
		binary.LittleEndian.PutUint64(rest, undot(binary.LittleEndian.Uint64(rest)))
	}
	binary.LittleEndian.PutUint64(address[len(address)-8:], last)
	return address
}
