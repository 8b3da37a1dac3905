package engine

import (
	"slices"

	"github.com/tickstorm/tickstorm/synth/internal/source"
	"github.com/tickstorm/tickstorm/synth/internal/sport"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// fixture is a match with its board, and what consumers have been told of both. What a tick
// touches comes first.
type fixture struct {
	tickUs, flushUs, eventUs int64
	engine                   *Engine
	spellEndUs               int64
	random                   sport.Rand
	tickRandom               uint64     // the choices of the next tick
	ticksPerUs               [2]float32 // by spell
	digest                   uint64
	stream                   source.Stream
	leastWait                float32 // between ticks, as a share of the mean
	liveMargin               float32
	ticks                    int32  // held for conflation
	events                   uint32 // of the match so far, which date cached chances
	spell                    uint8
	isReacting               bool // some bookmaker has a duty
	untilDigest              uint8
	picks                    []uint16 // offers, each repeated by its weight
	offers                   []offer
	cells                    []cell
	pending                  []quoteRef
	firstPending             [4]quoteRef // where pending starts out, to save a trip to memory
	oddsRoute                source.Route
	timeline

	id          string
	wire        *sportWire
	tier        sport.Tier
	limit       *limit
	windows     []window
	createdBy   []uint64 // for each quote, the sequence of the message that introduced it
	duties      []duty   // one for each bookmaker
	incidents   []incident
	isSuspended bool
	isExcited   bool  // a busy spell starts when betting next runs
	resumeUs    int64 // the end of a scripted suspension
	retractUs   int64 // when a bookmaker will find a pricing error
	shown       shown
	routes      [len(routeKinds)]*source.Route
	cast
}

// duty is what a bookmaker has to catch up with.
type duty struct {
	atUs           int64
	grade, regrade bool
	lines          bool // the wanted offers may differ from its open ones
}

const (
	// digestEvery is how many of a fixture's messages there are to a digest.
	digestEvery = 64
	// retractedShare of fixtures have a market voided and deleted as a pricing error.
	retractedShare = 0.1
)

// open makes a fixture of a match at any point of its play, and sends all that there is to know.
func (e *Engine) open(t timeline, incidents []incident) *fixture {
	f := &fixture{
		engine: e, timeline: t, incidents: incidents, id: FixtureID(t.slot, t.generation),
		wire: e.sports[e.card.sportOf(t.slot).Name], tier: e.card.tierOf(t.slot), random: t.random(forTrading),
		stream: source.Stream{Slot: t.slot}, duties: make([]duty, len(e.bookmakers)), isSuspended: t.state.Suspended,
		flushUs: neverUs, resumeUs: neverUs, retractUs: neverUs, spellEndUs: e.nowUs, events: 1,
	}
	f.limit, f.oddsRoute, f.pending = &limits[f.tier], *f.newRoute(openbook.ObjectOdds, openbook.Change), f.firstPending[:0]
	f.spell = uint8(f.random.IntN(len(meanSpellUs)))
	if f.random.Chance(retractedShare) {
		f.retractUs = e.nowUs + microseconds(f.random.Range(1, 1800))
	}
	f.introduceFixture()
	f.introduceScore()
	f.sendToss()
	f.moveLines()
	for bookmaker := range e.bookmakers {
		f.duties[bookmaker].atUs = neverUs
		f.followLines(bookmaker)
	}
	if e.opening {
		f.untilDigest = 0
		f.push(f.newRoute(openbook.ObjectFixture, openbook.SnapshotComplete)).document = &openbook.Empty{}
	}
	f.planAhead()
	return f
}

func (f *fixture) dueUs() int64 { return min(f.tickUs, f.flushUs, f.eventUs) }

// planAhead finds the next thing that is not a tick, and the next tick before it.
func (f *fixture) planAhead() {
	f.eventUs = min(f.nextUs(), f.resumeUs, f.retractUs)
	if len(f.incidents) > 0 {
		f.eventUs = min(f.eventUs, f.incidents[0].atUs)
	}
	f.isReacting = false
	for _, d := range f.duties {
		f.eventUs, f.isReacting = min(f.eventUs, d.atUs), f.isReacting || d.atUs != neverUs
	}
	f.setTickRate()
}

// advance does the first thing that is due, other than a tick, or reports that the fixture is over.
func (f *fixture) advance() (over bool) {
	switch nowUs := f.engine.nowUs; {
	case nowUs == f.nextUs():
		if f.isOver() {
			return true
		}
		f.follow(f.play())
	case len(f.incidents) > 0 && nowUs == f.incidents[0].atUs:
		if f.incidents[0].kind == suspensionKind {
			f.resumeUs = nowUs + microseconds(f.random.Range(10, 30))
		}
		event, happened := f.force(f.incidents[0])
		if happened {
			f.engine.forced = append(f.engine.forced, f.incidents[0].kind)
		}
		f.incidents = f.incidents[1:]
		f.follow(event)
	case nowUs == f.resumeUs:
		f.resumeUs = neverUs
		f.follow(sport.Event{})
	case nowUs == f.retractUs:
		f.retractUs = neverUs
		f.retractMarket()
	default:
		bookmaker := slices.IndexFunc(f.duties, func(d duty) bool { return d.atUs == nowUs })
		f.duties[bookmaker].atUs = neverUs
		f.react(bookmaker)
	}
	f.planAhead()
	return false
}

// follow publishes what an event has changed. Betting stops before the score says why.
func (f *fixture) follow(event sport.Event) {
	e, state := f.engine, f.state
	f.events++
	queuedBefore, wasSuspended := len(e.queue), f.isSuspended
	newStatus, newSegments := state.Status != f.shown.status, !slices.Equal(state.Segments, f.shown.segments)
	if newStatus || newSegments {
		f.stop(closed, func(fam *family) bool { return !f.isOffered(fam) })
	}
	if f.isSuspended = state.Suspended || f.resumeUs != neverUs; f.isSuspended && !wasSuspended {
		f.stop(suspended, func(*family) bool { return true })
	}
	f.sendToss()
	f.updateScore(event.Correction)
	if event.Incident != "" {
		f.isExcited = true
		if len(e.queue) > queuedBefore {
			e.queue[len(e.queue)-1].Incident = event.Incident
		}
	}
	if newStatus {
		f.updateFixture()
	}
	reprice := !f.isSuspended && (event.Reprice || wasSuspended || newStatus || newSegments)
	if reprice {
		f.moveLines()
	}
	if reprice || newSegments || event.Correction {
		for bookmaker := range f.duties {
			d := &f.duties[bookmaker]
			d.atUs = min(d.atUs, e.nowUs+microseconds(e.bookmakers[bookmaker].reactionSec*f.random.Range(0.5, 1.5)))
			d.grade, d.regrade = d.grade || newSegments, d.regrade || event.Correction
		}
	}
}

// retire deletes the fixture and the entities that belong to it.
func (f *fixture) retire() {
	f.deleteEntities()
	f.sendLast(fixtureDelete)
}
