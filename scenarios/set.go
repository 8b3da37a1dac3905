package scenarios

import (
	"fmt"
	"math/bits"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Set overrides one key with a value as a flag spells it. The new value wins over whatever in the
// scenario disagrees with it:
//
//   - rate and speed replace each other and the stages;
//   - duration stretches the stages and the times of events, so that the shape is kept;
//   - subscribers replaces the groups with that many whole-feed subscribers;
//   - group:NAME sets one group's count, and recover sets that key of every group;
//   - fixtures lowers follow, and sports drops the incidents of other sports;
//   - thresholds that a new rate or subscribers leaves nothing to measure for are dropped;
//   - threshold adds one, in place of any that bounds the same figure from the same side. Set
//     these last: one that cannot be measured is refused.
//
// Call Resolve after the last Set. The error does not repeat the key.
func (s *Scenario) Set(key, value string) error {
	if name, ok := strings.CutPrefix(key, "group:"); ok {
		return s.setGroupCount(name, value)
	}
	switch fold(key) {
	case "threshold":
		return s.addThreshold(value)
	case "recover":
		return s.setRecover(value)
	}
	f, err := fieldNamed(reflect.TypeFor[Scenario](), key)
	if err != nil {
		return err
	}
	parsed := reflect.New(f.Type).Elem()
	if err := f.set(parsed, value); err != nil {
		return err
	}
	if f.key == "duration" {
		s.stretch(time.Duration(parsed.Int()))
	}
	f.in(reflect.ValueOf(s).Elem()).Set(parsed)
	switch f.key {
	case "rate":
		s.Speed, s.Stages = 0, nil
		s.dropUnmeasurableThresholds()
	case "speed":
		s.Rate, s.Stages = 0, nil
	case "subscribers":
		s.dropUnmeasurableThresholds()
	case "sports":
		s.Incidents = slices.DeleteFunc(s.Incidents, func(incident Incident) bool { return !s.canHappen(incident) })
	case "fixtures":
		for i := range s.Subscribers {
			s.Subscribers[i].Follow = min(s.Subscribers[i].Follow, s.Fixtures)
		}
	}
	return nil
}

// Group finds a group of subscribers by name, in any letter case.
func (s *Scenario) Group(name string) (*Group, error) {
	names := []string{}
	for i, group := range s.Subscribers {
		if strings.EqualFold(group.Name, name) {
			return &s.Subscribers[i], nil
		}
		names = append(names, group.Name)
	}
	return nil, fmt.Errorf("no group of subscribers is named %q; the scenario has %q", name, names)
}

func (s *Scenario) setGroupCount(name, value string) error {
	group, err := s.Group(name)
	if err != nil {
		return err
	}
	count, err := fieldNamed(reflect.TypeFor[Group](), "count")
	if err != nil {
		return err
	}
	return count.set(reflect.ValueOf(&group.Count).Elem(), value)
}

func (s *Scenario) setRecover(value string) error {
	var recovers bool
	err := parseInto(reflect.ValueOf(&recovers).Elem(), value)
	for i := range s.Subscribers {
		s.Subscribers[i].Recover = recovers
	}
	return err
}

// stretch moves every scripted time in proportion to a new length of the window.
func (s *Scenario) stretch(window time.Duration) {
	old := s.Duration
	if len(s.Stages) > 0 {
		old = s.stagesLength()
	}
	if old <= 0 {
		return
	}
	// Exact arithmetic on both ends of a span keeps spans that touched touching.
	scale := func(d time.Duration) time.Duration {
		high, low := bits.Mul64(uint64(min(max(d, 0), old)), uint64(window))
		scaled, _ := bits.Div64(high, low, uint64(old))
		return time.Duration(scaled)
	}
	move := func(start, length *time.Duration) {
		*start, *length = scale(*start), scale(*start+*length)-scale(*start)
	}
	var elapsed time.Duration
	for i := range s.Stages {
		start := elapsed
		elapsed += s.Stages[i].Duration
		move(&start, &s.Stages[i].Duration)
	}
	for i := range s.Incidents {
		move(&s.Incidents[i].At, &s.Incidents[i].Within)
	}
	for i := range s.Subscribers {
		group := &s.Subscribers[i]
		move(&group.JoinAt, &group.JoinOver)
		for j := range group.Pauses {
			move(&group.Pauses[j].At, &group.Pauses[j].For)
		}
		for j := range group.Reconnects {
			move(&group.Reconnects[j].At, &group.Reconnects[j].For)
		}
	}
}
