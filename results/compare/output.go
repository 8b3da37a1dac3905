package compare

import (
	"bufio"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// output is what one package's tests printed. The events of go test -json interleave packages
// and break lines anywhere, so each package is put together apart.
type output struct {
	pkg     string // empty for plain text
	lines   []line
	midLine bool
}

type line struct {
	text   []byte
	number int // in the file
}

// write adds text from one line of the file.
func (o *output) write(text string, number int) {
	for part := range strings.Lines(text) {
		if !o.midLine {
			o.lines = append(o.lines, line{number: number})
		}
		part, ended := strings.CutSuffix(part, "\n")
		last := &o.lines[len(o.lines)-1]
		last.text, o.midLine = append(last.text, part...), !ended
	}
}

var testFailure = regexp.MustCompile(`^(FAIL\b|(Benchmark\S*)?\s*--- FAIL|panic: )`)

// benchmarkText gives one line for each of the output's, fit for benchfmt. That reader takes
// trailing spaces for part of a package's name, and gives up at a line too long for a bufio.Scanner.
func (o *output) benchmarkText(file string, warn func(file string, line int, problem string)) (text []byte, err error) {
	for _, l := range o.lines {
		trimmed := strings.TrimRightFunc(string(l.text), unicode.IsSpace)
		switch {
		case testFailure.MatchString(trimmed):
			return nil, fmt.Errorf("%s:%d: the benchmarks failed: %.200q", file, l.number, strings.TrimSpace(trimmed))
		case len(trimmed) < bufio.MaxScanTokenSize:
			text = append(text, trimmed...)
		case strings.HasPrefix(trimmed, "Benchmark"):
			warn(file, l.number, fmt.Sprintf("the line is too long, in %.60q", trimmed))
		}
		text = append(text, '\n')
	}
	return text, nil
}
