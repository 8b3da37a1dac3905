package compare

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tickstorm/tickstorm/results"
)

// maxInputBytes bounds one file, or what one command prints.
const maxInputBytes = 256 << 20

// sampleExtensions are the files that are read from a folder.
var sampleExtensions = []string{".json", ".txt", ".bench"}

// Load reads a file, or a folder and those below it. From a folder it reads every .json, .txt
// and .bench file, but only the first kind beside a result.json.
func Load(path string) (*Samples, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	samples := &Samples{}
	if !info.IsDir() {
		return samples, samples.readFile(path)
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		file := filepath.Join(path, name)
		if err != nil || entry.IsDir() || !holdsSamples(file) {
			return err
		}
		return samples.readFile(file)
	})
	if err == nil && samples.values == nil {
		err = fmt.Errorf("%s holds no %s file to compare", path, strings.Join(sampleExtensions, " or "))
	}
	return samples, err
}

func holdsSamples(file string) bool {
	extension := strings.ToLower(filepath.Ext(file))
	if _, err := os.Stat(filepath.Join(filepath.Dir(file), results.FileName)); err == nil && extension != ".json" {
		return false // a rendering of that result, which would count it twice
	}
	return !strings.HasPrefix(filepath.Base(file), ".") && slices.Contains(sampleExtensions, extension)
}

func (s *Samples) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return s.Read(file, path)
}

// Read adds the results and benchmark lines of a text, which may mix them with each other and
// with log lines. The name is for errors. A text with neither is an error.
func (s *Samples) Read(r io.Reader, name string) error {
	s.prepare()
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, maxInputBytes+1))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if len(text) > maxInputBytes {
		return fmt.Errorf("%s is larger than %d MiB", name, maxInputBytes>>20)
	}
	rest, runs, err := s.readRuns(text, name)
	if err != nil {
		return err
	}
	lines, err := s.readBenchmarks(rest, name)
	if err == nil && runs+lines == 0 {
		err = fmt.Errorf("%s holds neither a tickstorm result nor a line of go test -bench output", name)
	}
	return err
}

var (
	documentStart = regexp.MustCompile(`^[ \t]*\{\s*"`)
	testFailure   = regexp.MustCompile(`^(FAIL\b|\s*--- FAIL|panic: )`)
	newline       = []byte{'\n'}
)

// readRuns takes the JSON documents out of a text. What is left keeps its line numbers.
func (s *Samples) readRuns(text []byte, name string) (rest []byte, runs int, err error) {
	for number := 1; len(text) > 0; {
		if !documentStart.Match(text) {
			line, after, _ := bytes.Cut(text, newline)
			if testFailure.Match(line) {
				return nil, 0, fmt.Errorf("%s:%d: the benchmarks failed: %q", name, number, bytes.TrimSpace(line))
			}
			rest = append(append(rest, line...), '\n')
			text, number = after, number+1
			continue
		}
		var members map[string]json.RawMessage
		decoder := json.NewDecoder(bytes.NewReader(text))
		if err := decoder.Decode(&members); err != nil {
			return nil, 0, fmt.Errorf("%s:%d: the JSON that starts here is damaged: %w", name, number, err)
		}
		document := text[:decoder.InputOffset()]
		if members["format"] != nil && members["messages"] != nil {
			run, err := results.Read(bytes.NewReader(document))
			if err != nil {
				return nil, 0, fmt.Errorf("%s:%d: %w", name, number, err)
			}
			if err := s.addRun(run, name); err != nil {
				return nil, 0, err
			}
			runs++
		}
		lines := bytes.Count(document, newline)
		rest = append(rest, bytes.Repeat(newline, lines)...)
		text, number = text[len(document):], number+lines
	}
	return rest, runs, nil
}

func (s *Samples) readBenchmarks(text []byte, name string) (lines int, err error) {
	reader := benchfmt.NewReader(bytes.NewReader(text), name)
	for reader.Scan() {
		switch record := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			return 0, record
		case *benchfmt.UnitMetadata:
			s.better[record.Unit] = reader.Units().GetBetter(record.Unit)
		case *benchfmt.Result:
			if err := s.addBenchmark(record); err != nil {
				return 0, err
			}
			lines++
		}
	}
	return lines, reader.Err()
}
