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
	options := synth.Options{RunID: p.Worker.RunID, PublisherID: p.PublisherID, Codec: p.Codec, Start: start}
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

// Advance simulates as far as the next message.
func (f *Feed) Advance() { f.Pending = f.Next() }

// InPlay reports whether the pending message is one of those that are sent on the clock.
func (f *Feed) InPlay() bool { return f.Pending != nil && f.Pending.Phase == synth.Live }
