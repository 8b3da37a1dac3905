// Package openbook is the OpenBook wire format as tickstorm speaks it: topics, documents, the
// x_ fields that the measurement adds, and the digest that proves a book.
package openbook

// Version is the draft of the standard that messages follow.
const Version = "0.3.0-draft"

// Object is the kind of thing that a message is about.
type Object string

// The objects.
const (
	ObjectFixture     Object = "fixture"
	ObjectOdds        Object = "odds"
	ObjectMarket      Object = "market"
	ObjectScore       Object = "score"
	ObjectGrade       Object = "grade"
	ObjectLineup      Object = "lineup"
	ObjectSeries      Object = "series"
	ObjectLeague      Object = "league"
	ObjectSeason      Object = "season"
	ObjectStage       Object = "stage"
	ObjectParticipant Object = "participant"
	ObjectPlayer      Object = "player"
	ObjectStall       Object = "stall"
	ObjectToss        Object = "toss"
	ObjectPublisher   Object = "publisher"
)

// Action is what a message does to its object.
type Action string

// The actions.
const (
	Snapshot         Action = "snapshot"
	Create           Action = "create"
	Update           Action = "update"
	Delete           Action = "delete"
	Change           Action = "change"
	SnapshotComplete Action = "snapshotComplete"
	Heartbeat        Action = "heartbeat"
)

// Scope is one of the three topic families.
type Scope uint8

// The scopes.
const (
	FixtureScope Scope = iota
	EntityScope
	PublisherScope
)

// Scope gives the object's topic family. An unknown object counts as an entity.
func (o Object) Scope() Scope {
	switch o {
	case ObjectOdds, ObjectMarket, ObjectScore, ObjectFixture, ObjectGrade, ObjectLineup, ObjectSeries:
		return FixtureScope
	case ObjectPublisher:
		return PublisherScope
	default:
		return EntityScope
	}
}
