package engine

import (
	"strconv"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

const (
	winsNeeded   = 4
	racesOnACard = 8
)

// cast is who is in a fixture, and what has been said about them besides the score.
type cast struct {
	league      *league
	entrants    []*entrant
	eventStatus sport.Status // as the fixture document has it
	seriesWins  [2]int       // before this game
	hasToss     bool
}

// introduceFixture draws the participants, and sends the fixture after all that it refers to.
func (f *fixture) introduceFixture() {
	e, w, random := f.engine, f.wire, f.timeline.random(forEntrants)
	f.league = e.league(w, random.IntN(leaguesPerSport))
	var places [sport.MaxEntrants]int
	for i := range places {
		j := random.IntN(i + 1)
		places[i], places[j] = places[j], i
	}
	f.entrants = make([]*entrant, f.state.Entrants)
	for i := range f.entrants {
		f.entrants[i] = e.entrant(w, f.league, places[i])
	}
	f.eventStatus = f.state.Status
	f.replaceFact("fixture", "", "", string(f.eventStatus))
	f.introduce(openbook.ObjectFixture, f.fixtureDocument())

	if w.Squad > 0 && f.tier >= w.lineupTier {
		lineup := &openbook.Lineup{Fixture: f.id}
		for _, team := range f.entrants {
			lineup.Player = append(lineup.Player, e.roster(w, team)...)
		}
		f.introduce(openbook.ObjectLineup, lineup)
	}
	if w.Series {
		f.seriesWins = [2]int{random.IntN(winsNeeded), random.IntN(winsNeeded)}
		f.introduce(openbook.ObjectSeries, f.seriesDocument())
	}
	for i, gate := range f.state.Stalls {
		id := f.stallID(gate)
		e.sendEntity(w, openbook.ObjectStall, id, &openbook.Stall{ID: id, Fixture: f.id, Participant: f.entrants[i].ID, Order: gate})
	}
}

func (f *fixture) fixtureDocument() *openbook.Fixture {
	w, l := f.wire, f.league
	fixture := &openbook.Fixture{
		ID: f.id, Sport: &openbook.Named{ID: w.id, Name: w.Title}, League: &l.summary, Season: &l.season, Stage: &l.stage,
		StartDate: f.engine.date(f.createdUs + w.PreMatch.Microseconds()), EventStatus: string(f.eventStatus),
	}
	for i, who := range f.entrants {
		role := "neutral"
		if !w.Neutral {
			role = [...]string{"home", "away"}[i]
		}
		fixture.Participants = append(fixture.Participants, openbook.Entrant{Named: who.Named, Territory: territory, Role: role, Order: i + 1})
	}
	if len(f.entrants) == 2 {
		fixture.Name = f.entrants[0].Name + " v " + f.entrants[1].Name
	} else {
		fixture.Name = l.summary.Name + ", race " + strconv.Itoa(f.generation%racesOnACard+1)
	}
	return fixture
}

func (f *fixture) seriesDocument() *openbook.Series {
	series := &openbook.Series{Fixture: f.id, Stage: f.league.stage.ID, Needed: winsNeeded}
	for i, wins := range f.seriesWins {
		if f.state.Winner == sport.Some(i) && f.state.Status == sport.Ended {
			wins++
		}
		series.Wins[i] = openbook.Wins{Participant: f.entrants[i].ID, Total: wins}
	}
	return series
}

// updateFixture follows a score message that changed the event's status.
func (f *fixture) updateFixture() {
	f.replaceFact("fixture", "", string(f.eventStatus), string(f.state.Status))
	f.eventStatus = f.state.Status
	f.send(fixtureUpdate, &openbook.Fixture{EventStatus: string(f.eventStatus)})
	if f.wire.Series && f.eventStatus == sport.Ended {
		f.send(seriesUpdate, f.seriesDocument())
	}
}

// sendToss sends the toss once it has been made.
func (f *fixture) sendToss() {
	if toss := f.state.Toss; toss != nil && !f.hasToss {
		f.hasToss = true
		f.engine.sendEntity(f.wire, openbook.ObjectToss, f.tossID(),
			&openbook.Toss{ID: f.tossID(), Fixture: f.id, Participant: f.entrants[toss.Winner].ID, Elected: toss.Elected})
	}
}

func (f *fixture) deleteEntities() {
	remove := func(object openbook.Object, id string) {
		f.engine.push(f.engine.router.Entity(f.wire.Slug, id, object, openbook.Delete)).document = &openbook.Empty{}
	}
	for _, gate := range f.state.Stalls {
		remove(openbook.ObjectStall, f.stallID(gate))
	}
	if f.hasToss {
		remove(openbook.ObjectToss, f.tossID())
	}
}

func (f *fixture) stallID(gate int) string { return f.id + "-stall-" + strconv.Itoa(gate) }

func (f *fixture) tossID() string { return f.id + "-toss" }
