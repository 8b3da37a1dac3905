// Package scan reads JSON in place. It is strict: it accepts exactly RFC 8259 in valid UTF-8, nested
// no deeper than MaxDepth.
//
// Its functions take the index at which something starts and return the index just after it. A
// negative result is a failure, which a Cursor puts into words.
package scan

import (
	"errors"
	"fmt"
)

// MaxDepth is how many objects and arrays may be open at once. It is encoding/json's limit too.
const MaxDepth = 10000

// ErrTooDeep is wrapped by the error for JSON nested beyond MaxDepth.
var ErrTooDeep = errors.New("JSON is nested more than 10000 deep")

// unexpected is the failure for a byte that does not belong at an index.
func unexpected(at int) int { return ^(at << 1) }

// tooDeep is the failure for an object or array that opens beyond MaxDepth.
func tooDeep(at int) int { return ^(at<<1 | 1) }

// describe puts a failure into words.
func describe(data []byte, failure int) error {
	switch at := ^failure >> 1; {
	case ^failure&1 != 0:
		return fmt.Errorf("%w at byte %d", ErrTooDeep, at)
	case at >= len(data):
		return fmt.Errorf("JSON ends early, after %d bytes", len(data))
	default:
		return fmt.Errorf("unexpected %q at byte %d", data[at:at+1], at)
	}
}

// Peek gives the byte at an index, or 0 outside the data.
func Peek(data []byte, at int) byte {
	if uint(at) < uint(len(data)) {
		return data[at]
	}
	return 0
}

// Has reports whether the data continues with a literal at an index.
func Has(data []byte, at int, literal string) bool {
	return at >= 0 && len(data)-at >= len(literal) && string(data[at:at+len(literal)]) == literal
}

// Space skips white space. It passes a failure on.
func Space(data []byte, at int) int {
	for uint(at) < uint(len(data)) && isSpace(data[at]) {
		at++
	}
	return at
}

func isSpace(c byte) bool {
	const spaces uint64 = 1<<' ' | 1<<'\t' | 1<<'\n' | 1<<'\r'
	return c <= ' ' && spaces>>c&1 != 0
}

// Value checks and skips one value, which lies inside depth objects and arrays. It is one loop with
// the common cases written out, because a call for each token would double its time.
func Value(data []byte, at, depth int) int {
	// One bit for each open container, set for an object, under a leading 1.
	open := uint64(1)
value:
	switch c := Peek(data, at); {
	case c == '"':
		if end := plainEnd(data, at+1); Peek(data, end) == '"' {
			at = end + 1
		} else {
			at, _ = restOfString(data, end)
		}
	case c-'1' <= 8:
		at = digitsEnd(data, at+1)
		if Peek(data, at) == '.' && Peek(data, at+1)-'0' <= 9 {
			at = digitsEnd(data, at+2)
		}
		if Peek(data, at)|0x20 == 'e' {
			at = exponent(data, at)
		}
	case c == '{' || c == '[':
		if depth >= MaxDepth {
			return tooDeep(at)
		}
		if open>>63 != 0 {
			at = Value(data, at, depth)
			break
		}
		if at = Space(data, at+1); Peek(data, at) == c+2 { // the closing bracket, in ASCII
			at++
			break
		}
		depth++
		open <<= 1
		if c == '[' {
			goto value
		}
		open |= 1
		goto name
	case c == 't' && Has(data, at, "true"), c == 'n' && Has(data, at, "null"):
		at += 4
	case c == 'f' && Has(data, at, "false"):
		at += 5
	case isSpace(c):
		at++
		goto value
	default:
		at = number(data, at)
	}
	for open > 1 {
		switch c, inObject := Peek(data, at), open&1 != 0; {
		case c == ',':
			if at++; inObject {
				goto name
			}
			goto value
		case c == '}' && inObject, c == ']' && !inObject:
			open >>= 1
			depth--
		case at < 0:
			return at
		case !isSpace(c):
			return unexpected(at)
		}
		at++
	}
	return at
name:
	if Peek(data, at) != '"' {
		if at = Space(data, at); Peek(data, at) != '"' {
			return unexpected(at)
		}
	}
	if at = plainEnd(data, at+1); Has(data, at, `":`) {
		at += 2
		goto value
	}
	if at, _ = restOfString(data, at); at < 0 {
		return at
	}
	if at = Space(data, at); Peek(data, at) != ':' {
		return unexpected(at)
	}
	at++
	goto value
}

func number(data []byte, at int) int {
	if Peek(data, at) == '-' {
		at++
	}
	if Peek(data, at) == '0' {
		at++
	} else {
		at = digits(data, at)
	}
	if Peek(data, at) == '.' {
		at = digits(data, at+1)
	}
	if Peek(data, at)|0x20 == 'e' {
		return exponent(data, at)
	}
	return at
}

func exponent(data []byte, at int) int {
	if sign := Peek(data, at+1); sign == '+' || sign == '-' {
		at++
	}
	return digits(data, at+1)
}

// digits skips one or more.
func digits(data []byte, at int) int {
	if end := digitsEnd(data, at); end > at {
		return end
	}
	return unexpected(at)
}

func digitsEnd(data []byte, at int) int {
	for uint(at) < uint(len(data)) && data[at]-'0' <= 9 {
		at++
	}
	return at
}
