package engine

import (
	"github.com/tickstorm/tickstorm/synth/internal/source"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// routeKind is a topic that a fixture may use many times, and so keeps the route of.
type routeKind uint8

const (
	fixtureUpdate routeKind = iota
	fixtureDelete
	scoreUpdate
	seriesUpdate
	marketSnapshot
	marketCreate
	marketUpdate
	marketDelete
	gradeCreate
	gradeDelete
)

var routeKinds = [...]struct {
	object openbook.Object
	action openbook.Action
}{
	fixtureUpdate:  {openbook.ObjectFixture, openbook.Update},
	fixtureDelete:  {openbook.ObjectFixture, openbook.Delete},
	scoreUpdate:    {openbook.ObjectScore, openbook.Update},
	seriesUpdate:   {openbook.ObjectSeries, openbook.Update},
	marketSnapshot: {openbook.ObjectMarket, openbook.Snapshot},
	marketCreate:   {openbook.ObjectMarket, openbook.Create},
	marketUpdate:   {openbook.ObjectMarket, openbook.Update},
	marketDelete:   {openbook.ObjectMarket, openbook.Delete},
	gradeCreate:    {openbook.ObjectGrade, openbook.Create},
	gradeDelete:    {openbook.ObjectGrade, openbook.Delete},
}

func (f *fixture) newRoute(object openbook.Object, action openbook.Action) *source.Route {
	return f.engine.router.Fixture(&f.stream, f.wire.Slug, f.id, object, action)
}

// push queues a message that brings consumers to the fixture's present state.
func (f *fixture) push(route *source.Route) *queued {
	message := f.engine.push(route)
	if f.untilDigest == 0 {
		message.Digest, message.HasDigest, f.untilDigest = f.digest, true, digestEvery
	}
	f.untilDigest--
	return message
}

// send queues a document.
func (f *fixture) send(kind routeKind, document any) *queued {
	if f.routes[kind] == nil {
		f.routes[kind] = f.newRoute(routeKinds[kind].object, routeKinds[kind].action)
	}
	message := f.push(f.routes[kind])
	message.document = document
	return message
}

// introduce queues a whole document: a snapshot in the opening, and a create after it.
func (f *fixture) introduce(object openbook.Object, document any) *queued {
	switch {
	case object == openbook.ObjectMarket && f.engine.opening:
		return f.send(marketSnapshot, document)
	case object == openbook.ObjectMarket:
		return f.send(marketCreate, document)
	}
	message := f.push(f.newRoute(object, f.engine.introduction()))
	message.document = document
	return message
}

// sendLast sends the fixture's last message, which changes nothing and carries the digest.
func (f *fixture) sendLast(kind routeKind) {
	f.flush()
	f.untilDigest = 0
	f.send(kind, &openbook.Empty{}).Last = true
}
