package nats

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// maxFrameBytes is the server's own highest max_payload, with room for a control line.
const maxFrameBytes = 64<<20 + 64<<10

var errMalformed = errors.New("the server sent a malformed NATS message")

// reader cuts a server's stream into messages, many to a read and without copying them. It leaves
// every other operation to nats.go.
type reader struct {
	input  *transport.ReadBuffer
	prefix string

	batch   []transport.Delivery // valid until the next read
	control []byte               // whole lines that nats.go has yet to read
}

func newReader(source io.Reader, prefix string) *reader {
	return &reader{input: transport.NewReadBuffer(source), prefix: prefix}
}

// read waits for more bytes, and sorts those that are complete into batch and control.
func (r *reader) read(limitBytes int) error {
	r.batch = r.batch[:0]
	if err := r.input.Fill(limitBytes); err != nil {
		return err
	}
	data := r.input.Unread
	for {
		lineEnd := bytes.IndexByte(data, '\n') + 1
		if lineEnd == 0 {
			return r.await(data, len(data)+1)
		}
		line := data[:lineEnd]
		subject, headerBytes, sizeBytes, isMessage := parseLine(line)
		end := lineEnd + sizeBytes + len("\r\n")
		switch {
		case !isMessage:
			r.control, data = append(r.control, line...), data[lineEnd:]
			continue
		case sizeBytes < 0 || headerBytes < 0 || headerBytes > sizeBytes || len(subject) == 0:
			return errMalformed
		case end > len(data):
			return r.await(data, end)
		}
		topic := transport.Undot(subject)
		if len(r.prefix) > 0 && len(topic) >= len(r.prefix) && string(topic[:len(r.prefix)]) == r.prefix {
			topic = topic[len(r.prefix):]
		}
		r.batch, data = append(r.batch, transport.Delivery{Topic: topic, Payload: data[lineEnd+headerBytes : end-2]}), data[end:]
	}
}

// await keeps the start of a frame for the next read.
func (r *reader) await(start []byte, neededBytes int) error {
	if neededBytes > maxFrameBytes {
		return fmt.Errorf("a NATS message of %d bytes is over the limit of %d", neededBytes, maxFrameBytes)
	}
	r.input.Unread, r.input.NeededBytes = start, neededBytes
	return nil
}

// parseLine reads "MSG subject sid [reply] size" or "HMSG subject sid [reply] headerSize size". A
// size is negative if it is malformed.
func parseLine(line []byte) (subject []byte, headerBytes, sizeBytes int, isMessage bool) {
	hasHeaders := line[0] == 'H'
	if hasHeaders {
		line = line[1:]
	}
	if len(line) < len("MSG \r\n") || string(line[:4]) != "MSG " {
		return nil, 0, 0, false
	}
	arguments, sizeBytes := cutNumber(line[4 : len(line)-2])
	if hasHeaders {
		arguments, headerBytes = cutNumber(arguments)
	}
	return arguments[:max(bytes.IndexByte(arguments, ' '), 0)], headerBytes, sizeBytes, true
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
