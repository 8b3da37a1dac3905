// Package feedcheck audits an OpenBook feed for tests. It knows only what is on the wire and
// imports nothing from the simulator, so the two cannot share a mistake.
package feedcheck

import (
	"fmt"
	"slices"

	"github.com/bytedance/sonic"
)

// Rule names what a feed got wrong.
type Rule string

// The rules.
const (
	Schema        Rule = "schema"        // the official JSON Schemas
	Topic         Rule = "topic"         // the official topic grammar
	Sequence      Rule = "sequence"      // gapless for each publisher
	Reference     Rule = "reference"     // only known ids are named
	Lifecycle     Rule = "lifecycle"     // the order of ending, closing, grading and correcting
	Grading       Rule = "grading"       // grades follow from the score
	Overround     Rule = "overround"     // a market's prices leave the book a believable margin
	Contradiction Rule = "contradiction" // no sure profit across one source's markets
)

// Violation is one broken rule.
type Violation struct {
	Rule     Rule
	Sequence uint64
	Detail   string
}

// Checker follows a whole feed from its first message.
type Checker struct {
	// Violations holds the first few breaches of each rule.
	Violations []Violation
	// Seen counts messages by object, by action and by "object/action", and counts each "void"
	// of a market, "tombstone" of a price and grade that "supersedes" another.
	Seen map[string]int
	// Graded counts the rows that were settled again from the score, by "sport market-type".
	Graded map[string]int

	standard   *Standard
	publishers map[string]*publisher
	finished   map[string][]*mainHistory // by sport
	closing    map[marketID][]float64    // overrounds at the start of play
	breaches   map[Rule]int
	current    *message
}

type publisher struct {
	started  bool
	sequence uint64
	known    map[entity]bool
	fixtures map[string]*fixture
}

type entity struct{ object, id string }

const violationsKeptPerRule = 8

// New makes a checker. With a nil standard it checks everything but schemas and topics.
func New(standard *Standard) *Checker {
	return &Checker{
		Seen: map[string]int{}, Graded: map[string]int{},
		standard: standard, publishers: map[string]*publisher{}, breaches: map[Rule]int{},
		finished: map[string][]*mainHistory{}, closing: map[marketID][]float64{},
	}
}

func (c *Checker) fail(rule Rule, format string, args ...any) {
	if c.breaches[rule]++; c.breaches[rule] <= violationsKeptPerRule {
		m := c.current
		where := fmt.Sprintf("%s %s/%s %s: ", m.Sport, m.Object, m.Action, m.ID)
		c.Violations = append(c.Violations, Violation{rule, m.Sequence, where + fmt.Sprintf(format, args...)})
	}
}

func (c *Checker) decode(text []byte, into any) bool {
	err := sonic.ConfigStd.Unmarshal(text, into)
	if err != nil {
		c.fail(Schema, "%v", err)
	}
	return err == nil
}

// Add checks the feed's next message.
func (c *Checker) Add(topic string, payload []byte) {
	m := new(message)
	c.current = m
	if !c.decode(payload, m) {
		return
	}
	c.Seen[m.Object]++
	c.Seen[m.Action]++
	c.Seen[m.Object+"/"+m.Action]++
	if c.standard != nil {
		if err := c.standard.validate(payload, envelopeSchema); err != nil {
			c.fail(Schema, "%v", err)
		}
		if want := c.standard.topic(m); topic != want {
			c.fail(Topic, "sent on %q, belongs on %q", topic, want)
		}
	}
	p := c.publishers[m.Publisher]
	if p == nil {
		p = &publisher{known: map[entity]bool{}, fixtures: map[string]*fixture{}}
		c.publishers[m.Publisher] = p
	}
	c.checkSequence(p, m)
	switch m.Object {
	case "fixture", "odds", "market", "score", "grade", "lineup", "series":
		c.addToFixture(p, m)
	default:
		c.addEntity(p, m)
	}
	if (m.Action == "heartbeat" || m.Action == "snapshotComplete") && string(m.Changes) != "{}" {
		c.fail(Schema, "a control message holds %s", m.Changes)
	}
}

func (c *Checker) checkSequence(p *publisher, m *message) {
	if p.started && m.Sequence != p.sequence+1 {
		c.fail(Sequence, "follows %d", p.sequence)
	}
	p.started, p.sequence = true, m.Sequence
	if slices.ContainsFunc(m.References, func(earlier uint64) bool { return earlier >= m.Sequence }) {
		c.fail(Reference, "refers ahead to %v", m.References)
	}
}

func (c *Checker) require(p *publisher, object string, id ref) {
	if id != "" && !p.known[entity{object, string(id)}] {
		c.fail(Reference, "names the unknown %s %q", object, id)
	}
}

// track checks what a document names, and records whether the message's own subject now exists.
func (c *Checker) track(p *publisher, m *message, subject string) (document links) {
	if !c.decode(m.Changes, &document) {
		return document
	}
	for object, id := range map[string]ref{
		"league": document.League, "season": document.Season, "stage": document.Stage,
		"fixture": document.Fixture, "participant": document.Participant,
	} {
		c.require(p, object, id)
	}
	c.require(p, "stage", document.Parent)
	c.require(p, "participant", document.Team)
	for _, player := range document.Player {
		c.require(p, "player", player)
	}
	for _, participant := range document.Participants {
		c.require(p, "participant", ref(participant.ID))
	}
	for _, side := range document.Wins {
		c.require(p, "participant", side.Participant)
	}
	if document.ID != "" && string(document.ID) != subject {
		c.fail(Reference, "holds the document of %q", document.ID)
	}
	switch self := (entity{m.Object, subject}); {
	case m.introduces():
		p.known[self] = true
	case m.Action == "update":
		c.require(p, m.Object, ref(subject))
	case m.Action == "delete":
		c.require(p, m.Object, ref(subject))
		delete(p.known, self)
	}
	return document
}

func (c *Checker) addEntity(p *publisher, m *message) {
	subject := m.ID
	if m.Object == "publisher" {
		subject = m.Publisher
	}
	document := c.track(p, m, subject)
	for _, source := range document.Sources {
		p.known[entity{"source", string(source)}] = true
	}
	if f := p.fixtures[string(document.Fixture)]; f != nil {
		c.requireEntrant(f, string(document.Participant))
	}
}
