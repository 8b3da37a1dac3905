package recording

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tickstorm/tickstorm/synth/openbook/scan"
)

// Bounds on one record.
const (
	maxRecordBytes = 8 << 20
	maxDepth       = 200
	maxTopicBytes  = 4096 // what may stand before it on its line
)

// unpack undoes gzip or bzip2, told by their first bytes, and a byte order mark.
func unpack(in io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(in, 64<<10)
	var plain io.Reader = buffered
	switch magic, _ := buffered.Peek(3); { // an error comes up again at the first read
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		var err error
		if plain, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	case string(magic) == "BZh":
		plain = bzip2.NewReader(buffered)
	}
	return transform.NewReader(plain, unicode.BOMOverride(transform.Nop)), nil
}

// framer finds the JSON objects in a text: one to a line, each after its topic, or pretty-printed
// one after another.
type framer struct {
	in      io.Reader
	waiting func() error // called before each read, which may block
	buffer  []byte
	rest    []byte // the part of buffer that is not yet used
	line    int    // where rest starts, from 1
	ended   error  // why there is no more input
	cut     bool   // the input ended within a record
	compact bytes.Buffer
}

// malformed is a fault of one record, after which the next can be read.
type malformed struct{ error }

// next gives walk a cursor on the next object, and returns the line where that starts. The cursor's
// data is on one line, and valid until the next call. walk may be called more than once.
func (f *framer) next(walk func(*scan.Cursor)) (line int, err error) {
	for {
		start := scan.Space(f.rest, 0)
		f.skip(start)
		if len(f.rest) == 0 {
			if f.fill() {
				continue
			}
			return f.line, f.end()
		}
		line = f.line
		unfinished, err := f.take(walk)
		switch {
		case err == nil:
			return line, nil
		case unfinished && len(f.rest) >= maxRecordBytes:
			err = fmt.Errorf("the record is larger than %d MiB", maxRecordBytes>>20)
		case unfinished && f.fill():
			continue
		case unfinished && f.endsInRecord():
			f.cut, f.rest = true, nil
			return line, f.end()
		}
		f.skipRecord()
		return line, malformed{err}
	}
}

// take walks the object that rest starts with. A failure is unfinished if more input might cure it.
func (f *framer) take(walk func(*scan.Cursor)) (unfinished bool, err error) {
	start := 0
	if f.rest[0] != '{' {
		head, _, whole := bytes.Cut(f.rest[:min(len(f.rest), maxTopicBytes)], []byte{'\n'})
		topic, _, found := bytes.Cut(head, []byte(" {"))
		if !found || !bytes.Contains(topic, []byte{'/'}) || bytes.ContainsAny(topic, `"{`) {
			return !found && !whole && len(head) < maxTopicBytes, fmt.Errorf("expected a JSON object, or a topic and then one, but found %.40q", head)
		}
		start = len(topic) + 1
	}
	cursor := scan.Start(f.rest[start:])
	cursor.Depth = scan.MaxDepth - maxDepth
	if walk(&cursor); errors.Is(cursor.Err(), scan.ErrTooDeep) {
		return false, fmt.Errorf("the record is nested more than %d deep", maxDepth)
	} else if cursor.Err() != nil {
		const longestToken = len(`\u0000`) + utf8.UTFMax // a failure may be placed at its token's start
		return cursor.FailedAt() >= len(cursor.Data)-longestToken, cursor.Err()
	}
	object := cursor.Data[:cursor.At]
	if bytes.IndexByte(object, '\n') < 0 {
		f.rest = f.rest[start+len(object):]
		return false, nil
	}
	f.compact.Reset()
	if err := json.Compact(&f.compact, object); err != nil {
		return false, err
	}
	f.skip(start + len(object))
	cursor = scan.Start(f.compact.Bytes())
	walk(&cursor)
	return false, nil
}

// endsInRecord tells the end of a file that was cut short from a damaged line near its end.
func (f *framer) endsInRecord() bool {
	first, others, terminated := bytes.Cut(f.rest, []byte{'\n'})
	if !terminated {
		topic, _, _ := bytes.Cut(first, []byte{' '})
		return first[0] == '{' || bytes.Contains(topic, []byte{'/'}) || bytes.HasPrefix([]byte("openbook"), first)
	}
	for line := range bytes.Lines(others) {
		if !continuesRecord(line[0]) {
			return false
		}
	}
	return bytes.HasSuffix(bytes.TrimSpace(first), []byte{'{'}) && bytes.IndexByte(first, '"') < 0
}

// continuesRecord reports whether a line with this first byte is the inside of a pretty-printed record.
func continuesRecord(first byte) bool {
	return bytes.IndexByte([]byte(" \t\r\n\"}]"), first) >= 0
}

// skipRecord moves past a bad record: its first line, and the lines that continue it.
func (f *framer) skipRecord() {
	for {
		end := bytes.IndexByte(f.rest, '\n')
		if end < 0 {
			if f.rest = nil; !f.fill() {
				return
			}
			continue
		}
		f.skip(end + 1)
		if len(f.rest) == 0 && !f.fill() || !continuesRecord(f.rest[0]) {
			return
		}
	}
}

func (f *framer) skip(size int) {
	f.line += bytes.Count(f.rest[:size], []byte{'\n'})
	f.rest = f.rest[size:]
}

// fill reads more, and reports whether it got any. Within a large record it reads a share of what
// it has, since each fill has the record scanned again.
func (f *framer) fill() bool {
	const readBytes = 64 << 10
	if f.ended != nil {
		return false
	}
	f.ended = f.waiting()
	kept := len(f.rest)
	f.buffer = slices.Grow(append(f.buffer[:0], f.rest...), readBytes+kept/4)
	for wanted := kept + 1 + kept/readBytes*readBytes/4; len(f.buffer) < wanted && f.ended == nil; {
		var size int
		size, f.ended = f.in.Read(f.buffer[len(f.buffer):cap(f.buffer)])
		f.buffer = f.buffer[:len(f.buffer)+size]
	}
	f.rest = f.buffer
	return len(f.rest) > kept
}

// end is io.EOF at the end of the input, even one that cut its compression short.
func (f *framer) end() error {
	if errors.Is(f.ended, io.ErrUnexpectedEOF) {
		f.cut = true
		return io.EOF
	}
	return f.ended
}
