// Package compare judges whether a change made things slower. It reads saved results and the
// output of go test -bench, and calls a change a regression only when it is both larger than a
// tolerance and more than noise.
package compare

import (
	"fmt"
	"slices"

	"github.com/tickstorm/tickstorm/results"
)

// maxWarnings keeps a benchmark that logs on every line from burying the verdict.
const maxWarnings = 10

// Samples is one side of a comparison. The zero value is empty and ready to be read into.
type Samples struct {
	// Runs are the results that count: every one read, apart from copies and the invalid.
	Runs []*results.Result
	// Warnings name the first few lines that could not be read.
	Warnings []string

	measurements []*measurement
	seen         map[string]bool     // the identities of runs, and of files of benchmarks
	better       map[string]int      // by unit, where benchmark output states it
	settings     map[string][]string // what may differ between the sides but deserves a note
	copies       int
	badLines     int
	invalidRuns  int // copies included
	round        int // of a gate, from 1; 0 outside one
}

// measurement is one run, or one line of a benchmark.
type measurement struct {
	name       string // of the scenario or the benchmark
	pkg        string // of a benchmark
	traits     map[trait]string
	figures    []figure
	round      int
	iterations int // of a benchmark

	// Only a run has the rest.
	identity string // equal between copies
	format   int
	invalid  bool
	run      *results.Result // nil when it was written as a benchmark
	workload workload
}

// key names one measured quantity.
type key struct {
	metric string // "endToEnd.p99", or a benchmark's unit
	unit   string // without a prefix: "sec", not "ns"
}

type figure struct {
	key
	value float64
}

func (s *Samples) prepare() {
	if s.seen == nil {
		s.seen, s.better, s.settings = map[string]bool{}, map[string]int{}, map[string][]string{}
	}
}

func (s *Samples) add(m *measurement) {
	if m.invalid {
		s.invalidRuns++
	}
	if m.identity != "" && s.isCopy(m.identity) {
		return
	}
	m.round = s.round
	s.measurements = append(s.measurements, m)
	if m.run != nil && !m.invalid {
		s.Runs = append(s.Runs, m.run)
	}
}

// isCopy reports whether the identity was met before, and counts it if so.
func (s *Samples) isCopy(identity string) bool {
	if s.seen[identity] {
		s.copies++
		return true
	}
	s.seen[identity] = true
	return false
}

func (s *Samples) noteSetting(name, value string) {
	if value != "" && !slices.Contains(s.settings[name], value) {
		s.settings[name] = append(s.settings[name], value)
	}
}

func (s *Samples) warn(file string, line int, problem string) {
	if s.badLines++; s.badLines <= maxWarnings {
		s.Warnings = append(s.Warnings, fmt.Sprintf("%s:%d: %s", file, line, problem))
	}
}

func (s *Samples) hasMetric(name string) bool {
	return slices.ContainsFunc(s.measurements, func(m *measurement) bool {
		return slices.ContainsFunc(m.figures, func(f figure) bool { return f.isNamed(name) })
	})
}
