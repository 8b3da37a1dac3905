package transport

import "strings"

// A dotted address, such as a NATS subject or an AMQP routing key, has a dot for each slash of the
// topic. Bytes that mean something there are written %XX, and an empty level is a lone %.

const upperHex = "0123456789ABCDEF"

var dottedEscapes = func() (escaped [256]bool) {
	for c := range escaped {
		escaped[c] = c <= ' ' || c == 0x7f || strings.ContainsRune(".*>#%", rune(c))
	}
	return escaped
}()

// AppendDotted appends a topic's dotted address.
func AppendDotted[T string | []byte](dst []byte, topic T) []byte {
	levelStart := 0
	for i := range len(topic) {
		switch c := topic[i]; {
		case c == '/':
			if i == levelStart {
				dst = append(dst, '%')
			}
			dst = append(dst, '.')
			levelStart = i + 1
		case dottedEscapes[c]:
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
	return string(AppendDotted(nil, topic))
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
