package openbook

// Empty is the changes of a heartbeat, a snapshotComplete and most deletes.
type Empty struct{}

// Publisher is a publisher's own record.
type Publisher struct {
	ID           string   `json:"id"`
	Name         string   `json:"name"`
	BaseCurrency string   `json:"baseCurrency"`
	HeartbeatMs  int64    `json:"heartbeatMs,omitempty"`
	Sources      []Source `json:"sources"`
}

// Source is a book whose prices a publisher carries.
type Source struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	SourceType string `json:"sourceType"`
}

// Named is a reference to a sport, season or stage.
type Named struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// LeagueSummary is a league as a fixture repeats it.
type LeagueSummary struct {
	Named
	Territory       string `json:"territory"`
	CompetitionType string `json:"competitionType"`
}

// League is a competition.
type League struct {
	LeagueSummary
	Sport  string  `json:"sport"`
	SameAs *string `json:"sameAs"`
}

// Season is one running of a league.
type Season struct {
	Named
	League string `json:"league"`
}

// Stage is a part of a season.
type Stage struct {
	Named
	Season    string `json:"season"`
	StageType string `json:"stageType"`
}

// Participant is a team or an individual.
type Participant struct {
	Named
	Territory       string  `json:"territory"`
	ParticipantType string  `json:"participantType"`
	Sport           string  `json:"sport"`
	SameAs          *string `json:"sameAs"`
}

// Player puts an individual on a team's roster.
type Player struct {
	ID          string `json:"id"`
	Participant string `json:"participant"`
	Team        string `json:"team"`
	Number      int    `json:"number"`
}

// Stall is a runner's gate.
type Stall struct {
	ID          string `json:"id"`
	Fixture     string `json:"fixture"`
	Participant string `json:"participant"`
	Order       int    `json:"order"`
}

// Toss says who won a toss and what they chose.
type Toss struct {
	ID          string `json:"id"`
	Fixture     string `json:"fixture"`
	Participant string `json:"participant"`
	Elected     string `json:"elected"`
}
