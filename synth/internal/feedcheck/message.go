package feedcheck

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
)

type message struct {
	Sequence                         uint64
	DatePublished                    string
	Publisher, Object, Action, Sport string
	ID                               string
	MsgType                          string
	References                       []uint64
	Changes                          json.RawMessage
}

func (m *message) introduces() bool { return m.Action == "snapshot" || m.Action == "create" }

// ref is an id, given bare or as an object that holds it.
type ref string

func (r *ref) UnmarshalJSON(text []byte) error {
	if text[0] != '{' {
		return json.Unmarshal(text, (*string)(r))
	}
	var holder struct{ ID string }
	err := json.Unmarshal(text, &holder)
	*r = ref(holder.ID)
	return err
}

// links are the members of any document that name something else.
type links struct {
	ID, League, Season, Stage, Parent, Fixture, Participant, Team ref

	Player       []ref
	Sources      []ref
	Participants []struct{ ID, Role string }
	Wins         []struct{ Participant ref }
	EventStatus  string
}

type marketID struct{ Source, MarketType, Segment, Line, Basis string }

func (id marketID) kind() string { return strings.TrimPrefix(id.MarketType, "market:") }

func (id marketID) line() float64 { return number(id.Line) }

type market struct {
	marketID
	Fixture  ref
	Status   string
	Outcomes []outcome

	grade string // the grade that stands, if any
	bets  []bet  // its priced rows, as of the last check of the board
}

type outcomeID struct {
	Side, Participant, Player, HalfTime, FullTime, Line string
	HomeTotal, AwayTotal, AtLeast                       json.Number
}

type outcome struct {
	outcomeID
	Odds   json.RawMessage // absent keeps the price and null removes it
	Active *bool
	Result string
}

// identity leaves out the row's line wherever it only repeats the market's.
func (o *outcome) identity(in marketID) outcomeID {
	id := o.outcomeID
	if in.kind() != "winning-margin" {
		id.Line = ""
	}
	return id
}

// implied is the inverse of the row's odds, and 0 when it takes no bets.
func (o *outcome) implied() float64 {
	odds := number(strings.Trim(string(o.Odds), `"`))
	if odds == 0 || o.Active != nil && !*o.Active {
		return 0
	}
	return 1 / odds
}

type score struct {
	Fixture                   ref
	EventStatus, StatusReason string
	CurrentSegment            string
	Server                    ref
	Correction                bool
	Segments                  []segment
	Scores                    []tally
}

type segment struct{ Segment, Status, DownAt string }

type tally struct {
	Participant, Unit string
	Total             float64
	BySegment         map[string]float64
}

// merged is the score after a Merge Patch, which replaces arrays whole.
func (s score) merged(change score) score {
	s.EventStatus = cmp.Or(change.EventStatus, s.EventStatus)
	s.StatusReason = cmp.Or(change.StatusReason, s.StatusReason)
	if change.Segments != nil {
		s.Segments = change.Segments
	}
	if change.Scores != nil {
		s.Scores = change.Scores
	}
	return s
}

func (s score) segment(id string) segment {
	for _, candidate := range s.Segments {
		if candidate.Segment == id {
			return candidate
		}
	}
	return segment{}
}

type grade struct {
	marketID
	GradeID, Supersedes string
	Fixture             ref
	BasedOn             uint64
	Outcomes            []outcome
}

// number is 0 for anything else, which the schemas report.
func number[T ~string](text T) float64 {
	value, _ := strconv.ParseFloat(string(text), 64)
	return value
}
