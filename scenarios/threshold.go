package scenarios

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tickstorm/tickstorm/results"
)

// publisherFigures are the stages and metrics that a run without subscribers still has.
var publisherFigures = []string{
	string(results.SendLag), string(results.Encode), string(results.Ack),
	"ticks", "published", "conflated", "unsent", "unacknowledged", "rate.achieved", "rate.ticks",
}

func (s *Scenario) checkThresholds(expressions []string, path string) error {
	for i, expression := range expressions {
		threshold, err := results.ParseThreshold(expression)
		if err == nil {
			err = s.checkMeasurable(threshold)
		}
		// Unlike the others, this one is not dropped when a flag sets the rate: a search would lose its limit.
		if err == nil && threshold.Stage == results.Staleness && s.Pace() == ByRate {
			err = fmt.Errorf("threshold %q needs the matches to set the pace, since an even rate has no staleness; use a speed, or limit endToEnd", threshold)
		}
		if err != nil {
			return at(item(path, i), err)
		}
	}
	return nil
}

func (s *Scenario) checkMeasurable(t results.Threshold) error {
	if s.Rate == RateMax && t.Waits() {
		return fmt.Errorf("threshold %q limits a waiting time, which at rate max measures only the size of the queues; give a rate", t)
	}
	if len(s.Subscribers) == 0 && !slices.Contains(publisherFigures, t.Metric) && !slices.Contains(publisherFigures, string(t.Stage)) {
		return fmt.Errorf("threshold %q cannot be measured with no subscribers", t)
	}
	return nil
}

func (s *Scenario) addThreshold(expression string) error {
	added, err := results.ParseThreshold(expression)
	if err == nil {
		err = s.checkMeasurable(added)
	}
	if err != nil {
		return err
	}
	sameBound := func(t results.Threshold) bool { return t.Metric == added.Metric && isFloor(t) == isFloor(added) }
	s.Thresholds = append(without(s.Thresholds, sameBound), added.String())
	return nil
}

func (s *Scenario) dropUnmeasurableThresholds() {
	unmeasurable := func(t results.Threshold) bool { return s.checkMeasurable(t) != nil }
	s.Thresholds = without(s.Thresholds, unmeasurable)
	for i := range s.Subscribers {
		s.Subscribers[i].Thresholds = without(s.Subscribers[i].Thresholds, unmeasurable)
	}
}

// without keeps any expression that does not parse, for Resolve to report.
func without(expressions []string, drop func(results.Threshold) bool) []string {
	var kept []string
	for _, expression := range expressions {
		if threshold, err := results.ParseThreshold(expression); err != nil || !drop(threshold) {
			kept = append(kept, expression)
		}
	}
	return kept
}

func isFloor(t results.Threshold) bool { return strings.Contains(t.String(), ">") }
