package engine

import (
	"strconv"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// Participants come from a fixed pool, so that neither side's memory grows with time. In a large
// feed each is therefore in several fixtures at once.
const (
	leaguesPerSport = 8
	territory       = "GB"
)

// league is a competition with its entrants. Each is sent just before it is first referred to.
type league struct {
	number        int
	summary       openbook.LeagueSummary
	season, stage openbook.Named
	entrants      [sport.MaxEntrants]*entrant
}

type entrant struct {
	openbook.Named
	number int      // from 0
	roster []string // player ids, once they have been sent
}

func (e *Engine) sendEntity(w *sportWire, object openbook.Object, id string, document any) {
	e.push(e.router.Entity(w.Slug, id, object, e.introduction())).document = document
}

func (e *Engine) league(w *sportWire, number int) *league {
	if w.leagues[number] != nil {
		return w.leagues[number]
	}
	id, c := w.Name+"-league-"+strconv.Itoa(number+1), &w.Competition
	name := sport.Place(number*sport.MaxEntrants) + " " + c.Noun
	l := &league{
		number:  number,
		summary: openbook.LeagueSummary{Named: openbook.Named{ID: id, Name: name}, Territory: territory, CompetitionType: c.Type},
		season:  openbook.Named{ID: id + "-season", Name: "Current season"},
		stage:   openbook.Named{ID: id + "-stage", Name: c.Stage},
	}
	w.leagues[number] = l
	e.sendEntity(w, openbook.ObjectLeague, id, &openbook.League{LeagueSummary: l.summary, Sport: w.id})
	e.sendEntity(w, openbook.ObjectSeason, l.season.ID, &openbook.Season{Named: l.season, League: id})
	e.sendEntity(w, openbook.ObjectStage, l.stage.ID, &openbook.Stage{Named: l.stage, Season: l.season.ID, StageType: c.StageType})
	return l
}

func (e *Engine) entrant(w *sportWire, l *league, place int) *entrant {
	if l.entrants[place] == nil {
		number := l.number*len(l.entrants) + place
		l.entrants[place] = &entrant{Named: openbook.Named{ID: w.Name + "-" + strconv.Itoa(number+1), Name: w.Competition.Entrant(number)}, number: number}
		participantType := "team"
		if w.Squad == 0 {
			participantType = "individual"
		}
		e.sendParticipant(w, l.entrants[place].Named, participantType)
	}
	return l.entrants[place]
}

func (e *Engine) sendParticipant(w *sportWire, name openbook.Named, participantType string) {
	e.sendEntity(w, openbook.ObjectParticipant, name.ID,
		&openbook.Participant{Named: name, Territory: territory, ParticipantType: participantType, Sport: w.id})
}

func (e *Engine) roster(w *sportWire, team *entrant) []string {
	for len(team.roster) < w.Squad {
		shirt := len(team.roster) + 1
		number := team.number*w.Squad + len(team.roster)
		label := strconv.Itoa(number + 1)
		person := openbook.Named{ID: w.Name + "-person-" + label, Name: sport.Person(number)}
		id := w.Name + "-player-" + label
		e.sendParticipant(w, person, "individual")
		e.sendEntity(w, openbook.ObjectPlayer, id, &openbook.Player{ID: id, Participant: person.ID, Team: team.ID, Number: shirt})
		team.roster = append(team.roster, id)
	}
	return team.roster
}
