package websocket

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net"
	"sync"
	"time"

	"github.com/tickstorm/tickstorm/bench/transport"
)

const (
	closeTimeout = 100 * time.Millisecond
	noCloseCode  = 1005
)

// ErrTooLarge is returned for a message over the limit given to ReadMessages.
var ErrTooLarge = errors.New("a WebSocket message is too large")

var errText = errors.New("the server sent WebSocket text where binary is required")

// CloseError is the code of the server's close frame. Its reason is left out, because that could repeat a token.
type CloseError int

func (e CloseError) Error() string {
	return fmt.Sprintf("the server closed the WebSocket with code %d", int(e))
}

// Conn is an open WebSocket. One goroutine reads it, either as a stream or as messages, and that
// is what answers pings. Close ends it without a goodbye.
type Conn struct {
	net.Conn

	buffer    transport.ReadBuffer
	frame     frameHeader // of the latest data frame; its payloadBytes are those still to come
	inMessage bool
	isText    bool
	err       error

	payloads []byte // the batch's messages, and then the start of the next
	finished int    // how much of payloads is the batch's
	batch    []transport.Delivery

	writeMu sync.Mutex
	mask    [4]byte
	out     []byte
}

// Read treats binary messages as one stream, wherever they begin and end.
func (c *Conn) Read(p []byte) (n int, err error) {
	for n < len(p) && c.err == nil {
		switch part, _, ok := c.next(len(p) - n); {
		case ok && c.isText:
			c.err = errText
		case ok:
			n += copy(p[n:], part)
		case n > 0:
			return n, nil
		case c.err == nil:
			// Frames are longer than their contents, and a caller may grow p only when it is filled.
			if err := c.buffer.Fill(c.Conn, min(2*len(p), 2*transport.MaxReadBytes)); err != nil {
				return 0, err
			}
		}
	}
	if n > 0 {
		return n, nil
	}
	return 0, c.err
}

// ReadMessages waits for a message, and returns it with all that the same read brought. They are
// valid until the next call.
func (c *Conn) ReadMessages(limitBytes int) ([]transport.Delivery, error) {
	c.payloads, c.finished, c.batch = append(c.payloads[:0], c.payloads[c.finished:]...), 0, c.batch[:0]
	for c.err == nil {
		part, last, ok := c.next(math.MaxInt)
		switch begun := len(c.payloads) - c.finished; {
		case !ok && len(c.batch) > 0:
			return c.batch, nil
		case !ok && c.err == nil:
			c.err = c.buffer.Fill(c.Conn, transport.MaxReadBytes)
		case !ok:
		case c.frame.payloadBytes > limitBytes-begun-len(part):
			c.err = ErrTooLarge
		case last && begun == 0:
			c.batch = append(c.batch, transport.Delivery{Payload: part})
		default:
			if c.payloads = append(c.payloads, part...); last {
				c.batch, c.finished = append(c.batch, transport.Delivery{Payload: c.payloads[c.finished:]}), len(c.payloads)
			}
		}
	}
	if len(c.batch) > 0 {
		return c.batch, nil
	}
	return nil, c.err
}

// next cuts the next piece of a message from what has been read, and says whether it ends the
// message. It is not ok if more must be read, or if it has set err.
func (c *Conn) next(mostBytes int) (part []byte, last, ok bool) {
	if c.frame.payloadBytes == 0 {
		if !c.startDataFrame() {
			return nil, false, false
		}
	} else if len(c.buffer.Unread) == 0 {
		return nil, false, false
	}
	n := min(c.frame.payloadBytes, len(c.buffer.Unread), mostBytes)
	part, c.buffer.Unread = c.buffer.Unread[:n:n], c.buffer.Unread[n:]
	c.frame.payloadBytes -= n
	return part, c.frame.final && c.frame.payloadBytes == 0, true
}

// startDataFrame obeys the control frames that come first.
func (c *Conn) startDataFrame() bool {
	for c.err == nil {
		header, size, err := parseHeader(c.buffer.Unread)
		rest := c.buffer.Unread[size:]
		switch c.err = err; {
		case size == 0, header.isControl() && len(rest) < header.payloadBytes:
			return false
		case header.isControl():
			c.buffer.Unread, c.err = rest[header.payloadBytes:], c.obey(header.opcode, rest[:header.payloadBytes])
		case (header.opcode == opContinuation) != c.inMessage:
			c.err = errMalformed
		default:
			c.isText = header.opcode == opText || c.inMessage && c.isText
			c.buffer.Unread, c.frame, c.inMessage = rest, header, !header.final
			return true
		}
	}
	return false
}

func (c *Conn) obey(opcode byte, payload []byte) error {
	switch {
	case opcode == opPing:
		_ = c.write(opPong, payload) // a later read reports a broken connection, after what has arrived
	case opcode == opClose && len(payload) == 1:
		return errMalformed
	case opcode == opClose:
		_ = c.SetWriteDeadline(time.Now().Add(closeTimeout))
		if _ = c.write(opClose, payload[:min(len(payload), 2)]); len(payload) == 0 {
			return CloseError(noCloseCode)
		}
		return CloseError(binary.BigEndian.Uint16(payload))
	}
	return nil
}

// Write sends one binary message.
func (c *Conn) Write(p []byte) (int, error) {
	if err := c.write(opBinary, p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// WriteText sends one text message.
func (c *Conn) WriteText(text string) error { return c.write(opText, []byte(text)) }

func (c *Conn) write(opcode byte, payload []byte) error {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	rand.Read(c.mask[:])
	c.out = appendFrame(c.out[:0], opcode, c.mask, payload)
	_, err := c.Conn.Write(c.out)
	return err
}
