package fleet

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/results"
)

// line is one line of a worker's output. A result is printed bare, so that the last line of
// worker 0's log is a result.json.
type line struct {
	Listening string          `json:"listening,omitempty"`
	Progress  *bench.Progress `json:"progress,omitempty"`
	failure
	Format int `json:"format,omitempty"`
}

// output is what has been read of a worker's.
type output struct {
	progress func(bench.Progress)
	heard    bool
	result   *results.Result
	failure
	stray string // the first line that was not ours, such as a panic
}

const maxLineBytes = 1 << 30

func (o *output) read(from io.Reader) (enough bool) {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, maxLineBytes)
	for o.result == nil && o.Failure == "" && lines.Scan() {
		var next line
		if json.Unmarshal(lines.Bytes(), &next) != nil {
			o.stray = cmp.Or(o.stray, fmt.Sprintf("%.200q", strings.TrimSpace(lines.Text())))
			continue
		}
		o.heard, o.failure = true, next.failure
		if next.Progress != nil && o.progress != nil {
			o.progress(*next.Progress)
		}
		if next.Format != 0 {
			var err error
			if o.result, err = results.Read(bytes.NewReader(lines.Bytes())); err != nil {
				o.Failure = fmt.Sprintf("reading the fleet's result: %v; the image must hold this release of tickstorm", err)
			}
		}
	}
	return o.result != nil || o.Failure != ""
}
