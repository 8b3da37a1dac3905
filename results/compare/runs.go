package compare

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tickstorm/tickstorm/results"
)

func (s *Samples) addRun(run *results.Result, source string) error {
	load, err := workloadOf(run, source)
	if err != nil {
		return err
	}
	m := &measurement{
		name: run.Name, traits: runTraits(run, load), figures: runFigures(run),
		format: run.Format, invalid: run.Verdict == results.Invalid, run: run, workload: load,
	}
	// Not the file's bytes, which change when a copy is indented or encoded another way.
	m.identity = fmt.Sprint(run.RunID, run.StartedAt.UnixNano(), run.Verdict, m.name, m.traits, m.figures)
	s.add(m)
	if !m.invalid {
		s.noteSetting("processor", run.Machine.CPU)
		s.noteSetting("transport", run.Target.Name)
		s.noteSetting("codec", run.Workload.Codec)
	}
	return nil
}

func runFigures(run *results.Result) (figures []figure) {
	add := func(metric, unit string, value float64) { figures = append(figures, figure{key{metric, unit}, value}) }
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
	failures := 0.0
	if run.Verdict == results.Fail {
		failures = 1
	}
	figures = append(figures, figure{failedRuns, failures})
	add("cpu", "cores", run.Generator.CPUCores)
	add("memory", "B", float64(run.Generator.PeakRSSBytes))
	return figures
}

func runTraits(run *results.Result, load workload) map[trait]string {
	traits := map[trait]string{{option, "codec"}: run.Workload.Codec}
	for name, value := range load.settings {
		traits[trait{loadSetting, name}] = value
	}
	if run.Fleet != nil {
		traits[trait{option, "workers"}] = strconv.Itoa(run.Fleet.Workers)
	}
	addEndpoint(traits, "", run.Target)
	if run.SubscribeTo != nil {
		addEndpoint(traits, "subscribeTo", *run.SubscribeTo)
	}
	return traits
}

var port = regexp.MustCompile(`:\d+\b`)

func addEndpoint(traits map[trait]string, role string, t results.Transport) {
	location, query, _ := strings.Cut(t.URL, "?")
	name := t.Name
	if t.Embedded != "" { // on a new port each time
		name = "embedded:" + t.Name
		location = name
	}
	traits[trait{protocol, role}] = name
	traits[trait{server, role}] = port.ReplaceAllString(location, "")
	traits[trait{address, role}] = location
	if role != "" {
		role += "."
	}
	traits[trait{option, role + "query"}] = query
	for name, value := range t.Settings {
		traits[trait{option, role + name}] = value
	}
}
