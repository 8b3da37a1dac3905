package capacity

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
)

const (
	varyFixtures = "fixtures"
	varyRate     = "rate"
	varyGroup    = "group:"

	firstRate   = 2000 // for a scenario without a rate of its own
	defaultMax  = 50_000
	maxRate     = 100_000_000
	rateTrial   = 3 * time.Second // the shortest window in which a growing backlog is judged
	longestOwn  = time.Minute
	holdTrials  = 3 // a hold lasts this many trials
	maxIncident = 1_000_000
)

// loads turns a number into the scenario that applies it.
type loads struct {
	base               *scenarios.Scenario // at a trial's length, with its thresholds
	vary               string
	start, least, most int
}

func newLoads(s *scenarios.Scenario, options Options) (*loads, error) {
	s = s.Clone()
	if err := s.Resolve(); err != nil {
		return nil, err
	}
	l := &loads{base: s, vary: strings.ToLower(cmp.Or(options.Vary, varyFixtures)), least: 1, most: cmp.Or(options.Max, defaultMax)}
	window := min(s.Duration, longestOwn)
	switch name, isGroup := strings.CutPrefix(l.vary, varyGroup); {
	case l.vary == varyRate:
		l.start, l.most, window = firstRate, cmp.Or(options.Max, maxRate), rateTrial
		if s.Rate > 0 && s.Rate != scenarios.RateMax {
			l.start = max(int(s.Rate), 1)
		}
		l.start = min(l.start, l.most)
		s.Rate, s.Stages, s.Incidents = firstRate, nil, nil // an even rate has no storm to time
	case l.vary != varyFixtures && !isGroup:
		return nil, fmt.Errorf("cannot vary %q: use fixtures, rate or group:NAME", options.Vary)
	case s.Rate == scenarios.RateMax:
		return nil, errors.New("an unpaced run has no load to vary: give a rate or a speed, or vary the rate")
	case isGroup:
		group, err := s.Group(name)
		if err != nil {
			return nil, err
		}
		l.vary, l.start = varyGroup+group.Name, group.Count
	default:
		l.start, l.least = s.Fixtures, s.Publishers
	}
	if l.start > l.most || l.most < 1 {
		return nil, fmt.Errorf("the highest load to try, %d, must be at least 1 and no less than the scenario's own: raise --max", l.most)
	}
	if len(s.Subscribers) > 0 && !slices.ContainsFunc(s.Thresholds, limitsDelivery) {
		s.Thresholds = append(s.Thresholds, DefaultThreshold)
	}
	if err := s.Set("duration", cmp.Or(options.Trial, window).String()); err != nil {
		return nil, fmt.Errorf("a trial's length %w", err)
	}
	if _, err := l.scenario(l.most, true); err != nil {
		return nil, fmt.Errorf("the longest trial at the highest load, %d, cannot be run: %w", l.most, err)
	}
	return l, nil
}

func limitsDelivery(expression string) bool {
	t, _ := results.ParseThreshold(expression) // checked by Resolve
	return t.Stage == results.EndToEnd || t.Stage == results.Staleness || t.Stage == results.Transit
}

func (l *loads) scenario(load int, hold bool) (*scenarios.Scenario, error) {
	s := l.base.Clone()
	if hold {
		if err := lengthen(s); err != nil {
			return nil, err
		}
	}
	if l.vary == varyFixtures {
		scaleFeed(s, float64(load)/float64(l.start))
	}
	if err := s.Set(l.vary, strconv.Itoa(load)); err != nil {
		return nil, err
	}
	return s, s.Resolve()
}

// lengthen makes a trial into a hold. Storms and crowds keep their own length, since stretching
// them would make them milder.
func lengthen(s *scenarios.Scenario) error {
	trial := s.Clone()
	if err := s.Set("duration", (holdTrials * s.Duration).String()); err != nil {
		return err
	}
	for i, incident := range trial.Incidents {
		s.Incidents[i].Within = incident.Within
	}
	s.Subscribers = trial.Subscribers
	return nil
}

// scaleFeed gives each fixture the same share of any set rate, and of each incident, as before.
func scaleFeed(s *scenarios.Scenario, factor float64) {
	s.Rate *= scenarios.Rate(factor)
	for _, stage := range s.Stages {
		if stage.Rate != nil {
			*stage.Rate *= factor
		}
	}
	for i := range s.Incidents {
		count := &s.Incidents[i].Count
		*count = int(min(math.Ceil(float64(*count)*factor), maxIncident))
	}
}
