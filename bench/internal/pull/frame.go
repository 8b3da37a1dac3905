package pull

import (
	"bufio"
	"bytes"
	"encoding/json"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/tickstorm/tickstorm/synth/openbook/scan"
)

// A batch is one JSON object, laid out so that it can also be read a line at a time: its head up to
// recordsStart, one record on each line, then batchEnd.
const (
	recordsStart = `,"records":[`
	batchEnd     = `]}`
)

type batchHead struct {
	Through uint64 `json:"through"`
	Newest  uint64 `json:"newest"`
	Next    string `json:"next,omitempty"`
}

const writeBufferBytes = 32 << 10

// timedWriter gives up on a client that stops reading.
type timedWriter struct {
	w        http.ResponseWriter
	patience time.Duration // for each write
	until    time.Time     // for all of them, unless zero
}

func (t *timedWriter) Write(data []byte) (int, error) {
	deadline := time.Now().Add(t.patience)
	if !t.until.IsZero() && t.until.Before(deadline) {
		deadline = t.until
	}
	control := http.NewResponseController(t.w)
	if err := control.SetWriteDeadline(deadline); err != nil {
		return 0, err
	}
	if n, err := t.w.Write(data); err != nil {
		return n, err
	}
	return len(data), control.Flush()
}

func (x *exchange) writeBatch(head batchHead, records iter.Seq[record]) {
	x.w.Header().Set("Content-Type", "application/json")
	out := bufio.NewWriterSize(&timedWriter{x.w, x.limits.write, time.Now().Add(x.limits.body)}, writeBufferBytes)
	line, _ := json.Marshal(head) // numbers and a string
	line = append(line[:len(line)-1], recordsStart...)
	separator := "\n"
	for r := range records {
		if _, err := out.Write(append(line, separator...)); err != nil {
			return
		}
		line, separator = appendRecord(line[:0], r), ",\n"
	}
	_, _ = out.Write(append(line, "\n"+batchEnd+"\n"...))
	_ = out.Flush() // the client notices a body without its end
}

// appendRecord frames a message on one line.
func appendRecord(line []byte, r record) []byte {
	line = strconv.AppendUint(append(line, `{"seq":`...), r.sequence, 10)
	line = scan.Quote(append(line, `,"topic":`...), string(r.topic))
	line = append(line, `,"envelope":`...)
	payload := r.payload
	for _, lineBreak := range []string{"\n", "\r"} { // in JSON these can only be white space
		if bytes.IndexByte(payload, lineBreak[0]) >= 0 {
			payload = bytes.ReplaceAll(payload, []byte(lineBreak), nil)
		}
	}
	return append(append(line, payload...), '}')
}
