package openbook

// Fixture is a contest. With only some members set, it is a patch.
type Fixture struct {
	ID           string         `json:"id,omitempty"`
	Name         string         `json:"name,omitempty"`
	Sport        *Named         `json:"sport,omitempty"`
	League       *LeagueSummary `json:"league,omitempty"`
	Season       *Named         `json:"season,omitempty"`
	Stage        *Named         `json:"stage,omitempty"`
	StartDate    string         `json:"startDate,omitempty"`
	EventStatus  string         `json:"eventStatus,omitempty"`
	Participants []Entrant      `json:"participants,omitempty"`
}

// Entrant is a participant's place in a fixture.
type Entrant struct {
	Named
	Territory string `json:"territory"`
	Role      string `json:"role"`
	Order     int    `json:"order"`
}

// Score is a fixture's state of play. With only some members set, it is a patch.
type Score struct {
	Fixture        string    `json:"fixture,omitempty"`
	EventStatus    string    `json:"eventStatus,omitempty"`
	StatusReason   string    `json:"statusReason,omitempty"`
	Correction     *bool     `json:"correction,omitempty"`
	CurrentSegment string    `json:"currentSegment,omitempty"`
	Server         string    `json:"server,omitempty"`
	Clock          *Clock    `json:"clock,omitempty"`
	Segments       []Segment `json:"segments,omitempty"`
	// Scores is a pointer because a whole document has the member even when it has no rows.
	Scores *[]Tally `json:"scores,omitempty"`
}

// Clock is the game clock, in seconds within the current segment.
type Clock struct {
	Elapsed int  `json:"elapsed"`
	Running bool `json:"running"`
}

// Segment is the status of one slice of a fixture.
type Segment struct {
	Segment string `json:"segment"`
	Status  string `json:"status"`
	DownAt  string `json:"downAt,omitempty"`
}

// Tally is one participant's score in one unit.
type Tally struct {
	Participant string         `json:"participant"`
	Unit        string         `json:"unit"`
	Total       int            `json:"total"`
	BySegment   map[string]int `json:"bySegment,omitempty"`
}

// Lineup lists a fixture's starters by their roster ids.
type Lineup struct {
	Fixture string   `json:"fixture"`
	Player  []string `json:"player"`
}

// Series is the state of the series that a fixture belongs to.
type Series struct {
	Fixture string  `json:"fixture"`
	Stage   string  `json:"stage"`
	Wins    [2]Wins `json:"wins"`
	Needed  int     `json:"needed"`
}

// Wins is one side's games won in a series.
type Wins struct {
	Participant string `json:"participant"`
	Total       int    `json:"total"`
}

// FinalState is one line of an answer key: what a consumer should hold for a fixture once it has
// applied the whole feed. Markets are sorted by MarketID.Compare, and grades by id.
type FinalState struct {
	Publisher   string   `json:"publisher"`
	Fixture     string   `json:"fixture"`
	EventStatus string   `json:"eventStatus"`
	Digest      string   `json:"digest"`
	Score       *Score   `json:"score"`
	Markets     []Market `json:"markets"`
	Grades      []Grade  `json:"grades"`
}
