package pull

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/bytedance/sonic"

	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// snapshot is a publisher's book as of one sequence.
type snapshot struct {
	run     string
	through uint64
	streams []*book.Stream // frozen
	wanted  filters
}

func (l *Log) snapshot(wanted filters) *snapshot {
	l.catchUp()
	l.bookMu.Lock()
	defer l.bookMu.Unlock()
	s := &snapshot{run: l.run, through: l.applied, wanted: wanted}
	fixtures, entities := wanted.ofFixtures(), wanted.admitEntities()
	for _, stream := range l.book.Streams() {
		if stream.Scope == openbook.EntityScope && !entities {
			continue
		}
		if stream.Scope != openbook.FixtureScope || fixtures.pass([]byte(topicOf(stream, openbook.ObjectFixture).String())) {
			stream.Freeze()
			s.streams = append(s.streams, stream)
		}
	}
	return s
}

// item is one message of a snapshot.
type item struct {
	stream   *book.Stream
	topic    openbook.Topic
	document []byte // or else
	market   *book.Market
	proves   bool // it completes a fixture, so it carries the digest
}

type fixtureMarket struct {
	Fixture string `json:"fixture"`
	*book.Market
}

func topicOf(stream *book.Stream, object openbook.Object) openbook.Topic {
	return openbook.Topic{Publisher: stream.Publisher, Sport: stream.Sport, ID: stream.Fixture, Object: object, Action: openbook.Snapshot}
}

// objectOrder puts what is referred to before what refers to it. Other objects come first.
var objectOrder = []openbook.Object{
	openbook.ObjectLeague, openbook.ObjectSeason, openbook.ObjectStage, openbook.ObjectParticipant, openbook.ObjectPlayer,
	openbook.ObjectFixture, openbook.ObjectSeries, openbook.ObjectLineup, openbook.ObjectScore, openbook.ObjectMarket,
	openbook.ObjectGrade, openbook.ObjectStall, openbook.ObjectToss,
}

func (s *snapshot) itemsOf(stream *book.Stream) []item {
	var items []item
	for _, document := range stream.Documents() {
		topic := topicOf(stream, document.Object)
		if topic.Sport = document.Sport; stream.Scope == openbook.EntityScope {
			topic.ID = document.ID
		}
		items = append(items, item{stream: stream, topic: topic, document: document.JSON})
	}
	for _, market := range stream.Markets() {
		items = append(items, item{stream: stream, topic: topicOf(stream, openbook.ObjectMarket), market: &market})
	}
	slices.SortStableFunc(items, func(a, b item) int {
		return cmp.Compare(slices.Index(objectOrder, a.topic.Object), slices.Index(objectOrder, b.topic.Object))
	})
	all := len(items)
	if len(s.wanted) > 0 {
		items = slices.DeleteFunc(items, func(it item) bool { return !s.wanted.pass([]byte(it.topic.String())) })
	}
	if all > 0 && len(items) == all && stream.Scope == openbook.FixtureScope {
		items[all-1].proves = true
	}
	return items
}

// items yields one stream after another, except that stalls and tosses wait for the fixtures they name.
func (s *snapshot) items(yield func(item) bool) {
	var waiting []item
	for _, stream := range s.streams {
		for _, it := range s.itemsOf(stream) {
			if it.topic.Object == openbook.ObjectStall || it.topic.Object == openbook.ObjectToss {
				waiting = append(waiting, it)
			} else if !yield(it) {
				return
			}
		}
	}
	slices.Values(waiting)(yield)
}

// records numbers the messages consecutively up to last, so that a consumer that drops repeated
// sequences keeps them all. There are enough numbers when each object had a message of its own.
func (s *snapshot) records(last uint64) iter.Seq[record] {
	return func(yield func(record) bool) {
		left := uint64(0)
		for range s.items {
			left++
		}
		now := time.Now()
		for it := range s.items {
			left--
			envelope := newEnvelope(it.topic, s.run, max(last, left+1)-left, now)
			if envelope.Counter = it.stream.Counter; it.market != nil {
				envelope.Changes = fixtureMarket{it.stream.Fixture, it.market}
			}
			if it.proves {
				envelope.Digest, envelope.Last = fmt.Sprintf("%016x", it.stream.Digest()), it.stream.Ended
			}
			r := encode(it.topic, envelope)
			if it.document != nil { // put in by hand, since sonic takes less nesting than the book does
				r.payload = append(append(r.payload[:len(r.payload)-len("{}}")], it.document...), '}')
			}
			if !yield(r) {
				return
			}
		}
	}
}

// control makes a heartbeat or snapshotComplete for one connection.
func (l *Log) control(action openbook.Action, sequence uint64) record {
	l.bookMu.Lock()
	run := l.run
	l.bookMu.Unlock()
	topic := openbook.Topic{Publisher: l.publisher, Sport: "unknown", Object: openbook.ObjectPublisher, Action: action}
	return encode(topic, newEnvelope(topic, run, sequence, time.Now()))
}

func newEnvelope(topic openbook.Topic, run string, sequence uint64, now time.Time) *openbook.Envelope[any] {
	return &openbook.Envelope[any]{
		Address: openbook.Address{
			Version: openbook.Version, Run: run, Publisher: topic.Publisher,
			Object: topic.Object, Action: topic.Action, Sport: topic.Sport, ID: topic.ID,
		},
		Sequence: sequence, DatePublished: now.UTC().Format("2006-01-02T15:04:05.000000000Z"), Changes: struct{}{},
	}
}

func encode(topic openbook.Topic, envelope *openbook.Envelope[any]) record {
	payload, err := sonic.Marshal(envelope)
	if err != nil {
		panic(err) // strings and numbers that the book has checked
	}
	return record{envelope.Sequence, []byte(topic.String()), payload}
}
