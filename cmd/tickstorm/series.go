package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/results/report"
)

const sideBySideFile = "side-by-side.html"

// job is one measurement. Its label tells it from the others of the same command.
type job struct {
	label  string
	config bench.Config
}

// jobsFor makes a job for each target. The variant says what else is special about them, if anything.
func jobsFor(configs []bench.Config, variant string) []job {
	var jobs []job
	for _, config := range configs {
		label := variant
		if len(configs) > 1 {
			label = strings.TrimSpace(transport.MaskURL(config.Target) + " " + variant)
		}
		config.StartBroker = startChildBroker
		jobs = append(jobs, job{label, config})
	}
	return jobs
}

// measureFunc turns a configuration into a result, showing its progress.
type measureFunc func(config bench.Config, progress *display) (*results.Result, error)

// measureAll measures each job in turn, and saves and shows the results.
func measureAll(cmd *cobra.Command, jobs []job, output *outputFlags, measure measureFunc) error {
	if err := output.prepare(jobs[0].config.Scenario.Name); err != nil {
		return err
	}
	if len(jobs) > 1 {
		return measureSeries(cmd, jobs, output, measure)
	}
	r, err := jobs[0].measure(cmd, measure)
	if err != nil {
		return err
	}
	return output.finish(cmd, r)
}

func (j job) explain(err error) error {
	if err == nil || j.label == "" {
		return err
	}
	return fmt.Errorf("%s: %w", j.label, err)
}

func (j job) measure(cmd *cobra.Command, measure measureFunc) (*results.Result, error) {
	progress := newDisplay(cmd.ErrOrStderr())
	defer progress.clear()
	j.config.Progress = progress.update
	r, err := measure(j.config, progress)
	return r, j.explain(err)
}

// measureSeries saves each result as it comes, and goes on past a job that cannot start.
func measureSeries(cmd *cobra.Command, jobs []job, output *outputFlags, measure measureFunc) error {
	// A mistake in a later job is found before the earlier ones have taken their time.
	for _, job := range jobs {
		if err := bench.Check(job.config); err != nil {
			return job.explain(err)
		}
	}
	var labels []string
	var runs []*results.Result
	var problems []error
	for i, job := range jobs {
		if cmd.Context().Err() != nil {
			break
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "%d of %d: %s\n", i+1, len(jobs), report.Printable(job.label))
		r, err := job.measure(cmd, measure)
		if err == nil {
			labels, runs = append(labels, job.label), append(runs, r)
			err = output.save(cmd, r, fmt.Sprintf("%d-%s", i+1, folderName(job.label)))
		}
		problems = append(problems, err)
	}
	if len(runs) == 0 {
		return cmp.Or(errors.Join(problems...), cmd.Context().Err())
	}
	problems = append(problems, output.publishSideBySide(cmd, labels, runs))
	return cmp.Or(errors.Join(problems...), cmd.Context().Err(), exitFor(results.WorstVerdict(runs...)))
}

func (o *outputFlags) publishSideBySide(cmd *cobra.Command, labels []string, runs []*results.Result) error {
	path, err := writeNumbered(filepath.Join(o.dir, sideBySideFile), 1, func(w io.Writer) error { return report.SideBySide(w, "html", labels, runs) })
	if err == nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "Saved %s\n\n", path)
	}
	showErr := report.SideBySide(o.summaries(cmd), "text", labels, runs)
	if o.json {
		showErr = writeJSONArray(cmd.OutOrStdout(), runs)
	}
	return errors.Join(err, unlessPipeClosed(showErr))
}

func writeJSONArray(w io.Writer, runs []*results.Result) error {
	var items []json.RawMessage
	for _, r := range runs {
		var item bytes.Buffer
		if err := r.WriteJSON(&item); err != nil {
			return err
		}
		items = append(items, item.Bytes())
	}
	return writeJSON(w, items)
}
