package scan

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	escapeLetters = `"\/bfnrt`
	escapedBytes  = "\"\\/\b\f\n\r\t"
	hexDigits     = "0123456789abcdef"
)

// String checks and skips a string, from its opening quote, and reports whether it holds an escape.
func String(data []byte, at int) (end int, escaped bool) {
	if Peek(data, at) != '"' {
		return unexpected(at), false
	}
	if at = plainEnd(data, at+1); Peek(data, at) == '"' {
		return at + 1, false
	}
	return restOfString(data, at)
}

// plainEnd skips printable ASCII other than quotes and backslashes, eight bytes at a time. It may
// stop early near the end of the data.
func plainEnd(data []byte, at int) int {
	const ones = 0x0101010101010101
	for ; at <= len(data)-8; at += 8 {
		// Flipping bit 1 turns a quote into a space, so one subtraction finds it with the control
		// characters. A borrow can mark only bytes after the first that is found.
		word := binary.LittleEndian.Uint64(data[at : at+8])
		if word = ((word ^ 0x02*ones - 0x21*ones) | (word ^ '\\'*ones - ones) | word) & (0x80 * ones); word != 0 {
			return at + bits.TrailingZeros64(word)>>3
		}
	}
	return at
}

func restOfString(data []byte, at int) (end int, escaped bool) {
	for {
		switch c := Peek(data, at); {
		case c == '"':
			return at + 1, escaped
		case c == '\\':
			_, size := escape(data[at:])
			if size == 0 {
				return unexpected(at), false
			}
			at, escaped = plainEnd(data, at+size), true
		case c < ' ':
			return unexpected(at), false
		case c < utf8.RuneSelf:
			at++
		default:
			if at = textEnd(data, at); at < 0 {
				return at, false
			}
		}
	}
}

// escape reads the escape that text starts with. Its size is 0 if it is not one.
func escape(text []byte) (char rune, size int) {
	if Peek(text, 1) == 'u' && len(text) >= 6 {
		if code, ok := Hex(text[2:6]); ok {
			return rune(code), 6
		}
	} else if i := strings.IndexByte(escapeLetters, Peek(text, 1)); i >= 0 {
		return rune(escapedBytes[i]), 2
	}
	return 0, 0
}

// hexValues is above 15 for a byte that is no hex digit.
var hexValues = func() (values [256]byte) {
	for c := range values {
		values[c] = 0xff
	}
	for value := range byte(16) {
		values[hexDigits[value]], values[strings.ToUpper(hexDigits)[value]] = value, value
	}
	return values
}()

// Hex reads up to 16 hex digits.
func Hex(digits []byte) (value uint64, ok bool) {
	var all byte
	for _, c := range digits {
		all |= hexValues[c]
		value = value<<4 | uint64(hexValues[c])
	}
	return value, all < 16
}

// unescape appends the text that the inside of a checked string stands for. Half a surrogate pair
// becomes U+FFFD.
func unescape(dst, inside []byte) []byte {
	for {
		at := bytes.IndexByte(inside, '\\')
		if at < 0 {
			return append(dst, inside...)
		}
		char, size := escape(inside[at:])
		dst, inside = append(dst, inside[:at]...), inside[at+size:]
		if utf16.IsSurrogate(char) && Peek(inside, 0) == '\\' {
			low, size := escape(inside)
			if char = utf16.DecodeRune(char, low); char != utf8.RuneError {
				inside = inside[size:]
			}
		}
		dst = utf8.AppendRune(dst, char)
	}
}

// Quote appends UTF-8 text as a JSON string.
func Quote(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' {
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		} else {
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
