package feedcheck

import (
	"cmp"
	"slices"
)

type fixture struct {
	id         string
	entrants   []string
	home, away string
	ended      bool // as the fixture's own document has it
	score      score
	markets    map[marketID]*market
	grades     map[string]*standingGrade
	// settledScores holds, by sequence, the scores that a grade could be based on.
	settledScores map[uint64]score
	correctedAt   uint64                 // the sequence of the latest correction
	pricedAt      string                 // datePublished of the latest change to a market
	repriced      []*market              // since the last check of the board
	related       map[marketID][]*market // by source, segment and basis
	main          mainHistory
}

type standingGrade struct {
	grade
	deleted, superseded bool
}

func (c *Checker) addToFixture(p *publisher, m *message) {
	f := p.fixtures[m.ID]
	if f == nil && m.Object == "fixture" && m.introduces() {
		f = &fixture{
			id: m.ID, markets: map[marketID]*market{}, grades: map[string]*standingGrade{},
			settledScores: map[uint64]score{}, related: map[marketID][]*market{},
		}
		p.fixtures[m.ID] = f
	}
	if f == nil {
		c.fail(Reference, "the fixture is unknown")
		return
	}
	// One repricing can take several messages, so a board is judged once its instant is over.
	if f.pricedAt != m.DatePublished {
		c.checkBoard(f)
	}
	switch m.Object {
	case "fixture":
		c.addFixture(p, f, m)
	case "score":
		c.addScore(p, f, m)
	case "market":
		c.addMarket(p, f, m)
	case "odds":
		c.addOdds(f, m)
	case "grade":
		c.addGrade(f, m)
	default:
		c.requireOwn(f, c.track(p, m, m.ID).Fixture)
	}
}

func (c *Checker) requireOwn(f *fixture, id ref) {
	if id != "" && string(id) != f.id {
		c.fail(Reference, "holds a document of fixture %q", id)
	}
}

func (c *Checker) requireEntrant(f *fixture, id string) {
	if id != "" && !slices.Contains(f.entrants, id) {
		c.fail(Reference, "%q is not in the fixture", id)
	}
}

func (c *Checker) addFixture(p *publisher, f *fixture, m *message) {
	document := c.track(p, m, m.ID)
	for _, participant := range document.Participants {
		f.entrants = append(f.entrants, participant.ID)
		switch participant.Role {
		case "home":
			f.home = participant.ID
		case "away":
			f.away = participant.ID
		}
	}
	if document.EventStatus != "" && f.ended {
		c.fail(Lifecycle, "becomes %s after it ended", document.EventStatus)
	}
	if document.EventStatus == "ended" {
		f.ended = true
		c.requireAllDown(f)
	}
	if m.Action == "delete" {
		c.checkSettled(f)
		delete(p.fixtures, f.id)
		if f.main.market != nil {
			c.finished[m.Sport] = append(c.finished[m.Sport], &f.main)
		}
	}
}

func (c *Checker) requireAllDown(f *fixture) {
	for _, s := range f.score.Segments {
		if s.Status != "down" {
			c.fail(Lifecycle, "ended while %s is %s", s.Segment, s.Status)
		}
	}
}

// checkSettled looks for bets left hanging when a fixture leaves the feed.
func (c *Checker) checkSettled(f *fixture) {
	for id, m := range f.markets {
		if m.Status != "void" && m.grade == "" {
			c.fail(Lifecycle, "%v is left %s without a grade", id, m.Status)
		}
	}
	for id, g := range f.grades {
		if !g.deleted {
			c.checkResults(f, &g.grade, f.score)
		} else if !g.superseded {
			c.fail(Lifecycle, "grade %s was deleted and never superseded", id)
		}
	}
}

func (c *Checker) addScore(p *publisher, f *fixture, m *message) {
	var change score
	if c.track(p, m, m.ID); !c.decode(m.Changes, &change) {
		return
	}
	c.requireOwn(f, change.Fixture)
	c.requireEntrant(f, string(change.Server))
	for _, t := range change.Scores {
		c.requireEntrant(f, t.Participant)
	}
	before := f.score
	f.score = before.merged(change)
	if change.CurrentSegment != "" && f.score.segment(change.CurrentSegment).Status == "" {
		c.fail(Reference, "the current segment %s is not listed", change.CurrentSegment)
	}
	if before.EventStatus == "scheduled" && f.score.EventStatus == "live" {
		f.main.liveAt = c.now()
		c.noteClosingPrices(f)
	}
	if change.Correction {
		f.correctedAt = m.Sequence
		if change.StatusReason == "" {
			c.fail(Lifecycle, "a correction has no statusReason")
		}
	}
	if before.EventStatus == "ended" && f.score.EventStatus != "ended" {
		c.fail(Lifecycle, "the score becomes %s after it ended", f.score.EventStatus)
	}
	if f.ended || f.score.EventStatus == "ended" {
		c.requireAllDown(f)
	}
	for _, was := range before.Segments {
		if now := f.score.segment(was.Segment); was.Status == "down" && now != was {
			c.fail(Lifecycle, "%v changes to %v after it went down", was, now)
		}
	}
	for _, s := range f.score.Segments {
		if s.Status != "down" {
			continue
		}
		f.settledScores[m.Sequence] = f.score
		if before.segment(s.Segment).Status != "down" {
			for _, listed := range f.markets {
				c.requireShutIfDown(f, listed)
			}
		}
	}
}

func (c *Checker) requireShutIfDown(f *fixture, m *market) {
	if m.Status != "closed" && m.Status != "void" && f.score.segment(m.Segment).Status == "down" {
		c.fail(Lifecycle, "%v is %s on a segment that is down", m.marketID, m.Status)
	}
}

func (c *Checker) addMarket(p *publisher, f *fixture, m *message) {
	change := new(market)
	if !c.decode(m.Changes, change) {
		return
	}
	c.requireOwn(f, change.Fixture)
	c.require(p, "source", ref(change.Source))
	if m.introduces() {
		if f.markets[change.marketID] != nil && m.Action == "create" {
			c.fail(Reference, "%v is created twice", change.marketID)
		}
		f.markets[change.marketID] = change
		f.related[change.kin()] = append(f.related[change.kin()], change)
	}
	listed := c.listed(f, change.marketID)
	if listed == nil {
		return
	}
	if m.Action == "delete" {
		delete(f.markets, change.marketID)
		listed.Status, listed.bets = "", nil
		return
	}
	if change.Status == "void" {
		if c.Seen["void"]++; m.MsgType == "" || len(m.References) == 0 {
			c.fail(Lifecycle, "%v is voided without msgType and references", change.marketID)
		}
	}
	if change.Outcomes != nil {
		listed.Outcomes = change.Outcomes
	}
	for _, row := range change.Outcomes {
		c.requireEntrant(f, row.Participant)
		c.require(p, "player", ref(row.Player))
	}
	c.setStatus(f, listed, change.Status)
	c.followMain(f, listed, 0)
}

func (c *Checker) listed(f *fixture, id marketID) *market {
	if f.markets[id] == nil {
		c.fail(Reference, "%v was never listed", id)
	}
	return f.markets[id]
}

func (c *Checker) setStatus(f *fixture, m *market, status string) {
	status = cmp.Or(status, m.Status)
	if m.Status == "void" && status != "void" {
		c.fail(Lifecycle, "%v becomes %s after it was voided", m.marketID, status)
	}
	m.Status = status
	c.requireShutIfDown(f, m)
	f.pricedAt, f.repriced = c.current.DatePublished, append(f.repriced, m)
}

func (c *Checker) addOdds(f *fixture, m *message) {
	var change struct{ Markets []market }
	if !c.decode(m.Changes, &change) {
		return
	}
	for _, moved := range change.Markets {
		listed := c.listed(f, moved.marketID)
		if listed == nil {
			continue
		}
		if f.score.segment(moved.Segment).Status == "down" {
			c.fail(Lifecycle, "%v moves on a segment that is down", moved.marketID)
		}
		prices := 0
		for _, row := range moved.Outcomes {
			held := listed.row(&row)
			if held == nil {
				c.fail(Reference, "%v has no row %v", moved.marketID, row.outcomeID)
				continue
			}
			if was, is := held.implied(), row.implied(); was > 0 && is > 0 && was != is {
				prices++
			}
			if row.Odds != nil {
				held.Odds = row.Odds
			}
			if string(row.Odds) == "null" {
				c.Seen["tombstone"]++
			}
			held.Active = cmp.Or(row.Active, held.Active)
		}
		c.setStatus(f, listed, moved.Status)
		c.followMain(f, listed, prices)
	}
}

func (m *market) row(like *outcome) *outcome {
	for i := range m.Outcomes {
		if m.Outcomes[i].identity(m.marketID) == like.identity(m.marketID) {
			return &m.Outcomes[i]
		}
	}
	return nil
}
