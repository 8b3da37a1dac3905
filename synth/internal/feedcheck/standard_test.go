package feedcheck

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"testing"
)

func official(t *testing.T) (*Standard, fs.FS) {
	t.Helper()
	shared := os.Getenv("TICKSTORM_SHARED")
	if shared == "" {
		t.Skip("TICKSTORM_SHARED is not set, so the official OpenBook files are not at hand")
	}
	files := os.DirFS(filepath.Join(shared, "openbook"))
	standard, err := LoadStandard(files)
	if err != nil {
		t.Fatal(err)
	}
	return standard, files
}

func TestSchemasGiveTheOfficialVerdicts(t *testing.T) {
	standard, files := official(t)
	manifest, err := fs.ReadFile(files, "manifest.json")
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		File, Schema string
		Valid        bool
	}
	if err := json.Unmarshal(manifest, &cases); err != nil {
		t.Fatal(err)
	}
	verdicts := map[bool]int{}
	for _, c := range cases {
		text, err := fs.ReadFile(files, c.File)
		if err != nil {
			t.Fatal(err)
		}
		if err := standard.validate(text, path.Base(c.Schema)); (err == nil) != c.Valid {
			t.Errorf("%s: valid should be %v, got %v", c.File, c.Valid, err)
		}
		verdicts[c.Valid]++
	}
	if verdicts[true] < 20 || verdicts[false] < 10 {
		t.Errorf("too few official cases: %v", verdicts)
	}
}

func TestTopicsFollowTheSpec(t *testing.T) {
	standard, _ := official(t)
	for _, c := range []struct{ object, action, id, want string }{
		{"odds", "change", "f1", "openbook/v1/p/soccer/fixture/f1/odds/change"},
		{"toss", "create", "t1", "openbook/v1/p/soccer/toss/t1/create"},
		{"publisher", "heartbeat", "", "openbook/v1/p/publisher/heartbeat"},
		{"league", "change", "l1", ""},
		{"weather", "create", "w1", ""},
		{"score", "update", "", ""},
		{"score", "update", "a/b", ""},
	} {
		m := message{Publisher: "p", Sport: "soccer", Object: c.object, Action: c.action, ID: c.id}
		if got := standard.topic(&m); got != c.want {
			t.Errorf("%s/%s of %q: topic %q, want %q", c.object, c.action, c.id, got, c.want)
		}
	}
	if words := standard.Vocabulary(); len(words) != 15+7 {
		t.Errorf("want 15 objects and 7 actions, got %v", words)
	}
}
