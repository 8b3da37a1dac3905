package feedcheck

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// script is a whole, lawful match, a message a line: object/action, id, and the rest of the envelope.
const script = `publisher/snapshot - "changes":{"id":"p","name":"P","baseCurrency":"GBP","sources":[{"id":"book","name":"B","sourceType":"sportsbook"}]}
league/create l "changes":{"id":"l","name":"L","sport":"sport:soccer","territory":"GB","competitionType":"league","sameAs":null}
participant/create h "changes":{"id":"h",TEAM}
participant/create a "changes":{"id":"a",TEAM}
fixture/create f "changes":{"id":"f","sport":{"id":"sport:soccer","name":"S"},"league":{"id":"l","name":"L","territory":"GB","competitionType":"league"},"startDate":"2026-01-01T00:00:00Z","participants":[{"id":"h","name":"H","territory":"GB","role":"home","order":1},{"id":"a","name":"A","territory":"GB","role":"away","order":2}]}
score/create f "changes":{"fixture":"f","eventStatus":"live","segments":[{"segment":FT,"status":"live"}],"scores":[]}
market/create f "changes":{LOW,OFFER,"outcomes":[{"side":"over","odds":"1.5"},{"side":"under","odds":"2.5"}]}
market/create f "changes":{HIGH,OFFER,"outcomes":[{"side":"over","odds":"2.5"},{"side":"under","odds":"1.5"}]}
odds/change f "changes":{"markets":[{LOW,"provenance":"official","outcomes":[{"side":"over","odds":"1.52"}]}]}
market/update f "changes":{LOW,"status":"closed"}
market/update f "msgType":"cancel","references":[8],"changes":{HIGH,"status":"void"}
score/update f "changes":{"eventStatus":"ended","segments":[{"segment":FT,"status":"down","downAt":"2026-01-01T02:00:00Z"}],"scores":[{"participant":"h","unit":"goals","total":2}]}
fixture/update f "changes":{"eventStatus":"ended"}
grade/create f "changes":{"gradeId":"g1","fixture":"f",LOW,"basedOn":12,"outcomes":[{"side":"over","result":"win"},{"side":"under","result":"lose"}]}
score/update f "changes":{"correction":true,"statusReason":"correction","scores":[{"participant":"h","unit":"goals","total":1}]}
grade/delete f "changes":{"gradeId":"g1"}
grade/create f "changes":{"gradeId":"g2","supersedes":"g1","fixture":"f",LOW,"basedOn":15,"outcomes":[{"side":"over","result":"lose"},{"side":"under","result":"win"}]}
publisher/heartbeat - "changes":{}
fixture/delete f "changes":{}`

var shorthand = strings.NewReplacer(
	"TEAM", `"name":"T","territory":"GB","participantType":"team","sport":"sport:soccer","sameAs":null`,
	"LOW", `"source":"book","marketType":"market:total","segment":"segment:soccer:full-time","basis":"goals","line":"1.5"`,
	"HIGH", `"source":"book","marketType":"market:total","segment":"segment:soccer:full-time","basis":"goals","line":"2.5"`,
	"OFFER", `"fixture":"f","provenance":"official","status":"open","limit":{"amount":"5"}`,
	"FT", `"segment:soccer:full-time"`,
)

// plant is one edit of one message, which counts from 1, and the complaint that it must bring.
type plant struct {
	message  int
	from, to string
	rule     Rule
	detail   string
}

func play(t *testing.T, standard *Standard, p plant) []Violation {
	t.Helper()
	c := New(standard)
	for i, line := range strings.Split(script, "\n") {
		fields := strings.SplitN(line, " ", 3)
		object, action, _ := strings.Cut(fields[0], "/")
		id, topic := `"id":"`+fields[1]+`",`, "soccer/fixture/f/"+fields[0]
		switch object {
		case "publisher":
			id, topic = "", fields[0]
		case "league", "participant":
			topic = "soccer/" + object + "/" + fields[1] + "/" + action
		}
		line = fmt.Sprintf(`openbook/v1/p/%s {"openbookVersion":"0.3.0-draft","sequence":%d,"datePublished":"2026-01-01T00:00:%02dZ",`+
			`"publisher":"p","object":%q,"action":%q,"sport":"soccer",%s%s}`, topic, i+1, i, object, action, id, fields[2])
		if i+1 == p.message {
			if !strings.Contains(line, p.from) {
				t.Fatalf("message %d has no %s", p.message, p.from)
			}
			line = strings.Replace(line, p.from, p.to, 1)
		}
		topic, payload, _ := strings.Cut(shorthand.Replace(line), " ")
		c.Add(topic, []byte(payload))
	}
	return c.Violations
}

func findsOnlyWhatIsPlanted(t *testing.T, standard *Standard, plants []plant) {
	t.Helper()
	if found := play(t, standard, plant{}); found != nil {
		t.Fatalf("the lawful feed is faulted: %v", found)
	}
	for _, p := range plants {
		found := play(t, standard, p)
		if !slices.ContainsFunc(found, func(v Violation) bool { return v.Rule == p.rule && strings.Contains(v.Detail, p.detail) }) {
			t.Errorf("%+v was missed; found %v", p, found)
		}
	}
}

func TestPlantedViolationsAreFound(t *testing.T) {
	findsOnlyWhatIsPlanted(t, nil, []plant{
		{18, `"sequence":18`, `"sequence":19`, Sequence, "follows 17"},
		{18, `"sequence":18`, `"sequence":17`, Sequence, "follows 17"},
		{18, `{}`, `{"name":"P"}`, Schema, "control message"},
		{18, `{}`, `{`, Schema, ""},
		{5, `{"id":"l"`, `{"id":"x"`, Reference, "unknown league"},
		{5, `{"id":"a"`, `{"id":"x"`, Reference, "unknown participant"},
		{1, `"book"`, `"other"`, Reference, "unknown source"},
		{9, `"id":"f"`, `"id":"x"`, Reference, "fixture is unknown"},
		{9, `"over"`, `"draw"`, Reference, "has no row"},
		{9, `LOW`, `LOW,"line":"9.5"`, Reference, "never listed"},
		{8, `HIGH`, `LOW`, Reference, "created twice"},
		{7, `"side":"over"`, `"side":"over","player":"x"`, Reference, "unknown player"},
		{12, `"participant":"h"`, `"participant":"x"`, Reference, "not in the fixture"},
		{11, `[8]`, `[11]`, Reference, "refers ahead"},
		{16, `g1`, `g9`, Reference, "no grade g9"},
		{11, `"msgType":"cancel",`, ``, Lifecycle, "voided without"},
		{10, `closed`, `suspended`, Lifecycle, "on a segment that is down"},
		{12, `"down"`, `"live"`, Lifecycle, "ended while"},
		{15, `"scores"`, `"eventStatus":"live","scores"`, Lifecycle, "after it ended"},
		{19, `{}`, `{"eventStatus":"ended"}`, Lifecycle, "after it ended"},
		{15, `"scores"`, `"segments":[{"segment":FT,"status":"down","downAt":"2026-01-01T03:00:00Z"}],"scores"`, Lifecycle, "after it went down"},
		{14, `"basedOn":12`, `"basedOn":6`, Lifecycle, "not a score in which"},
		{14, `"action":"create"`, `"action":"update"`, Lifecycle, "never updated"},
		{15, `"correction":true,`, ``, Lifecycle, "without a correction"},
		{15, `"statusReason":"correction",`, ``, Lifecycle, "no statusReason"},
		{17, `"supersedes":"g1",`, ``, Lifecycle, "never superseded"},
		{17, `"g2"`, `"g1"`, Lifecycle, "issued twice"},
		{16, `g1`, `g9`, Lifecycle, "two grades"},
		{11, `void`, `closed`, Lifecycle, "without a grade"},
		{14, `"win"`, `"lose"`, Grading, "makes it win"},
		{17, `"lose"`, `"void"`, Grading, "makes it lose"},
		{17, `,{"side":"under","result":"win"}`, ``, Grading, "rows of grade"},
		{9, `1.52`, `1.9`, Overround, "adds up to 0.926"},
		{9, `1.52`, `1.1`, Overround, "adds up to 1.309"},
		{8, `"2.5"},{"side":"under","odds":"1.5"`, `"1.2"},{"side":"under","odds":"4.5"`, Contradiction, "sure profit"},
	})
}

func TestPlantedBreachesOfTheStandardAreFound(t *testing.T) {
	standard, _ := official(t)
	findsOnlyWhatIsPlanted(t, standard, []plant{
		{9, `"1.52"`, `1.52`, Schema, "odds"},
		{2, `,"sameAs":null`, ``, Schema, "sameAs"},
		{13, `"changes"`, `"dateModified":"2026-01-01T00:00:00Z","changes"`, Schema, "dateModified"},
		{13, `T00:00:12Z`, ``, Schema, "date-time"},
		{9, `fixture/f/odds`, `odds/f`, Topic, "belongs on"},
	})
}

func TestSettlement(t *testing.T) {
	const half, whole = "segment:soccer:1st-half", "segment:soccer:full-time"
	s := score{Scores: []tally{
		{"h", "goals", 2, map[string]float64{half: 0}},
		{"a", "goals", 1, map[string]float64{half: 1}},
	}}
	for _, c := range []struct {
		kind, segment, line string
		row                 outcomeID
		want                string
	}{
		{"moneyline", whole, "", outcomeID{Side: "home"}, win},
		{"moneyline", half, "", outcomeID{Side: "home"}, lose},
		{"spread", whole, "-1", outcomeID{Side: "away"}, void},
		{"spread", whole, "-0.75", outcomeID{Side: "home"}, "half-win"},
		{"spread", whole, "-1.25", outcomeID{Side: "home"}, "half-lose"},
		{"team-total", whole, "1.5", outcomeID{Side: "over", Participant: "a"}, lose},
		{"double-chance", whole, "", outcomeID{Side: "away-or-draw"}, lose},
		{"clean-sheet", half, "", outcomeID{Side: "yes", Participant: "a"}, win},
		{"correct-score", whole, "", outcomeID{Side: "home", HomeTotal: "2", AwayTotal: "1"}, win},
		{"winning-margin", whole, "", outcomeID{Side: "participant", Participant: "h", AtLeast: "2"}, lose},
		{"half-time-full-time", whole, "", outcomeID{Side: "home", HalfTime: "away", FullTime: "home"}, win},
	} {
		g := grade{marketID: marketID{MarketType: "market:" + c.kind, Segment: c.segment, Line: c.line, Basis: "goals"}}
		if got := (settlement{&fixture{home: "h", away: "a"}, &g, s}).result(&outcome{outcomeID: c.row}); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
