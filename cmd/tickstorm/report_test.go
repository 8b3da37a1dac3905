package main

import (
	"strings"
	"testing"
)

func TestReportCommand(t *testing.T) {
	const saved = "../../results/testdata/format1.json"
	for args, want := range map[string]struct {
		code int
		text string
	}{
		saved:                       {0, "matchday: "},
		saved + " --format JUnit":   {0, "<testsuites>"},
		saved + " " + saved:         {0, "0 of 2 runs passed"},
		saved + " --format markdwn": {2, `did you mean "markdown"`},
		"report.go":                 {2, "report.go: not a tickstorm result"},
		".":                         {2, "holds no result.json"},
		"":                          {2, "takes a result.json"},
	} {
		var output strings.Builder
		code := execute(t.Context(), strings.Fields("report "+args), nil, &output, &output)
		if code != want.code || !strings.Contains(output.String(), want.text) {
			t.Errorf("report %s: exit %d, want %d and %q:\n%s", args, code, want.code, want.text, &output)
		}
	}
}
