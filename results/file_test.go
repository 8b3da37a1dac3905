package results_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/tickstorm/tickstorm/results"
	"golang.org/x/text/encoding/unicode"
)

// firstFormat was saved by the first release, with every field set. It is never regenerated.
const firstFormat = "testdata/format1.json"

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestFirstFormatOpensWhole(t *testing.T) {
	r, err := results.Load(firstFormat)
	if err != nil {
		t.Fatal(err)
	}
	var again bytes.Buffer
	var before, after any
	if err := errors.Join(r.WriteJSON(&again), json.Unmarshal(readFile(t, firstFormat), &before), json.Unmarshal(again.Bytes(), &after)); err != nil {
		t.Fatal(err)
	}
	delete(before.(map[string]any), "format")
	requireKept(t, "result", before, after)
}

// requireKept allows later releases to add fields.
func requireKept(t *testing.T, path string, before, after any) {
	switch before := before.(type) {
	case map[string]any:
		object, _ := after.(map[string]any)
		for key, value := range before {
			requireKept(t, path+"."+key, value, object[key])
		}
	case []any:
		list, _ := after.([]any)
		if len(list) != len(before) {
			t.Fatalf("%s has %d items, and had %d", path, len(list), len(before))
		}
		for i, value := range before {
			requireKept(t, path+"[]", value, list[i])
		}
	default:
		if before != after {
			t.Errorf("%s is %v, and was %v", path, after, before)
		}
	}
}

func TestSaveAndLoad(t *testing.T) {
	dir, want := filepath.Join(t.TempDir(), "new", "folder"), judged(lose(1))
	want.Format, want.Scenario = results.Format, json.RawMessage("{}")
	path, err := want.Save(dir)
	if err != nil || path != filepath.Join(dir, "result.json") {
		t.Fatal(path, err)
	}
	for _, from := range []string{path, dir} {
		if got, err := results.Load(from); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", from, got, err)
		}
	}
}

func TestSaveNeverReplacesAResult(t *testing.T) {
	dir, paths := t.TempDir(), make([]string, 8)
	var saves sync.WaitGroup
	for i := range paths {
		saves.Go(func() { paths[i], _ = (&results.Result{WindowNs: int64(i)}).Save(dir) })
	}
	saves.Wait()
	for i, path := range paths {
		if r, err := results.Load(path); err != nil || r.WindowNs != int64(i) {
			t.Errorf("save %d at %q: %v", i, path, err)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != len(paths) {
		t.Errorf("left %v", entries)
	}
	if _, err := results.Load(dir); err == nil || !strings.Contains(err.Error(), "several results") {
		t.Errorf("loading the folder: %v", err)
	}
}

func TestFailedSaveLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	_, err := (&results.Result{Scenario: json.RawMessage("{")}).Save(dir)
	if entries, _ := os.ReadDir(dir); err == nil || len(entries) > 0 {
		t.Errorf("%v, leaving %v", err, entries)
	}
}

func TestReadTakesFilesAsEditorsSaveThem(t *testing.T) {
	clean := readFile(t, firstFormat)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(clean)
	want, _ := results.Read(bytes.NewReader(clean))
	for name, data := range map[string][]byte{"BOM and CRLF": append([]byte("\uFEFF"), bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n"))...), "UTF-16": wide} {
		if got, err := results.Read(bytes.NewReader(data)); err != nil || !reflect.DeepEqual(reloaded(t, got), reloaded(t, want)) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestLoadSaysWhatIsWrong(t *testing.T) {
	path := filepath.Join(t.TempDir(), "input.json")
	for content, want := range map[string]string{
		``:                               "not a tickstorm result",
		`BenchmarkX 1 2 ns/op`:           "not a tickstorm result",
		`[1]`:                            "not a tickstorm result",
		`null`:                           "not a tickstorm result",
		`{"format":1}`:                   "not a tickstorm result",
		`{"format":"csv","messages":{}}`: "not a tickstorm result",
		`{"format":1,"messages":{"lo`:    "at byte 27",
		`{"format":1,"messages":{}} {}`:  "one result to a file",
		`{"format":1,"messages":{},"verdict":"Invalid"}`:           "not pass, fail or invalid",
		`{"format":3,"messages":[]}`:                               "upgrade tickstorm",
		`{"format":1,"messages":{},"payloadSizes":"AQ=="}`:         "histogram is damaged",
		`{"format":1,"messages":{},"latency":{"ack":{"count":1}}}`: "lacks its histogram",
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := results.Load(path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: %v, want %s", content, err, want)
		}
	}
	if _, err := results.Load(filepath.Dir(path)); err == nil || !strings.Contains(err.Error(), "holds no result.json") {
		t.Errorf("a folder without a result: %v", err)
	}
	if err := os.Truncate(path, 1<<30+1); err != nil {
		t.Fatal(err)
	}
	if _, err := results.Load(path); err == nil || !strings.Contains(err.Error(), "larger than") {
		t.Errorf("a huge file: %v", err)
	}
}
