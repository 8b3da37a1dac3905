// Package compare judges whether a change made things slower. It reads saved results and the
// output of go test -bench, and calls a change a regression only when it is both larger than a
// tolerance and more than noise.
package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchunit"

	"github.com/tickstorm/tickstorm/results"
)

// Samples is one side of a comparison. The zero value is empty and ready to be read into.
type Samples struct {
	// Runs are the results that count: every one read, apart from the invalid.
	Runs []*results.Result

	keys      []key // in the order first seen
	values    map[key][]sample
	better    map[string]int      // by unit, where benchmark output states it
	workloads map[string]workload // by scenario name
	settings  map[string][]string // what may differ between the sides but deserves a note
	invalid   map[string]int      // runs left out, by scenario name
	round     int                 // of a gate, from 1; 0 outside one
}

// key names one measured quantity.
type key struct {
	subject string // a scenario or a benchmark
	metric  string // "endToEnd.p99", or a benchmark's unit
	unit    string // without a prefix: "sec", not "ns"
}

type sample struct {
	value float64
	round int
}

// The metrics that are compared exactly.
const (
	lost        = "lost"
	allocations = "allocs/op"
)

func (s *Samples) prepare() {
	if s.values == nil {
		s.values, s.better, s.workloads = map[key][]sample{}, map[string]int{}, map[string]workload{}
		s.settings, s.invalid = map[string][]string{}, map[string]int{}
	}
}

func (s *Samples) add(k key, value float64) {
	if s.values[k] == nil {
		s.keys = append(s.keys, k)
	}
	s.values[k] = append(s.values[k], sample{value, s.round})
}

func (s *Samples) noteSetting(name, value string) {
	if value != "" && !slices.Contains(s.settings[name], value) {
		s.settings[name] = append(s.settings[name], value)
	}
}

func (s *Samples) has(subject string) bool {
	return slices.ContainsFunc(s.keys, func(k key) bool { return k.subject == subject })
}

func (s *Samples) addRun(run *results.Result, source string) error {
	if run.Verdict == results.Invalid {
		s.invalid[run.Name]++
		return nil
	}
	load, err := workloadOf(run, source)
	if err != nil {
		return err
	}
	if first, ok := s.workloads[run.Name]; !ok {
		s.workloads[run.Name] = load
	} else if err := first.mustEqual(load); err != nil {
		return err
	}
	s.Runs = append(s.Runs, run)
	s.noteSetting("processor", run.Machine.CPU)
	s.noteSetting("transport", run.Target.Name)
	s.noteSetting("codec", run.Workload.Codec)

	add := func(metric, unit string, value float64) { s.add(key{run.Name, metric, unit}, value) }
	for _, stage := range results.StageOrder {
		shown := []float64{50, 99}
		if stage == results.EndToEnd {
			shown = []float64{50, 90, 99, 99.9}
		}
		for _, percent := range shown {
			if ns, ok := run.Latency[stage].Percentile(percent); ok {
				add(fmt.Sprintf("%s.p%s", stage, strings.ReplaceAll(fmt.Sprint(percent), ".", "")), "sec", float64(ns)/1e9)
			}
		}
	}
	add("rate.achieved", "msg/s", run.Rate.Achieved)
	if run.Messages.Expected > 0 {
		add("rate.delivered", "msg/s", run.Rate.Delivered)
		add(lost, "msg", float64(run.Messages.Lost))
		add("duplicated", "msg", float64(run.Messages.Duplicated))
		add("reordered", "msg", float64(run.Messages.Reordered))
	}
	add("cpu", "cores", run.Generator.CPUCores)
	add("memory", "B", float64(run.Generator.PeakRSSBytes))
	return nil
}

func (s *Samples) addBenchmark(line *benchfmt.Result) error {
	subject := line.Name.String()
	if pkg := line.GetConfig("pkg"); pkg != "" {
		subject = pkg + "." + subject
	}
	valid := line.GetConfig("valid") // set on a run that tickstorm wrote as a benchmark
	if valid == "false" {
		s.invalid[subject]++
		return nil
	}
	s.noteSetting("processor", line.GetConfig("cpu"))
	for _, v := range line.Values {
		if math.IsNaN(v.Value) || math.IsInf(v.Value, 0) {
			file, number := line.Pos()
			return fmt.Errorf("%s:%d: %v %s is not a measurement", file, number, v.Value, v.Unit)
		}
		unit := tidy(v.Unit) // the reader leaves the unit of a zero as it was
		if valid == "true" {
			s.add(runMetric(subject, unit), v.Value)
		} else {
			s.add(key{subject, unit, unit}, v.Value)
		}
	}
	return nil
}

// runMetric gives a run's figure the name that it has when read from its result.
func runMetric(subject, unit string) key {
	switch percentile, isLatency := strings.CutSuffix(unit, "-sec"); {
	case isLatency:
		return key{subject, strings.Replace(percentile, "-", ".", 1), "sec"}
	case unit == "msg/s":
		return key{subject, "rate.achieved", unit}
	case unit == "delivered/s":
		return key{subject, "rate.delivered", "msg/s"}
	case unit == lost:
		return key{subject, lost, "msg"}
	}
	return key{subject, unit, unit}
}

func tidy(unit string) string {
	_, unit = benchunit.Tidy(1, unit)
	return unit
}

// betterWhen is +1 for a unit where more is better, -1 where less is, and 0 where nobody has said.
func betterWhen(unit string, sides ...*Samples) int {
	for _, side := range sides {
		if stated := side.better[unit]; stated != 0 {
			return stated
		}
	}
	switch {
	case strings.HasSuffix(unit, "/s"), strings.HasSuffix(unit, "/sec"):
		return 1
	case strings.HasSuffix(unit, "/op"), strings.Contains(unit, "sec"), unit == "B", unit == "msg", unit == "cores":
		return -1
	}
	return 0
}
