package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/results/report"
	"github.com/tickstorm/tickstorm/scenarios"
)

// plan is what --dry-run prints for one job.
type plan struct {
	Label string `json:"label,omitempty"`
	*bench.Outline
	Scenario *scenarios.Scenario `json:"scenario"`
	replays  bool
}

func showPlans(ctx context.Context, w io.Writer, jobs []job, asJSON bool) error {
	var plans []plan
	var texts []string
	for _, job := range jobs {
		outline, err := bench.PlanContext(ctx, job.config)
		if err != nil {
			return job.explain(err)
		}
		p := plan{job.label, outline, job.config.Scenario, job.config.Replay != nil}
		plans, texts = append(plans, p), append(texts, p.text())
	}
	switch {
	case asJSON && len(plans) == 1:
		return writeJSON(w, plans[0])
	case asJSON:
		return writeJSON(w, plans)
	}
	_, err := fmt.Fprint(w, strings.Join(texts, "\n"))
	return err
}

func (p plan) text() string {
	var text strings.Builder
	row := func(name string, values ...string) {
		if len(values) == 0 {
			values = []string{"none"}
		}
		for _, value := range values {
			fmt.Fprintf(&text, "%-12s %s\n", name, report.Printable(value))
			name = ""
		}
	}
	s := p.Scenario
	rate := fmt.Sprintf("%s msg/s, with a mean of %s", report.Number(p.PeakRate), report.Number(p.MeanRate))
	if s.Pace() == scenarios.Unpaced {
		rate = "unpaced: as fast as the broker takes them"
	} else if p.Covered < s.End() {
		rate += fmt.Sprintf(", in the first %v", p.Covered)
	}
	row("Scenario", strings.TrimSpace(s.Name+" "+p.Label))
	length := s.Duration.String()
	if p.replays && s.Duration == bench.WholeRecording {
		length = "the whole recording"
	}
	row("Length", fmt.Sprintf("%s after a warm-up of %v", length, s.Warmup))
	row("Hosts", p.Hosts...)
	row("Users", p.Users...)
	row("Connections", fmt.Sprintf("%d publishing and %d subscribing, at QoS %d", s.Publishers, s.SubscriberCount(), s.QoS))
	row("Peak rate", rate)
	row("Topics", p.Topics...)
	row("Filters", p.Filters...)
	return text.String()
}
