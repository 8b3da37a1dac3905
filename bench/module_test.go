package bench_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func goCommand(t *testing.T, dir string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Dir, command.Env = dir, append(os.Environ(), "GOFLAGS=")
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}

func TestBenchAloneNeedsFewModules(t *testing.T) {
	paths := strings.Fields(goCommand(t, ".", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", "."))
	if modules := slices.Compact(slices.Sorted(slices.Values(paths))); len(modules) > 25 {
		t.Errorf("%d modules: %q", len(modules), modules)
	}
}

// Another module cannot import internal packages, so this proves that the public ones are enough.
func TestAnotherModuleAddsATransport(t *testing.T) {
	dir := t.TempDir()
	repository, err := filepath.Abs("..")
	if err == nil {
		err = os.CopyFS(dir, os.DirFS("testdata/lines"))
	}
	if err != nil {
		t.Fatal(err)
	}
	goCommand(t, dir, "mod", "init", "example.com/lines")
	goCommand(t, dir, "work", "init", ".", repository)
	if out := goCommand(t, dir, "test", "-count=1", "-v", "."); strings.Count(out, "--- PASS") < 10 {
		t.Errorf("too few tests ran:\n%s", out)
	}
}
