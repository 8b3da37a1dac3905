package redis

import (
	"bytes"
	"errors"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// maxLength is the longest string that Redis allows by default, and more than any array sent here.
const maxLength = 512 << 20

var (
	errIncomplete = errors.New("the reply has not all arrived")
	errMalformed  = errors.New("the server's reply is not one that Redis gives")
)

// replyError is an error reply, in the form that go-redis gives its own.
type replyError string

func (e replyError) Error() string { return string(e) }
func (replyError) RedisError()     {}

// cursor reads RESP2 in place. After an error it gives only zero values, so one check at the end is enough.
type cursor struct {
	rest []byte
	err  error
}

func (c *cursor) fail(err error) {
	if c.rest = nil; c.err == nil {
		c.err = err
	}
}

// number reads a line of the given kind: an integer, or the length of an array or string, which is -1 for a null.
func (c *cursor) number(kind byte) int {
	data := c.rest
	if len(data) == 0 || data[0] != kind {
		c.fail(unexpected(data))
		return 0
	}
	value, end := 0, 1
	for ; end < len(data) && data[end]-'0' <= 9 && value <= maxLength/10; end++ {
		value = 10*value + int(data[end]-'0')
	}
	if end == 1 && len(data) > 1 && data[1] == '-' && (len(data) == 2 || data[2] == '1') {
		value, end = -1, 3
	}
	switch {
	case end+2 > len(data):
		c.fail(errIncomplete)
	case end == 1 || data[end] != '\r' || data[end+1] != '\n' || value > maxLength:
		c.fail(errMalformed)
	default:
		c.rest = data[end+2:]
		return value
	}
	return 0
}

// unexpected explains data that does not start with the kind of line that is due.
func unexpected(data []byte) error {
	line, _, whole := bytes.Cut(data[:min(len(data), transport.MaxReadBytes)], []byte("\r\n"))
	switch {
	case len(data) > 0 && data[0] != '-', !whole && len(data) >= transport.MaxReadBytes:
		return errMalformed
	case !whole:
		return errIncomplete
	}
	return replyError(line[1:])
}

// word reads a bulk string, which is nil for a null.
func (c *cursor) word() []byte {
	length := c.number('$')
	switch data := c.rest; {
	case length < 0:
	case length+2 > len(data):
		c.fail(errIncomplete)
	case data[length] != '\r' || data[length+1] != '\n':
		c.fail(errMalformed)
	default:
		c.rest = data[length+2:]
		return data[:length:length]
	}
	return nil
}

// expect makes the reply malformed unless it is as it should be.
func (c *cursor) expect(right bool) {
	if !right {
		c.fail(errMalformed)
	}
}

// cutReplies lets parse take one piece after another from the buffer, until none is whole. parse
// must change nothing unless it ends without an error.
func cutReplies(buffer *transport.ReadBuffer, c *cursor, parse func()) error {
	for *c = (cursor{rest: buffer.Unread}); ; buffer.Unread = c.rest {
		if parse(); errors.Is(c.err, errIncomplete) {
			return nil
		} else if c.err != nil {
			return c.err
		}
	}
}
