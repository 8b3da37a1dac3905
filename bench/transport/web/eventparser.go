package web

import (
	"bytes"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// eventParser reads server-sent events as the HTML standard defines them, from chunks cut anywhere.
// Every event with data is a message, whatever its type.
type eventParser struct {
	lastID []byte // as of the last whole event

	line     []byte // the start of a line whose end has not come
	afterCR  bool
	pastBOM  bool
	id       []byte
	data     []byte // that of the batch's events, and then of the unfinished one
	finished int    // how much of data is the batch's
	batch    []transport.Delivery
}

// parse returns the events that a chunk completes. They are valid until the next call.
func (p *eventParser) parse(chunk []byte) ([]transport.Delivery, error) {
	if p.finished > 0 {
		p.data, p.finished = append(p.data[:0], p.data[p.finished:]...), 0
	}
	p.batch = p.batch[:0]
	for len(chunk) > 0 {
		if p.afterCR && chunk[0] == '\n' {
			chunk = chunk[1:]
		}
		p.afterCR = false
		end := lineEnd(chunk)
		if len(p.line)+len(p.data)-p.finished+end > maxMessageBytes {
			return p.batch, transport.Refusedf("an event is larger than the limit of %d MiB", maxMessageBytes>>20)
		}
		if end == len(chunk) {
			p.line = append(p.line, chunk...)
			break
		}
		line := chunk[:end]
		if len(p.line) > 0 {
			line = append(p.line, line...)
			p.line = line[:0]
		}
		p.readLine(line)
		p.afterCR, chunk = chunk[end] == '\r', chunk[end+1:]
	}
	return p.batch, nil
}

// lineEnd finds the first CR or LF, or else the end.
func lineEnd(chunk []byte) int {
	for _, ending := range []byte{'\n', '\r'} {
		if at := bytes.IndexByte(chunk, ending); at >= 0 {
			chunk = chunk[:at]
		}
	}
	return len(chunk)
}

func (p *eventParser) readLine(line []byte) {
	if !p.pastBOM {
		line, p.pastBOM = bytes.TrimPrefix(line, []byte("\uFEFF")), true
	}
	if len(line) == 0 {
		p.endEvent()
		return
	}
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	if string(field) == "data" {
		p.data = append(append(p.data, value...), '\n')
	} else if string(field) == "id" && bytes.IndexByte(value, 0) < 0 {
		p.id = append(p.id[:0], value...)
	}
}

func (p *eventParser) endEvent() {
	p.lastID = append(p.lastID[:0], p.id...)
	// Empty data is a keep-alive.
	if payload := bytes.TrimSuffix(p.data[p.finished:], []byte("\n")); len(payload) > 0 {
		p.batch = append(p.batch, transport.Delivery{Payload: payload})
	}
	p.finished = len(p.data)
}
