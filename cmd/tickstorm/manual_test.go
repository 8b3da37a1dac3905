package main

import (
	"cmp"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	repository = "../.."
	readme     = repository + "/README.md"
)

var (
	codeBlock   = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func pages(t *testing.T) []string {
	docs, err := filepath.Glob(repository + "/docs/*.md")
	if err != nil || len(docs) == 0 {
		t.Fatalf("no manual: %v", err)
	}
	return append(docs, readme)
}

func readPage(t *testing.T, page string) string {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func shellExamples(t *testing.T, page string) (lines string) {
	for _, block := range codeBlock.FindAllStringSubmatch(readPage(t, page), -1) {
		if block[1] == "sh" {
			lines += block[2]
		}
	}
	return lines
}

func TestLinksResolve(t *testing.T) {
	prose := func(page string) string { return codeBlock.ReplaceAllString(readPage(t, page), "") }
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(prose(page), -1) {
			to, err := url.Parse(match[1])
			if err != nil {
				t.Fatalf("%s: %v", page, err)
			}
			if to.IsAbs() {
				continue
			}
			file := filepath.Join(filepath.Dir(page), cmp.Or(to.Path, filepath.Base(page)))
			isAnchor := func(title []string) bool {
				return to.Fragment == strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")
			}
			if _, err := os.Stat(file); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if to.Fragment != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(prose(file), -1), isAnchor) {
				t.Errorf("%s: no heading for %s", page, to)
			}
		}
	}
}

// shortening is appended to the README's commands. The limit keeps a slow machine from failing them.
var shortening = map[string]string{
	"run":      "--fixtures 8 --warmup 0 --duration 1500ms --threshold endToEnd.p99<1m",
	"capacity": "--fixtures 8 --warmup 0 --duration 300ms --threshold endToEnd.p99<1m --max 2000",
}

func TestReadmeCommandsRun(t *testing.T) {
	ran := 0
	for line := range strings.Lines(shellExamples(t, readme)) {
		words := exampleWords(strings.Replace(line, "go run ./cmd/tickstorm", "tickstorm", 1))
		if len(words) < 2 {
			continue
		}
		ran++
		t.Run(strings.Join(words, " "), func(t *testing.T) {
			dir, args := t.TempDir(), append(words[1:], strings.Fields(shortening[words[1]])...)
			switch {
			case words[0] == "make":
				if _, err := exec.LookPath("make"); err != nil {
					t.Skip("no make")
				}
				dir, args = repository, append(words[1:], "--dry-run") // or this test would run itself
			case words[0] != "tickstorm":
				t.Fatal("this test does not know how to run that")
			case strings.Contains(strings.Join(words, " "), "://"):
				args = append(args, "--dry-run") // the reader's own broker
			}
			for tries := 1; ; tries++ {
				var stderr strings.Builder
				cmd := exec.CommandContext(t.Context(), words[0], args...)
				cmd.Dir, cmd.Stderr = dir, &stderr
				stdout, err := cmd.Output()
				if err == nil && len(stdout) > 0 {
					return
				}
				// A busy machine can stall a run, which is then rightly invalid.
				if exitCodeOf(err) != int(exitInvalid) || !strings.Contains(string(stdout), "tickstorm stalled") || tries == 8 {
					t.Fatalf("%v\n%s%.2000s", err, &stderr, stdout)
				}
			}
		})
	}
	if ran == 0 {
		t.Error("the README has no commands")
	}
}

// exampleWords splits a line of shell, as far as any redirection. Examples use only single quotes.
func exampleWords(line string) []string {
	var words []string
	for _, word := range exampleWord.FindAllString(line, -1) {
		if slices.Contains([]string{">", "|", "&", "#", "\\"}, word) {
			break
		}
		words = append(words, strings.Trim(word, `'"`))
	}
	return words
}

var exampleWord = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)

// Every example in help and in the manual must parse, and its workload must be valid.
func TestExamplesAreValid(t *testing.T) {
	texts := []string{newRoot().Example}
	for _, cmd := range commands() {
		if cmd.Example == "" {
			t.Errorf("%s has no example", cmd.Name())
		}
		texts = append(texts, cmd.Example)
	}
	for _, page := range pages(t) {
		texts = append(texts, shellExamples(t, page))
	}
	for line := range strings.Lines(strings.Join(texts, "\n")) {
		if words := exampleWords(line); len(words) > 1 && words[0] == "tickstorm" {
			if err := checkExample(words[1:]); err != nil {
				t.Errorf("%s: %v", strings.TrimSpace(line), err)
			}
		}
	}
}

func checkExample(args []string) error {
	root := newRoot()
	root.InitDefaultCompletionCmd()
	cmd, rest, err := root.Find(args)
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	positional := cmd.Flags().Args()
	if err := cmp.Or(cmd.ValidateArgs(positional), cmd.ValidateFlagGroups()); err != nil {
		return err
	}
	namesFile := len(positional) > 0 && strings.Contains(positional[0], ".")
	if !strings.Contains(cmd.Use, "[SCENARIO]") || namesFile {
		return nil
	}
	workload := workloadFlags{flags: cmd.Flags()}
	workload.thresholds, _ = cmd.Flags().GetStringArray("threshold") // not every command has them
	_, err = workload.scenario(positional)
	return err
}
