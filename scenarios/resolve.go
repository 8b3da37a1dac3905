package scenarios

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"
)

// incidentSports gives the sport that an incident needs. A suspension suits any.
var incidentSports = map[string]string{"goal": "soccer", "red-card": "soccer", "wicket": "cricket"}

// Resolve fills in defaults and checks the scenario. Resolving again changes nothing. A scenario
// without subscribers stays without, and under a rate Speed becomes 1.
func (s *Scenario) Resolve() error {
	if len(s.Stages) > 0 {
		if err := s.resolveStages(); err != nil {
			return err
		}
	}
	if err := resolveFields(reflect.ValueOf(s).Elem(), ""); err != nil {
		return err
	}
	if strings.ContainsAny(s.Name, "\t\n") {
		return errorAt("name", "must be one line, without tabs")
	}
	if s.Pace() != ByMatches {
		s.Speed = 1
	}
	s.Fixtures = max(s.Fixtures, s.Publishers)
	return cmp.Or(s.checkIncidents(), s.resolveGroups(), s.checkThresholds(s.Thresholds, "thresholds"))
}

// resolveFields applies the default, range and oneof tags throughout a struct.
func resolveFields(parent reflect.Value, path string) error {
	for _, f := range fieldsOf(parent.Type()) {
		v, path := f.in(parent), child(path, f.key)
		var err error
		switch {
		case isEmpty(v) && f.fallback != "":
			err = f.set(v, f.fallback)
		case !isEmpty(v) || !f.omitEmpty:
			err = f.check(v)
		}
		if err != nil {
			return at(path, err)
		}
		if v.Kind() != reflect.Slice || v.Type().Elem().Kind() != reflect.Struct {
			continue
		}
		for i := range v.Len() {
			if err := resolveFields(v.Index(i), item(path, i)); err != nil {
				return err
			}
		}
	}
	return nil
}

func isEmpty(v reflect.Value) bool { return v.IsZero() || v.Kind() == reflect.Slice && v.Len() == 0 }

func (s *Scenario) stagesLength() time.Duration {
	var total time.Duration
	for _, stage := range s.Stages {
		total += stage.Duration
	}
	return total
}

func (s *Scenario) resolveStages() error {
	first := s.Stages[0]
	moves := first.Ramp && (s.Rate > 0 || s.Speed > 0)
	for i, stage := range s.Stages {
		path := item("stages", i)
		if err := resolveFields(reflect.ValueOf(&stage).Elem(), path); err != nil {
			return err
		}
		if (stage.Rate == nil) == (stage.Speed == nil) {
			return errorAt(path, "needs either a rate or a speed")
		}
		if (stage.Rate == nil) != (first.Rate == nil) {
			return errorAt(path, "stages must all set rate or all set speed")
		}
		moves = moves || *cmp.Or(stage.Rate, stage.Speed) > 0
	}
	switch {
	case !moves:
		return errorAt("stages", "every stage is at 0, so nothing would be sent")
	case s.Rate == RateMax:
		return errorAt("rate", "max is unpaced, so it cannot have stages")
	case s.Rate != 0 && first.Speed != nil:
		return errorAt("rate", "rate and the stages' speeds both set the pace; keep one")
	case s.Speed == 0 && first.Speed != nil && !first.Ramp:
		s.Speed = *first.Speed
	}
	s.Duration = s.stagesLength()
	return nil
}

func (s *Scenario) checkIncidents() error {
	for i, incident := range s.Incidents {
		path := item("incidents", i)
		if !s.canHappen(incident) {
			return errorAt(path, "a %s needs %s among the sports", incident.Kind, incidentSports[incident.Kind])
		}
		if err := s.checkInWindow(path, incident.At, incident.Within); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scenario) canHappen(incident Incident) bool {
	sport, particular := incidentSports[incident.Kind]
	return !particular || slices.Contains(s.Sports, sport)
}

func (s *Scenario) checkInWindow(path string, start, length time.Duration) error {
	if start >= s.Duration || start+length > s.Duration {
		return errorAt(path, "runs from %v to %v, but the measured window ends at %v", start, start+length, s.Duration)
	}
	return nil
}
