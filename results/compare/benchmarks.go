package compare

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"strconv"
	"strings"

	"golang.org/x/perf/benchfmt"
)

// runPrefix starts the name of a run that tickstorm wrote as a benchmark.
const runPrefix = "Run/scenario="

// readBenchmarks adds the benchmark lines of one file, and counts them.
func (s *Samples) readBenchmarks(outputs []*output, file string) (int, error) {
	var found []*measurement
	for _, o := range outputs {
		measurements, err := s.scan(o, file)
		if err != nil {
			return 0, err
		}
		found = append(found, measurements...)
	}
	// A line has no id and may rightly repeat, so only a whole file can be known for a copy.
	// In a gate each round ran the command again.
	digest := sha256.New()
	for _, m := range found {
		fmt.Fprintln(digest, m.pkg, m.name, m.iterations, m.traits, m.figures)
	}
	if len(found) > 0 && (s.round > 0 || !s.isCopy(string(digest.Sum(nil)))) {
		for _, m := range found {
			s.add(m)
		}
	}
	return len(found), nil
}

func (s *Samples) scan(o *output, file string) (found []*measurement, err error) {
	text, err := o.benchmarkText(file, s.warn)
	if err != nil {
		return nil, err
	}
	reader := benchfmt.NewReader(bytes.NewReader(text), file)
	for reader.Scan() {
		_, number := reader.Result().Pos()
		warn := func(problem string) { s.warn(file, o.lines[number-1].number, problem) }
		switch record := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			warn(fmt.Sprintf("%s, in %.60q", record.Msg, o.lines[number-1].text))
		case *benchfmt.UnitMetadata:
			s.better[record.Unit] = reader.Units().GetBetter(record.Unit)
		case *benchfmt.Result:
			if m := benchmarkOf(record, o.pkg, warn); len(m.figures) > 0 {
				s.noteSetting("processor", record.GetConfig("cpu"))
				found = append(found, m)
			}
		}
	}
	return found, reader.Err()
}

func benchmarkOf(line *benchfmt.Result, pkg string, warn func(problem string)) *measurement {
	m := &measurement{name: line.Name.String(), pkg: cmp.Or(line.GetConfig("pkg"), pkg), iterations: line.Iters, traits: map[trait]string{}}
	isRun := strings.HasPrefix(m.name, runPrefix)
	for _, v := range line.Values {
		unit := tidy(v.Unit) // the reader leaves the unit of a zero as it was
		switch {
		case math.IsNaN(v.Value) || math.IsInf(v.Value, 0):
			warn(fmt.Sprintf("%v %q is not a measurement", v.Value, cmp.Or(v.OrigUnit, v.Unit)))
		case isRun:
			m.figures = append(m.figures, figure{runMetric(unit), v.Value})
		default:
			m.figures = append(m.figures, figure{key{unit, unit}, v.Value})
		}
	}
	if isRun {
		format, _ := strconv.Atoi(line.GetConfig("format")) // format 1 does not state it
		m.pkg, m.format, m.invalid = "", max(format, 1), line.GetConfig("valid") == "false"
		m.identity = fmt.Sprint(m.name, m.invalid, m.figures)
		return m
	}
	for _, config := range line.Config {
		m.traits[trait{configuration, config.Key}] = string(config.Value)
	}
	return m
}

// runMetric gives a run's figure the name that it has when read from its result.
func runMetric(unit string) key {
	switch percentile, isLatency := strings.CutSuffix(unit, "-sec"); {
	case isLatency:
		return key{strings.Replace(percentile, "-", ".", 1), "sec"}
	case unit == "msg/s":
		return key{"rate.achieved", unit}
	case unit == "delivered/s":
		return key{"rate.delivered", "msg/s"}
	case unit == lost:
		return key{lost, "msg"}
	case unit == failed:
		return failedRuns
	}
	return key{unit, unit}
}
