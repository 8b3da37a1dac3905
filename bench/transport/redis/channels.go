package redis

import (
	"context"
	"slices"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// channelSubscriber receives by pub/sub. A channel's name is the topic itself.
type channelSubscriber struct {
	conn    *connection
	pubSub  *goredis.PubSub
	prefix  string
	filters string // for errors
}

func (s *server) Subscriber(ctx context.Context, client transport.Client, subscription transport.Subscription) (transport.Subscriber, error) {
	if s.stream != "" {
		return s.readStream(ctx, client, subscription)
	}
	if subscription.Share != "" {
		return nil, transport.Refusedf("Redis pub/sub cannot share a subscription: use QoS 1, which reads a stream")
	}
	sub := &channelSubscriber{prefix: s.config.TopicPrefix, filters: strings.Join(subscription.Filters, ", ")}
	var err error
	sub.conn, err = s.connect(ctx, client.Login, nil, func(c *connection) error {
		sub.pubSub = c.PSubscribe(ctx)
		err := sub.pubSub.PSubscribe(ctx, sub.patterns(subscription.Filters)...)
		for i := 0; i < len(subscription.Filters) && err == nil; i++ {
			_, err = sub.pubSub.Receive(ctx)
		}
		return explain(err, "subscribe to "+sub.filters)
	})
	if err != nil {
		return nil, err
	}
	return sub, nil
}

var globSpelling = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "+", "?*", "#", "*")

// patterns gives globs that match at least what the filters do.
func (s *channelSubscriber) patterns(filters []string) []string {
	patterns := make([]string, len(filters))
	for i, filter := range filters {
		// # also matches its parent, which matters only where that has as many levels as a topic.
		if parent, open := strings.CutSuffix(filter, "/#"); open {
			if levels := strings.Count(parent, "/") + 1; levels == 5 || levels >= 7 {
				filter = parent + "#"
			}
		}
		patterns[i] = globSpelling.Replace(s.prefix + filter)
	}
	return patterns
}

func (s *channelSubscriber) Receive(handle func([]transport.Delivery)) error {
	batch := make([]transport.Delivery, 1)
	var copies copyFilter
	for {
		message, err := s.pubSub.ReceiveMessage(context.Background())
		if err != nil {
			return s.conn.endOfReceive(err, "stay subscribed to "+s.filters)
		}
		if copies.isCopy(message) {
			continue
		}
		batch[0].Topic = append(batch[0].Topic[:0], strings.TrimPrefix(message.Channel, s.prefix)...)
		batch[0].Payload = append(batch[0].Payload[:0], message.Payload...)
		handle(batch)
	}
}

// copyFilter spots the copies that Redis sends, one straight after another, when a message matches
// several patterns. A message that was published twice repeats a pattern, and is let through.
type copyFilter struct {
	channel, payload string
	patterns         []string
}

func (f *copyFilter) isCopy(message *goredis.Message) bool {
	copied := message.Channel == f.channel && message.Payload == f.payload && !slices.Contains(f.patterns, message.Pattern)
	if !copied {
		f.channel, f.payload, f.patterns = message.Channel, message.Payload, f.patterns[:0]
	}
	f.patterns = append(f.patterns, message.Pattern)
	return copied
}

func (s *channelSubscriber) Refilter(add, remove []string) (err error) {
	if len(add) > 0 {
		err = s.pubSub.PSubscribe(context.Background(), s.patterns(add)...)
	}
	if len(remove) > 0 && err == nil {
		err = s.pubSub.PUnsubscribe(context.Background(), s.patterns(remove)...)
	}
	return explain(err, "change filters")
}

func (s *channelSubscriber) Close() error {
	s.conn.close()
	return nil
}
