package engine

import (
	"time"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

// Each purpose has its own random numbers, so that trading cannot disturb play.
const (
	forPlay = iota
	forKickoff
	forTrading
	forEntrants
	forIncidents
)

// lingerUs is how long a fixture stays after its last event, which is ample for every bookmaker to grade it.
const lingerUs = 30e6

// card deals matches to slots. It is the same for every publisher.
type card struct {
	seed       uint64
	slots      int
	publishers int
	sports     []*sport.Sport
	together   bool
}

func (c *card) sportOf(slot int) *sport.Sport { return c.sports[slot%len(c.sports)] }

// tierOf skews attention: in each run of a sport's slots, one is top and half are minor. The run's
// length is prime so that top fixtures do not all fall to one publisher.
func (c *card) tierOf(slot int) sport.Tier {
	switch rank := slot / len(c.sports) % 23; {
	case rank == 0:
		return sport.Top
	case rank <= 3:
		return sport.Major
	case rank <= 10:
		return sport.Regular
	default:
		return sport.Minor
	}
}

// firstMatch makes a slot's first match, played as far as match time 0.
func (c *card) firstMatch(slot int) timeline {
	age := c.sportOf(slot).PreMatch - time.Minute
	if !c.together {
		rehearsal := c.newMatch(slot, 0, 0)
		for !rehearsal.isOver() {
			rehearsal.play()
		}
		random := rehearsal.random(forKickoff)
		age = time.Duration(random.Float()*float64(rehearsal.lastUs)) * time.Microsecond
	}
	t := c.newMatch(slot, 0, -age.Microseconds())
	t.playUntil(0)
	return t
}

func (c *card) newMatch(slot, generation int, createdUs int64) timeline {
	t := timeline{card: c, slot: slot, generation: generation, createdUs: createdUs, lastUs: createdUs}
	t.match = c.sportOf(slot).New(t.random(forPlay))
	t.state = t.match.State()
	return t
}

// timeline places a match in match time. It knows nothing of markets or the wire.
type timeline struct {
	match             sport.Match
	state             *sport.State
	card              *card
	slot, generation  int
	createdUs, lastUs int64
}

func (t *timeline) random(purpose uint64) sport.Rand {
	return sport.NewRand(t.card.seed, uint64(t.slot), uint64(t.generation), purpose)
}

func (t *timeline) isOver() bool { return t.match.Next() == sport.Never }

// nextUs is the time of the next event, or of the successor's creation.
func (t *timeline) nextUs() int64 {
	if t.isOver() {
		return t.lastUs + lingerUs
	}
	return t.createdUs + (t.match.Next() + time.Microsecond - 1).Microseconds()
}

func (t *timeline) play() sport.Event {
	t.lastUs = t.nextUs()
	return t.match.Play()
}

func (t *timeline) successor() timeline {
	return t.card.newMatch(t.slot, t.generation+1, t.nextUs())
}

// playUntil plays every event up to and at a time, moving on to later matches as they end.
func (t *timeline) playUntil(atUs int64) {
	for t.nextUs() <= atUs {
		if t.isOver() {
			*t = t.successor()
		} else {
			t.play()
		}
	}
}

// force makes an incident happen, if the match can take it.
func (t *timeline) force(in incident) (sport.Event, bool) {
	if in.kind == suspensionKind {
		return sport.Event{Incident: suspensionKind}, t.state.Status == sport.Live && !t.state.Suspended
	}
	event, ok := t.match.Force(in.kind, time.Duration(in.atUs-t.createdUs)*time.Microsecond)
	if ok {
		t.lastUs = in.atUs
	}
	return event, ok
}
