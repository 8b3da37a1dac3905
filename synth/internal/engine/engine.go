// Package engine turns matches into one publisher's OpenBook messages. It is written once for all
// sports: boards, margins, sources, line moves, suspension, grading, reference data, conflation
// and the digest.
//
// It works in steps. A step takes the fixture that is due first, changes its state, and queues a
// message for each change in the order that they were made. The queue is emptied before the next
// step, so between steps the consumer's book is the engine's, apart from ticks held for conflation.
package engine

import (
	"fmt"
	"sync"
	"time"

	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth/internal/source"
	"github.com/tickstorm/tickstorm/synth/internal/sport/catalog"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// Engine is the simulator as a source.Source. Its times are match time in microseconds.
type Engine struct {
	outbox
	schedule   schedule
	fixtures   []*fixture // those opened so far, in slot order
	nowUs      int64
	conflateUs int64
	bookmakers []bookmaker
	opening    bool
	finished   bool
	prefetched int // keeps the compiler from dropping reads
	closed     int // fixtures that have had their last message since Finish

	card      card
	publisher int
	startUs   int64 // Unix time of match time 0
	router    *source.Router
	incidents map[int][]incident // by slot, until its first fixture opens
	forced    []string           // the kinds of those that have happened
	sports    map[string]*sportWire
	score     scoreScratch
}

var compileDocuments = sync.OnceValue(func() error {
	return source.Compile(
		&openbook.League{}, &openbook.Season{}, &openbook.Stage{}, &openbook.Participant{}, &openbook.Player{},
		&openbook.Stall{}, &openbook.Toss{}, &openbook.Fixture{}, &openbook.Score{}, &openbook.Lineup{},
		&openbook.Series{}, &openbook.Market{}, &openbook.Outcome{}, &openbook.OddsChange{}, &openbook.Grade{})
})

// New makes the engine for one of a valid scenario's publishers. start is the date of match time 0.
func New(s *scenarios.Scenario, publisher int, start time.Time, router *source.Router) (*Engine, error) {
	if s.Sources < 1 || s.Sources > maxBookmakers {
		return nil, fmt.Errorf("sources must be from 1 to %d, not %d", maxBookmakers, s.Sources)
	}
	fixtures := (s.Fixtures - publisher + s.Publishers - 1) / s.Publishers
	if fixtures < 1 || fixtures > maxScheduled {
		return nil, fmt.Errorf("a publisher must have from 1 to %d fixtures, not %d", maxScheduled, fixtures)
	}
	e := &Engine{
		schedule: newSchedule(fixtures), conflateUs: s.Conflate.Microseconds(), bookmakers: newBookmakers(s.Sources), opening: true,
		card:      card{seed: s.Seed, slots: s.Fixtures, publishers: s.Publishers, together: s.Kickoff == scenarios.Together},
		publisher: publisher, startUs: start.UnixMicro(), router: router, sports: map[string]*sportWire{},
	}
	for _, name := range s.Sports {
		found := catalog.Find(name)
		if found == nil {
			return nil, fmt.Errorf("unknown sport %q", name)
		}
		e.card.sports = append(e.card.sports, found)
		if e.sports[name] == nil {
			e.sports[name] = newSportWire(found, s.Sources)
			if found.Prepare != nil {
				found.Prepare()
			}
		}
	}
	var err error
	if e.incidents, err = planIncidents(s, &e.card, publisher); err != nil {
		return nil, err
	}
	e.sendPublisher(s.Heartbeat)
	return e, compileDocuments()
}

// Next implements source.Source.
func (e *Engine) Next(untilSec float64) (*source.Item, bool) {
	for e.recordSequence(); e.isEmpty(); {
		e.reset(len(e.fixtures))
		switch {
		case e.finished && e.closed == len(e.fixtures):
			return nil, false
		case e.finished:
			e.fixtures[e.closed].sendLast(fixtureUpdate)
			e.closed++
		case e.opening && len(e.fixtures) < e.schedule.size():
			e.openSlot()
		default:
			e.opening = false
			if len(e.schedule.batch) == 0 {
				e.schedule.refill()
				e.prefetch(e.schedule.batch)
			}
			first := e.schedule.first()
			atUs := first.timeUs(e.nowUs)
			if seconds(atUs) >= untilSec {
				return nil, true
			}
			e.nowUs = atUs
			e.schedule.take()
			e.step(first.index())
		}
	}
	if !e.opening && !e.finished && seconds(e.nowUs) >= untilSec {
		return nil, true
	}
	item := e.pop()
	item.AtSec, item.Opening = seconds(e.nowUs), e.opening
	return item, true
}

func (e *Engine) openSlot() {
	index := len(e.fixtures)
	slot := index*e.card.publishers + e.publisher
	f := e.open(e.card.firstMatch(slot), e.incidents[slot])
	delete(e.incidents, slot)
	e.fixtures = append(e.fixtures, f)
	e.schedule.add(index, f.dueUs())
}

// step does one thing. Ties go to the flush, so that a window holds the ticks before its end.
func (e *Engine) step(index int) {
	f := e.fixtures[index]
	switch e.nowUs {
	case f.flushUs:
		f.flush()
	case f.tickUs:
		f.tick()
	default:
		if over := f.advance(); over {
			f.retire()
			f = e.open(f.successor(), f.incidents)
			e.fixtures[index] = f
		}
	}
	e.schedule.add(index, f.dueUs())
}

// Finish implements source.Source.
func (e *Engine) Finish() { e.finished = true }

// Proves implements source.Source.
func (e *Engine) Proves() bool { return true }

// Err implements source.Source.
func (e *Engine) Err() error { return nil }

// introduction is the action that brings a whole document.
func (e *Engine) introduction() openbook.Action {
	if e.opening {
		return openbook.Snapshot
	}
	return openbook.Create
}

func (e *Engine) date(atUs int64) string {
	return time.UnixMicro(e.startUs + atUs).UTC().Format(time.RFC3339)
}

func seconds(us int64) float64 { return float64(us) * 1e-6 }

func microseconds(sec float64) int64 { return int64(sec * 1e6) }
