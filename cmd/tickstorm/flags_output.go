package main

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
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/results/report"
)

// outputFlags say where results go.
type outputFlags struct {
	dir  string
	json bool
}

func (o *outputFlags) register(cmd *cobra.Command) {
	addSection(cmd, "Output", func(flags *pflag.FlagSet) {
		flags.StringVar(&o.dir, "out", "", "write result.json and report.html in `DIR` (default results/runs/<time>-<scenario>)")
		flags.BoolVar(&o.json, "json", false, "print the result as JSON, alone, on stdout")
	})
}

// prepare chooses the folder and proves that it can be written, so that no run is wasted. It leaves
// nothing behind.
func (o *outputFlags) prepare(scenarioName string) error {
	surviveClosedPipes()
	o.dir = cmp.Or(o.dir, filepath.Join("results", "runs", time.Now().Format("20060102-150405-")+folderName(scenarioName)))
	existing := o.dir
	for {
		if _, err := os.Lstat(existing); !errors.Is(err, fs.ErrNotExist) || existing == filepath.Dir(existing) {
			break
		}
		existing = filepath.Dir(existing)
	}
	trial, err := os.MkdirTemp(existing, ".tickstorm")
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write results to %s (%w); name another folder with --out", o.dir, cause.Err)
	}
	return cmp.Or(err, os.Remove(trial))
}

var unsafeInNames = regexp.MustCompile(`[^\pL\pN_=]+`)

// folderName makes any text into one short, portable part of a path.
func folderName(text string) string {
	return cmp.Or(strings.Trim(fmt.Sprintf("%.50s", unsafeInNames.ReplaceAllString(text, "-")), "-"), "run")
}

// save writes a result and its report into a folder below --out, or into --out itself.
func (o *outputFlags) save(cmd *cobra.Command, r *results.Result, subfolder string) error {
	r.Command = commandLine(cmd)
	resultPath, err := r.Save(filepath.Join(o.dir, subfolder))
	if err != nil {
		return err
	}
	// result-2.json, beside an earlier result, gets report-2.html.
	number := 1
	_, _ = fmt.Sscanf(filepath.Base(resultPath), "result-%d.json", &number) // the first has no number
	reportPath, err := writeNumbered(filepath.Join(filepath.Dir(resultPath), "report.html"), number, func(w io.Writer) error {
		return report.Render(w, "html", r)
	})
	if err != nil {
		return fmt.Errorf("saved %s, but not its report: %w", resultPath, err)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Saved %s and %s\n\n", resultPath, filepath.Base(reportPath))
	return nil
}

// summaries is where text for people goes: stdout, unless JSON has that to itself.
func (o *outputFlags) summaries(cmd *cobra.Command) io.Writer {
	if o.json {
		return cmd.ErrOrStderr()
	}
	return cmd.OutOrStdout()
}

// finish saves a command's only result, shows it whether or not that worked, and returns what the
// command should.
func (o *outputFlags) finish(cmd *cobra.Command, r *results.Result) error {
	saveErr := o.save(cmd, r, "")
	showErr := report.Render(o.summaries(cmd), "text", r)
	if o.json {
		showErr = r.WriteJSON(cmd.OutOrStdout())
	}
	return cmp.Or(errors.Join(saveErr, unlessPipeClosed(showErr)), cmd.Context().Err(), exitFor(r.Verdict))
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
