package watch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// Bounds on what is remembered for the lifecycle rules.
const (
	maxSegments    = 1000 // of one fixture
	maxOpenMarkets = 1 << 20
)

// closingGrace is how long a segment's markets may stay open once it is down.
const closingGrace = 5 * time.Second

// fixture holds only what was heard, so that joining in mid-match proves nothing false.
type fixture struct {
	name      string
	publisher *publisher
	stallGaps int // the publisher's, when the fixture was last judged
	sequence  uint64
	whole     bool // every message about it is seen
	// The fixture and its score each have an eventStatus, and need not change it together.
	fixtureEnded, scoreEnded bool
	segments                 map[uint64]segment // by the hash of the id
	openMarkets              map[uint64]uint64  // their segments, by their keys
}

type segment struct {
	down   bool
	downAt time.Time // as stated
	since  time.Time // when it was heard to be down
}

// facts is what the rules need of any document.
type facts struct {
	EventStatus string `json:"eventStatus"`
	Segments    []struct {
		Segment string `json:"segment"`
		Status  string `json:"status"`
		DownAt  string `json:"downAt"`
	} `json:"segments"`
	Segment     string `json:"segment"`
	BasedOn     uint64 `json:"basedOn"`
	HeartbeatMs uint32 `json:"heartbeatMs"`
}

func (a *auditor) factsOf(header *book.Header, said *book.State) *facts {
	var told facts
	switch header.Object {
	case openbook.ObjectPublisher, openbook.ObjectFixture, openbook.ObjectScore, openbook.ObjectGrade:
		for _, document := range said.Documents() {
			if err := json.Unmarshal(document.JSON, &told); err != nil {
				a.violate(Malformed, 1, "%s: %.200s", place(header), err)
			}
		}
	}
	return &told
}

func (a *auditor) checkLifecycle(p *publisher, f *fixture, header *book.Header, said *book.State, at time.Time) {
	broke := func(format string, args ...any) {
		a.violate(Lifecycle, 1, "%s, about %.128q: %s", place(header), header.ID, fmt.Sprintf(format, args...))
	}
	if header.Action == openbook.Change && header.Object != openbook.ObjectOdds {
		broke("only odds have the action change")
	}
	told := a.factsOf(header, said)
	if header.Object == openbook.ObjectPublisher {
		p.learnHeartbeat(told)
	}
	if f == nil {
		return
	}
	a.allowForStalls(f)
	f.sequence = header.Sequence
	switch header.Object {
	case openbook.ObjectFixture:
		checkEnded(&f.fixtureEnded, told.EventStatus, broke)
		if header.Action == openbook.Delete {
			a.forgetMarkets(f)
		}
	case openbook.ObjectScore:
		f.checkScore(told, at, broke)
	case openbook.ObjectGrade:
		f.checkGrade(header, told, broke)
	case openbook.ObjectOdds, openbook.ObjectMarket:
		if header.Action == openbook.Delete {
			a.forgetMarkets(f) // a delete need not say which market it means
		}
		for _, market := range said.Markets() {
			a.checkMarket(f, header.Action, &market, broke)
		}
	}
}

// fixtureOf is nil for a message about no fixture. It keeps two generations of fixtures, and drops
// the older when the newer is full.
func (a *auditor) fixtureOf(p *publisher, header *book.Header) *fixture {
	if header.Object.Scope() != openbook.FixtureScope || len(header.ID) == 0 {
		return nil
	}
	key := header.Stream ^ runKey(header)
	f := a.recent[key]
	if f != nil {
		return f
	}
	if f = a.earlier[key]; f == nil {
		a.report.Fixtures++
		f = &fixture{name: fmt.Sprintf("%.128q of %q", header.ID, p.ID), publisher: p, whole: p.Whole}
	}
	delete(a.earlier, key)
	if len(a.recent) >= maxFixtures {
		for _, dropped := range a.earlier {
			a.forgetMarkets(dropped)
		}
		a.recent, a.earlier = map[uint64]*fixture{}, a.recent
	}
	a.recent[key] = f
	return f
}

func (a *auditor) forgetMarkets(f *fixture) {
	a.openMarkets -= len(f.openMarkets)
	f.openMarkets = nil
}

// allowForStalls forgets what was open or in play, if a stall may have cost the message that ended it.
func (a *auditor) allowForStalls(f *fixture) {
	if f.stallGaps != f.publisher.stallGaps {
		f.stallGaps = f.publisher.stallGaps
		a.forgetMarkets(f)
		maps.DeleteFunc(f.segments, func(_ uint64, s segment) bool { return !s.down })
	}
}

type breach func(format string, args ...any)

func checkEnded(ended *bool, status string, broke breach) {
	if status == "" {
		return
	}
	if *ended && status != "ended" {
		broke("it had ended, and is now %.40q", status)
	}
	*ended = status == "ended"
}

func (f *fixture) checkScore(told *facts, at time.Time, broke breach) {
	checkEnded(&f.scoreEnded, told.EventStatus, broke)
	if told.Segments != nil {
		// The list replaces the last one, but a segment that was down stays so.
		for key, known := range f.segments {
			if !known.down {
				delete(f.segments, key)
			}
		}
	}
	for _, row := range told.Segments {
		key := openbook.Hash(row.Segment)
		known, seen := f.segments[key]
		now := segment{down: row.Status == "down", since: at}
		now.downAt, _ = time.Parse(time.RFC3339, row.DownAt) // the zero time when it is not stated
		switch {
		case known.down && !now.down:
			broke("%.128q was down, and is now %.40q", row.Segment, row.Status)
		case known.down && !known.downAt.IsZero() && !known.downAt.Equal(now.downAt):
			broke("the downAt of %.128q changed", row.Segment)
		case known.down:
			now.since = known.since
		}
		if f.segments == nil {
			f.segments = map[uint64]segment{}
		}
		if seen || len(f.segments) < maxSegments {
			f.segments[key] = now
		}
	}
	if told.EventStatus != "ended" {
		return
	}
	for _, known := range f.segments {
		if !known.down {
			broke("it ended with a segment that is not down")
			return
		}
	}
}

func (f *fixture) checkGrade(header *book.Header, told *facts, broke breach) {
	if header.Action == openbook.Update {
		broke("a grade is never updated, only deleted and superseded")
	}
	if known, seen := f.segments[openbook.Hash(told.Segment)]; seen && !known.down {
		broke("%.128q is graded before it is down", told.Segment)
	}
	if told.BasedOn > 0 && told.BasedOn >= header.Sequence {
		broke("the grade is based on sequence %d, which is not an earlier one", told.BasedOn)
	}
}

func (a *auditor) checkMarket(f *fixture, action openbook.Action, market *book.Market, broke breach) {
	priced := false
	for _, outcome := range market.Outcomes {
		if outcome.Odds == "" {
			continue
		}
		if odds, err := strconv.ParseFloat(outcome.Odds, 64); err != nil || !(odds > 1) {
			broke("odds of %.40q; betting is stopped by a market's status, and odds are above 1", outcome.Odds)
		}
		priced = true
	}
	segmentKey := openbook.Hash(market.Segment)
	open := market.Status == "open" || market.Status == "suspended"
	if trading := open || market.Status == "" && priced && action == openbook.Change; trading {
		if f.segments[segmentKey].down {
			broke("%.128q is %s though %.128q is down", market.MarketType, cmp.Or(market.Status, "priced"), market.Segment)
			return
		}
		if f.fixtureEnded || f.scoreEnded {
			broke("%.128q is %s though the fixture has ended", market.MarketType, cmp.Or(market.Status, "priced"))
			return
		}
	}
	if market.Status == "" || !f.whole {
		return
	}
	key, before := openbook.MarketKey(market.Source, market.MarketType, market.Segment, market.Line, market.Basis), len(f.openMarkets)
	if !open {
		delete(f.openMarkets, key)
	} else if a.openMarkets < maxOpenMarkets {
		if f.openMarkets == nil {
			f.openMarkets = map[uint64]uint64{}
		}
		f.openMarkets[key] = segmentKey
	}
	a.openMarkets += len(f.openMarkets) - before
}

func (a *auditor) finishFixture(f *fixture, end time.Time) {
	a.allowForStalls(f)
	left := 0
	for _, key := range f.openMarkets {
		if known := f.segments[key]; known.down && end.Sub(known.since)-a.stalls.during(known.since, end) > closingGrace {
			left++
		}
	}
	if left > 0 {
		a.violate(Lifecycle, 1, "fixture %s: markets never closed though their segment is down: %d", f.name, left)
	}
}
