package results

import (
	"cmp"
	"encoding/json"
	"errors"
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
)

// FileName is what Save calls the first result in a folder.
const FileName = "result.json"

// maxFileBytes holds the longest run, of 720 hours, because WriteJSON folds a long series.
const maxFileBytes = 1 << 30

var errNotResult = errors.New("not a tickstorm result")

// WriteJSON writes the result as Save does. That of a long run is folded, as SecondsPerHistogram
// says, and is not indented.
func (r *Result) WriteJSON(w io.Writer) error {
	saved := *r
	saved.Format = cmp.Or(r.Format, Format)
	if saved.Latency == nil {
		saved.Latency = Stages{}
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // thresholds are full of "<"
	if span := SecondsPerHistogram(len(r.Series)); span > 1 {
		saved.Series, saved.Incidents = foldSeries(r.Series, span), foldIncidents(r.Incidents, span)
	} else {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(saved)
}

// Save writes result.json in dir, which it makes if need be, and returns the file's path. The file
// appears whole or not at all. Beside an earlier result it is named result-2.json, and so on.
func (r *Result) Save(dir string) (path string, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", fmt.Errorf("saving the result: %w", err)
	}
	draft, path, err := claimName(dir)
	if err != nil {
		return "", fmt.Errorf("saving the result: %w", err)
	}
	if err = errors.Join(r.WriteJSON(draft), draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return "", fmt.Errorf("saving the result: %w", errors.Join(err, os.Remove(draft.Name())))
	}
	return path, nil
}

// claimName opens the draft of the first free name. The draft is also the lock on that name, so
// runs that share a folder never pick the same one.
func claimName(dir string) (draft *os.File, path string, err error) {
	for n := 1; ; n++ {
		path = filepath.Join(dir, FileName)
		if n > 1 {
			path = filepath.Join(dir, fmt.Sprintf("result-%d.json", n))
		}
		draft, err = os.OpenFile(path+".part", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return nil, "", err
		}
		if _, err = os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			return draft, path, nil
		}
		if err = errors.Join(err, draft.Close(), os.Remove(draft.Name())); err != nil {
			return nil, "", err
		}
	}
}

// Load reads a result from its file, or from a folder that holds just one.
func Load(path string) (*Result, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		if path, err = onlyResultIn(path); err != nil {
			return nil, err
		}
		return Load(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r, err := read(file, info.Size())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

func onlyResultIn(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	savedName := regexp.MustCompile(`^result(-\d+)?\.json$`)
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() && savedName.MatchString(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	switch len(names) {
	case 0:
		return "", fmt.Errorf("%s holds no %s: %w", dir, FileName, fs.ErrNotExist)
	case 1:
		return filepath.Join(dir, names[0]), nil
	}
	return "", fmt.Errorf("%s holds several results (%s); name the one you mean", dir, strings.Join(names, ", "))
}

// Read reads a result from a stream, with Load's checks.
func Read(in io.Reader) (*Result, error) { return read(in, 0) }

func read(in io.Reader, knownBytes int64) (*Result, error) {
	errTooLarge := fmt.Errorf("%w: larger than %d MiB", errNotResult, maxFileBytes>>20)
	if knownBytes > maxFileBytes {
		return nil, errTooLarge
	}
	// Editors add byte order marks, and PowerShell redirects output as UTF-16.
	text := &io.LimitedReader{R: transform.NewReader(in, unicode.BOMOverride(transform.Nop)), N: maxFileBytes + 1}
	var saved struct {
		Result
		Messages *Messages `json:"messages"` // to tell a result from other JSON with a format
	}
	decoder := json.NewDecoder(text) // which gives up on a huge file of another kind at its start
	err := decoder.Decode(&saved)
	switch syntax, broken := errors.AsType[*json.SyntaxError](err); {
	case text.N == 0:
		return nil, errTooLarge
	case broken:
		return nil, fmt.Errorf("%w: at byte %d: %w", errNotResult, syntax.Offset, err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("%w: it ends early, at byte %d", errNotResult, maxFileBytes+1-text.N)
	case saved.Format > Format:
		return nil, fmt.Errorf("result format %d is newer than this tickstorm reads (%d); upgrade tickstorm", saved.Format, Format)
	case saved.Format > 0 && err != nil:
		return nil, fmt.Errorf("damaged result: %w", err)
	case saved.Format < 1 || saved.Messages == nil:
		return nil, fmt.Errorf(`%w: it lacks "format" or "messages"`, errNotResult)
	case decoder.More():
		return nil, fmt.Errorf("more follows the result at byte %d; keep one result to a file", decoder.InputOffset())
	case !slices.Contains([]Verdict{Pass, Fail, Invalid, ""}, saved.Verdict): // a worker's part is not judged
		return nil, fmt.Errorf("damaged result: the verdict %.40q is not pass, fail or invalid", saved.Verdict)
	}
	saved.Result.Messages = *saved.Messages
	return &saved.Result, nil
}
