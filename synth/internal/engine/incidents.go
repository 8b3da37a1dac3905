package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

// suspensionKind is the incident that the engine can force on any sport.
const suspensionKind = "suspension"

// incident is one scripted event.
type incident struct {
	atUs int64
	kind string
}

// planIncidents deals a scenario's incidents to slots, and returns those of one publisher in order.
// Each goes to the next slot in turn whose match can take it then, or is dropped if there is none.
// To know which can, every publisher rehearses the same slots' play, so they all agree.
func planIncidents(s *scenarios.Scenario, c *card, publisher int) (map[int][]incident, error) {
	var all []incident
	turns := map[string]*rotation{}
	speed, random := s.SpeedProfile(), sport.NewRand(s.Seed, forIncidents)
	for _, scripted := range s.Incidents {
		turns[scripted.Kind] = newRotation(c, scripted.Kind)
		if len(turns[scripted.Kind].slots) == 0 {
			return nil, fmt.Errorf("incident %q cannot happen in any of the fixtures' sports: add a sport that has it, or remove it", scripted.Kind)
		}
		for range scripted.Count {
			at := s.Warmup + scripted.At + time.Duration(random.Float()*float64(scripted.Within))
			all = append(all, incident{microseconds(speed.AmountAt(at)), scripted.Kind})
		}
	}
	slices.SortStableFunc(all, func(a, b incident) int { return cmp.Compare(a.atUs, b.atUs) })

	planned, rehearsals := map[int][]incident{}, map[int]*timeline{}
	for _, in := range all {
		turn := turns[in.kind]
		if in.atUs < turn.refusedUntilUs {
			continue
		}
		turn.refusedUntilUs = neverUs
		for range turn.slots {
			slot := turn.next()
			if rehearsals[slot] == nil {
				rehearsals[slot] = new(c.firstMatch(slot))
			}
			rehearsals[slot].playUntil(in.atUs)
			if _, ok := rehearsals[slot].force(in); ok {
				if slot%c.publishers == publisher {
					planned[slot] = append(planned[slot], in)
				}
				turn.refusedUntilUs = 0
				break
			}
			turn.refusedUntilUs = min(turn.refusedUntilUs, rehearsals[slot].nextUs())
		}
	}
	return planned, nil
}

// Forced implements source.Source.
func (e *Engine) Forced(kind string) (count int) {
	for _, each := range e.forced {
		if each == kind {
			count++
		}
	}
	return count
}

// rotation goes round the slots whose sport has a kind of incident.
type rotation struct {
	slots []int
	taken int
	// refusedUntilUs is the next event in any of the slots, once all have refused an incident.
	refusedUntilUs int64
}

func newRotation(c *card, kind string) *rotation {
	var r rotation
	for slot := range c.slots {
		if kind == suspensionKind || slices.Contains(c.sportOf(slot).Incidents, kind) {
			r.slots = append(r.slots, slot)
		}
	}
	return &r
}

func (r *rotation) next() int {
	r.taken++
	return r.slots[(r.taken-1)%len(r.slots)]
}
