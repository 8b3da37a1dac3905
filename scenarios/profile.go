package scenarios

import (
	"math"
	"sort"
	"time"
)

// Pace says what decides when a message is due.
type Pace string

// The paces.
const (
	ByMatches Pace = "matches"
	ByRate    Pace = "rate"
	Unpaced   Pace = "max"
)

// Pace reports what sets the scenario's pace.
func (s *Scenario) Pace() Pace {
	switch {
	case s.Rate == RateMax:
		return Unpaced
	case s.Rate > 0 || len(s.Stages) > 0 && s.Stages[0].Rate != nil:
		return ByRate
	}
	return ByMatches
}

// End is the length of the run on its clock, which starts with the warm-up.
func (s *Scenario) End() time.Duration { return s.Warmup + s.Duration }

// Profile is a level over run time, made of straight spans: messages a second, or match seconds a
// second. Its integral, the amount, is messages or match seconds so far. The last level holds
// for ever.
type Profile struct {
	spans []span
}

// span has level(t) = level + slope*t and so amount(t) = amount + level*t + slope*t*t/2, with t in
// seconds from its start.
type span struct {
	startSec, amount, level, slope float64
}

// Never is the time of an amount that a profile does not reach.
const Never = time.Duration(math.MaxInt64)

// SpeedProfile gives match seconds over run time. When the matches do not set the pace it only
// places incidents.
func (s *Scenario) SpeedProfile() Profile {
	return s.profile(s.Speed, func(stage Stage) *float64 { return stage.Speed })
}

// RateProfile gives messages over run time, for a scenario paced ByRate.
func (s *Scenario) RateProfile() Profile {
	return s.profile(float64(s.Rate), func(stage Stage) *float64 { return stage.Rate })
}

// profile holds the warm-up at the level that the window opens with. A first stage that ramps
// starts from base.
func (s *Scenario) profile(base float64, levelOf func(Stage) *float64) Profile {
	if len(s.Stages) == 0 || levelOf(s.Stages[0]) == nil {
		return Profile{[]span{{level: base}}}
	}
	if !s.Stages[0].Ramp {
		base = *levelOf(s.Stages[0])
	}
	spans := []span{{level: base}}
	next := span{startSec: s.Warmup.Seconds(), amount: base * s.Warmup.Seconds(), level: base}
	for _, stage := range s.Stages {
		current, target, lengthSec := next, *levelOf(stage), stage.Duration.Seconds()
		if !stage.Ramp {
			current.level = target
		}
		current.slope = (target - current.level) / lengthSec
		spans = append(spans, current)
		next = span{startSec: current.startSec + lengthSec, amount: current.amountAfter(lengthSec), level: target}
	}
	return Profile{append(spans, next)}
}

func (s span) amountAfter(sec float64) float64 { return s.amount + (s.level+s.slope*sec/2)*sec }

// AmountAt is the amount reached at a run time.
func (p Profile) AmountAt(at time.Duration) float64 {
	sec := max(at.Seconds(), 0)
	s := p.spans[sort.Search(len(p.spans), func(i int) bool { return p.spans[i].startSec > sec })-1]
	return s.amountAfter(sec - s.startSec)
}

// TimeOf is the run time at which the profile moves past an amount, so a pause earns no credit.
func (p Profile) TimeOf(amount float64) time.Duration {
	s := &p.spans[0]
	if len(p.spans) > 1 {
		s = &p.spans[max(sort.Search(len(p.spans), func(i int) bool { return p.spans[i].amount > amount })-1, 0)]
	}
	rest := amount - s.amount
	var sec float64
	switch {
	case s.slope == 0 && s.level == 0:
		return Never
	case s.slope == 0:
		sec = rest / s.level
	case rest > 0:
		// The root of slope/2*t*t + level*t = rest, in the form that does not cancel.
		sec = 2 * rest / (s.level + math.Sqrt(max(s.level*s.level+2*s.slope*rest, 0)))
	}
	if ns := (s.startSec+sec)*1e9 + 0.5; ns < float64(Never) {
		return time.Duration(ns)
	}
	return Never
}
