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
	if err == nil && len(samples.measurements) == 0 {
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

// Read adds the results, benchmark lines and go test -json events of a text, which may mix them
// with each other and with log lines. The name is for errors. A text with no sample is an error.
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
	warned := len(s.Warnings)
	outputs, runs, err := s.readDocuments(text, name)
	if err != nil {
		return err
	}
	lines, err := s.readBenchmarks(outputs, name)
	if err == nil && runs+lines == 0 {
		err = fmt.Errorf("%s holds neither a tickstorm result nor a line of go test -bench output", name)
		if len(s.Warnings) > warned {
			err = fmt.Errorf("%w that can be read: %s", err, s.Warnings[warned])
		}
	}
	return err
}

var (
	// A run of several targets prints its results as an array.
	documentStart = regexp.MustCompile(`^([ \t]*[\[,]?[ \t]*)\{\s*"`)
	// Other JSON that is damaged is a log line, but a damaged result may be the run that failed.
	resultStart = regexp.MustCompile(`^\{(\s*\n|.*"(format|verdict|runId)")`)
	newline     = []byte{'\n'}
)

// document is as much of a JSON object as tells a result and an event of go test from a log line.
type document struct {
	Format, Messages        json.RawMessage
	Action, Package, Output any
}

// readDocuments adds the results in a text, and returns what tests printed around them.
func (s *Samples) readDocuments(text []byte, name string) (outputs []*output, runs int, err error) {
	plain := &output{}
	outputOf := func(pkg string) *output {
		if i := slices.IndexFunc(outputs, func(o *output) bool { return o.pkg == pkg }); i >= 0 {
			return outputs[i]
		}
		outputs = append(outputs, &output{pkg: pkg})
		return outputs[len(outputs)-1]
	}
	for number := 1; len(text) > 0; {
		start := documentStart.FindSubmatch(text)
		if start != nil {
			text = text[len(start[1]):]
		}
		taken, _, _ := bytes.Cut(text, newline)
		if start == nil {
			plain.write(string(taken)+"\n", number)
		} else if d, size, err := decodeDocument(text); err == nil {
			taken = text[:size]
			pkg, _ := d.Package.(string)
			switch printed, _ := d.Output.(string); {
			case d.Format != nil && d.Messages != nil:
				run, err := results.Read(bytes.NewReader(taken))
				if err == nil {
					err = s.addRun(run, name)
				}
				if err != nil {
					return nil, 0, fmt.Errorf("%s:%d: %w", name, number, err)
				}
				runs++
			case d.Action == "output":
				outputOf(pkg).write(printed, number)
			case d.Action == "fail" && pkg != "":
				outputOf(pkg).midLine = false
				outputOf(pkg).write("FAIL "+pkg+"\n", number)
			}
		} else if resultStart.Match(text) {
			return nil, 0, fmt.Errorf("%s:%d: the JSON that starts here is damaged: %w", name, number, err)
		} else {
			s.warn(name, number, fmt.Sprintf("the JSON is damaged, in %.60q", taken))
		}
		rest, ended := bytes.CutPrefix(text[len(taken):], newline)
		text, number = rest, number+bytes.Count(taken, newline)
		if ended {
			number++
		}
	}
	return append(outputs, plain), runs, nil
}

func decodeDocument(text []byte) (d document, size int64, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	err = decoder.Decode(&d)
	return d, decoder.InputOffset(), err
}
