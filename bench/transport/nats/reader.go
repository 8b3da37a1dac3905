package nats

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// maxFrameBytes is the server's own highest max_payload, with room for a control line.
const maxFrameBytes = 64<<20 + 64<<10

var errMalformed = errors.New("the server sent a malformed NATS message")

// ownID starts the ids of the subscriptions that a reader serves. Those of nats.go are numbers.
const ownID = 't'

// reader cuts a server's stream into messages, many to a read and without copying them. It leaves
// every other operation to nats.go.
type reader struct {
	conn  *conn
	input transport.ReadBuffer
	// take is given the messages of each read, which are valid until it returns.
	take func(batch []transport.Delivery, replies [][]byte) error

	batch   []transport.Delivery
	replies [][]byte // of JetStream's messages
	control []byte   // whole operations that nats.go has yet to read
	err     error
}

// Read is what nats.go reads from. It hands messages over until there is something else to pass on.
func (r *reader) Read(p []byte) (int, error) {
	for len(r.control) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		if r.err = r.read(transport.ReadLimitBytes(r.conn.broker.subscribers.Load())); len(r.batch) > 0 {
			r.err = cmp.Or(r.take(r.batch, r.replies), r.err)
		}
	}
	n := copy(p, r.control)
	r.control = r.control[n:]
	return n, nil
}

// read waits for more bytes, and sorts those that are complete into batch and control.
func (r *reader) read(limitBytes int) error {
	r.batch, r.replies = r.batch[:0], r.replies[:0]
	if err := r.input.Fill(r.conn.reader, limitBytes); err != nil {
		return err
	}
	prefix := r.conn.broker.config.TopicPrefix
	for data := r.input.Unread; ; {
		lineEnd := bytes.IndexByte(data, '\n') + 1
		if lineEnd == 0 {
			return r.await(data, len(data)+1)
		}
		line := data[:lineEnd]
		subject, rest, headerBytes, sizeBytes, isMessage := parseLine(line)
		if !isMessage || sizeBytes < 0 || headerBytes < 0 || len(subject) == 0 || len(rest) == 0 || rest[0] == ' ' || bytes.IndexByte(line, '\t') >= 0 {
			subject, rest, headerBytes, sizeBytes, isMessage = parseLine(respell(line))
		}
		end := lineEnd + sizeBytes + len("\r\n")
		switch {
		case !isMessage:
			r.control, data = append(r.control, line...), data[lineEnd:]
			continue
		case sizeBytes < 0 || headerBytes < 0 || headerBytes > sizeBytes || len(subject) == 0 || len(rest) == 0:
			return errMalformed
		case end > len(data):
			return r.await(data, end)
		case rest[0] != ownID:
			r.control, data = append(r.control, data[:end]...), data[end:]
			continue
		}
		topic := transport.Undot(subject)
		if len(prefix) > 0 && len(topic) >= len(prefix) && string(topic[:len(prefix)]) == prefix {
			topic = topic[len(prefix):]
		}
		if r.conn.broker.stream != nil {
			_, reply, _ := bytes.Cut(rest, []byte(" "))
			r.replies = append(r.replies, reply)
		}
		r.batch, data = append(r.batch, transport.Delivery{Topic: topic, Payload: data[lineEnd+headerBytes : end-2]}), data[end:]
	}
}

// await keeps the start of a frame for the next read.
func (r *reader) await(start []byte, neededBytes int) error {
	if neededBytes > maxFrameBytes {
		return fmt.Errorf("a NATS message of %d bytes is over the limit of %d", neededBytes, maxFrameBytes)
	}
	r.input.Unread = start
	return nil
}

// respell writes a line as nats-server would. The protocol allows any letter case and any blanks.
func respell(line []byte) []byte {
	fields := bytes.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' || r == '\r' || r == '\n' })
	if len(fields) > 0 {
		fields[0] = bytes.ToUpper(fields[0])
	}
	return append(bytes.Join(fields, []byte(" ")), "\r\n"...)
}

// parseLine reads "MSG subject sid [reply] size" or "HMSG subject sid [reply] headerSize size". The
// rest is the sid and reply. A size is negative if it is malformed.
func parseLine(line []byte) (subject, rest []byte, headerBytes, sizeBytes int, isMessage bool) {
	hasHeaders := line[0] == 'H'
	if hasHeaders {
		line = line[1:]
	}
	if len(line) < len("MSG \r\n") || string(line[:4]) != "MSG " {
		return nil, nil, 0, 0, false
	}
	arguments, sizeBytes := cutNumber(line[4 : len(line)-2])
	if hasHeaders {
		arguments, headerBytes = cutNumber(arguments)
	}
	space := bytes.IndexByte(arguments, ' ')
	return arguments[:max(space, 0)], arguments[space+1:], headerBytes, sizeBytes, true
}

// cutNumber takes a space and up to nine digits off the end.
func cutNumber(text []byte) (rest []byte, number int) {
	at := len(text) - 1
	for scale := 1; at >= 0 && text[at]-'0' <= 9 && scale < 1e9; at, scale = at-1, scale*10 {
		number += int(text[at]-'0') * scale
	}
	if at < 0 || at == len(text)-1 || text[at] != ' ' {
		return nil, -1
	}
	return text[:at], number
}
