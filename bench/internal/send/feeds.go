package send

import (
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/synth"
)

// Feeds are the feeds of one worker's publishers.
type Feeds struct {
	Own []*Feed
	// PublisherIDs lists the ids of every worker's publishers, by index.
	PublisherIDs []string
	// Prove says that fixtures carry digests to check books against.
	Prove bool
}

// Feed is a publisher's feed, simulated one message ahead of what has been encoded.
type Feed struct {
	*synth.Feed
	Index   int
	Pending *synth.Message // nil when the feed is over
}

// OpenFeeds makes a worker's feeds, with matches dated from a start.
func OpenFeeds(p *plan.Plan, start time.Time) (*Feeds, error) {
	options := synth.Options{RunID: p.Worker.RunID, PublisherID: p.PublisherID, Codec: p.Codec, Start: start, SequenceBase: sequenceBase(start)}
	feeds := &Feeds{Prove: true}
	for index := range p.Scenario.Publishers {
		id := synth.PublisherID(p.PublisherID, index)
		if p.Worker.Owns(index) {
			opened, err := p.Source.Feed(p.Scenario, index, options)
			if err != nil {
				return nil, err
			}
			feed := &Feed{Feed: opened, Index: index}
			if feed.Advance(); feed.Pending == nil && feed.Err() != nil {
				return nil, feed.Err()
			}
			feeds.Own, feeds.Prove, id = append(feeds.Own, feed), feed.Proves(), feed.Publisher()
		}
		feeds.PublisherIDs = append(feeds.PublisherIDs, id)
	}
	return feeds, nil
}

// sequenceBase puts a run's sequences above those of every earlier run, because consumers drop a
// publisher's repeated numbers. It rises by ten million a second, which no publisher does, and stays
// exact as a JSON number until 2054.
func sequenceBase(start time.Time) uint64 {
	return uint64(max(start.Sub(time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)), 0) / 100)
}

// Advance simulates as far as the next message.
func (f *Feed) Advance() { f.Pending = f.Next() }

// InPlay reports whether the pending message is one of those that are sent on the clock.
func (f *Feed) InPlay() bool { return f.Pending != nil && f.Pending.Phase == synth.Live }
