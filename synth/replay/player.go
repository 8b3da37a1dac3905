package replay

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth/internal/source"
	"github.com/tickstorm/tickstorm/synth/openbook"
	"github.com/tickstorm/tickstorm/synth/openbook/scan"
	"github.com/tickstorm/tickstorm/synth/replay/internal/recording"
)

// maxRoutes bounds the routes that a player keeps ready.
const maxRoutes = 1 << 14

// player is one publisher's share of a recording, as a feed's source.
type player struct {
	fan                   *fan
	router                *source.Router
	publisher, publishers int
	heartbeatMs           int64
	proves                bool
	wantsWhole            bool
	overran               error

	routes map[routeKey]*source.Route
	// stream serves every fixture: an entry knows its own count.
	stream  source.Stream
	numbers renumbering

	current *entry
	nth     int // the copy that current is played for
	item    source.Item
	notes   source.Notes

	// live holds each unfinished fixture's latest entry that every copy still to close has played.
	live    map[*fixture]entry
	closing bool
	toClose []entry // of copy nth
}

type routeKey struct {
	topic *openbook.Topic
	nth   int
}

func newPlayer(f *fan, router *source.Router, s *scenarios.Scenario, publisher int, proves bool) *player {
	p := &player{
		fan: f, router: router, publisher: publisher, publishers: s.Publishers, heartbeatMs: s.Heartbeat.Milliseconds(), proves: proves,
		routes: map[routeKey]*source.Route{}, stream: source.Stream{Slot: publisher}, live: map[*fixture]entry{},
		wantsWhole: s.Duration == Whole,
	}
	if !proves {
		p.numbers = newRenumbering(len(f.places), s.Publishers)
	}
	f.leave = p.settle
	return p
}

func (p *player) settle(e *entry) {
	switch {
	case !p.proves || e.fixture == nil:
	case e.Last:
		delete(p.live, e.fixture)
	default:
		p.live[e.fixture] = entry{Record: recording.Record{Topic: e.Topic, Digest: e.Digest}, fixture: e.fixture, count: e.count}
	}
}

// plays reports whether a copy of an entry is this publisher's to send. Each sends the reference
// data, once.
func (p *player) plays(e *entry, nth int) bool {
	if e.fixture != nil {
		return (e.fixture.ordinal+nth)%p.publishers == p.publisher
	}
	return nth == 0 || recording.IsPerFixture(e.Object)
}

func (p *player) Next(untilSec float64) (*source.Item, bool) {
	if p.closing {
		item := p.nextClosing()
		return item, item != nil
	}
	if p.current != nil && !p.proves {
		p.numbers.note(p.current, p.nth, p.item.Sequence)
	}
	for p.current = nil; ; p.fan.advance() {
		e, nth, atNs := p.fan.peek()
		if e == nil {
			return nil, false
		}
		if !e.Opening && float64(atNs)/1e9 >= untilSec {
			if p.wantsWhole {
				p.overran = fmt.Errorf("the record dated %s would be due more than %.0f days into the replay; check its date, or use --to, --duration or a faster pace",
					time.Unix(0, e.UnixNs).UTC().Format(time.RFC3339), Whole.Hours()/24)
			}
			return nil, !p.wantsWhole
		}
		if p.plays(e, nth) {
			p.fan.advance()
			p.play(e, nth, float64(atNs)/1e9)
			return &p.item, true
		}
	}
}

func (p *player) play(e *entry, nth int, atSec float64) {
	p.current, p.nth, p.stream.Count = e, nth, e.count-1
	p.item = source.Item{
		Route: p.route(e, nth), AtSec: atSec, Opening: e.Opening, Conflated: e.Conflated,
		Digest: e.Digest, HasDigest: p.proves && e.fixture != nil, Last: e.Last,
	}
	if e.Object == openbook.ObjectOdds {
		if p.item.Ticks = 1; e.Conflated {
			p.item.Ticks = 2 // or more; the message does not say
		}
	}
	p.notes = source.Notes{References: p.notes.References[:0], Extra: e.Members}
	for _, cited := range e.References {
		if sequence, known := p.numbers.find(e.Publisher, cited, nth); known {
			p.notes.References = append(p.notes.References, sequence)
		}
	}
	if len(p.notes.References) > 0 || len(p.notes.Extra) > 0 {
		p.item.Notes = &p.notes
	}
}

func (p *player) route(e *entry, nth int) *source.Route {
	key := routeKey{e.Topic, nth}
	route := p.routes[key]
	if route != nil {
		return route
	}
	switch id := e.ID + idSuffix(e, nth); e.Object.Scope() {
	case openbook.FixtureScope:
		route = p.router.Fixture(&p.stream, e.Sport, id, e.Object, e.Action)
	case openbook.EntityScope:
		route = p.router.Entity(e.Sport, id, e.Object, e.Action)
	default:
		route = p.router.Own(e.Action)
	}
	if len(p.routes) >= maxRoutes {
		clear(p.routes)
	}
	p.routes[key] = route
	return route
}

// idSuffix keeps apart the ids of copies, and of two publishers' fixtures.
func idSuffix(e *entry, nth int) (suffix string) {
	if e.fixture != nil {
		suffix = e.fixture.suffix
	}
	if nth > 0 {
		suffix += "-copy" + strconv.Itoa(nth+1)
	}
	return suffix
}

func (p *player) AppendChanges(dst []byte) []byte {
	e, done := p.current, 0
	for _, edit := range e.Edits {
		dst, done = append(dst, e.Changes[done:edit.From]...), edit.To
		switch edit.Kind {
		case recording.FixtureID:
			quoted := scan.Quote(nil, idSuffix(e, p.nth))
			dst = append(dst, quoted[1:len(quoted)-1]...)
		case recording.PublisherID:
			dst = scan.Quote(dst, p.router.Publisher())
		case recording.HeartbeatMs:
			dst = strconv.AppendInt(dst, p.heartbeatMs, 10)
		case recording.OwnSequence, recording.BasedOn:
			sequence, known := p.numbers.find(e.Publisher, edit.Sequence, p.nth)
			if edit.Kind == recording.OwnSequence && (!known || edit.Sequence == e.Sequence) {
				sequence = p.item.Sequence
			}
			dst = strconv.AppendUint(dst, sequence, 10)
		}
	}
	return append(dst, e.Changes[done:]...)
}

func (p *player) Changes() any { return json.RawMessage(p.AppendChanges(nil)) }

func (p *player) Finish() { p.closing = true }

// nextClosing gives each fixture of each copy a last, empty update that carries its digest. It takes
// the copies from the last, which is the least advanced.
func (p *player) nextClosing() *source.Item {
	for p.proves {
		if len(p.toClose) > 0 {
			e := &p.toClose[0]
			if p.toClose = p.toClose[1:]; !p.plays(e, p.nth) {
				continue
			}
			e.Topic = &openbook.Topic{Sport: e.Sport, ID: e.ID, Object: openbook.ObjectFixture, Action: openbook.Update}
			e.Changes, e.Last, e.count = []byte("{}"), true, e.count+1
			p.play(e, p.nth, p.item.AtSec)
			return &p.item
		}
		if p.nth = len(p.fan.places) - 1; p.nth < 0 {
			break
		}
		p.fan.release(p.fan.places[p.nth])
		p.fan.places = p.fan.places[:p.nth]
		p.toClose = slices.SortedFunc(maps.Values(p.live), func(a, b entry) int { return a.fixture.ordinal - b.fixture.ordinal })
	}
	return nil
}

func (p *player) Proves() bool { return p.proves }

// Err leaves out a fault that was read ahead, beyond where the feed stopped.
func (p *player) Err() error {
	if len(p.fan.order) > 0 {
		return p.overran
	}
	return p.fan.queue.err
}

func (p *player) WriteBook(io.Writer) error {
	return errors.New("a replay has no answer key, since only the simulator knows its state independently")
}

// Forced is 0, since a recording takes no scripted incidents.
func (*player) Forced(string) int { return 0 }
