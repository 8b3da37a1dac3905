package redis

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// channelSubscriber receives by pub/sub. A channel's name is the topic itself. It logs in with
// go-redis and then reads the socket itself, since the client copies out one message a call.
type channelSubscriber struct {
	conn    *connection
	prefix  string
	filters string // for errors

	buffer    transport.ReadBuffer
	reply     cursor
	copies    copyFilter
	confirmed int
	batch     []transport.Delivery
}

func (s *server) Subscriber(ctx context.Context, client transport.Client, subscription transport.Subscription) (transport.Subscriber, error) {
	if s.stream != "" {
		return s.readStream(ctx, client, subscription)
	}
	if subscription.Share != "" {
		return nil, transport.Refusedf("Redis pub/sub cannot share a subscription: use QoS 1, which reads a stream")
	}
	sub := &channelSubscriber{prefix: s.config.TopicPrefix, filters: strings.Join(subscription.Filters, ", ")}
	_, err := s.connect(ctx, client.Login, nil, func(c *connection) error {
		step := "subscribe to " + sub.filters
		if err := c.logIn(ctx, step); err != nil {
			return err
		}
		sub.conn = c
		return explain(sub.subscribe(subscription.Filters), step)
	})
	if err != nil {
		return nil, err
	}
	return sub, nil
}

// subscribe leaves for Receive the messages that come among the confirmations.
func (s *channelSubscriber) subscribe(filters []string) error {
	err := s.change(filters, nil)
	for scanned := 0; err == nil && s.confirmed < len(filters); {
		if err = s.buffer.Fill(s.conn.socket, transport.MaxReadBytes); err == nil {
			view := transport.ReadBuffer{Unread: s.buffer.Unread[scanned:]}
			err = cutReplies(&view, &s.reply, func() { s.parse() })
			scanned = len(s.buffer.Unread) - len(view.Unread)
		}
	}
	return err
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
	for {
		err := s.collect()
		if len(s.batch) > 0 {
			handle(s.batch)
		}
		if err == nil {
			err = s.buffer.Fill(s.conn.socket, transport.MaxReadBytes)
		}
		if err != nil {
			return s.conn.endOfReceive(err, "stay subscribed to "+s.filters)
		}
	}
}

// collect turns what has been read into a batch.
func (s *channelSubscriber) collect() error {
	s.batch = s.batch[:0]
	return cutReplies(&s.buffer, &s.reply, func() {
		if pattern, channel, payload, ok := s.parse(); ok && !s.copies.isCopy(pattern, channel, payload) {
			if len(channel) >= len(s.prefix) && string(channel[:len(s.prefix)]) == s.prefix {
				channel = channel[len(s.prefix):]
			}
			s.batch = append(s.batch, transport.Delivery{Topic: channel, Payload: payload})
		}
	})
}

// parse reads one reply, and is ok if that is a message.
func (s *channelSubscriber) parse() (pattern, channel, payload []byte, ok bool) {
	c := &s.reply
	parts, kind, pattern := c.number('*'), c.word(), c.word()
	if string(kind) == "pmessage" {
		c.expect(parts == 4)
		channel, payload = c.word(), c.word()
		return pattern, channel, payload, c.err == nil
	}
	c.expect(parts == 3 && (string(kind) == "psubscribe" || string(kind) == "punsubscribe"))
	if c.number(':'); c.err == nil {
		s.confirmed++
	}
	return nil, nil, nil, false
}

// copyFilter spots the copies that Redis sends, one straight after another, when a message matches
// several patterns. A message that was published twice repeats a pattern, and is let through.
type copyFilter struct {
	channel, payload []byte
	patternHashes    []uint64
}

func (f *copyFilter) isCopy(pattern, channel, payload []byte) bool {
	hash := xxh3.Hash(pattern)
	copied := !slices.Contains(f.patternHashes, hash) && len(f.patternHashes) > 0 && bytes.Equal(channel, f.channel) && bytes.Equal(payload, f.payload)
	if !copied {
		f.channel, f.payload, f.patternHashes = append(f.channel[:0], channel...), append(f.payload[:0], payload...), f.patternHashes[:0]
	}
	f.patternHashes = append(f.patternHashes, hash)
	return copied
}

func (s *channelSubscriber) Refilter(add, remove []string) error {
	return explain(s.change(add, remove), "change filters")
}

func (s *channelSubscriber) change(add, remove []string) (err error) {
	var commands []byte
	if len(add) > 0 {
		commands = appendCommand(commands, append([]string{"PSUBSCRIBE"}, s.patterns(add)...)...)
	}
	if len(remove) > 0 {
		commands = appendCommand(commands, append([]string{"PUNSUBSCRIBE"}, s.patterns(remove)...)...)
	}
	if len(commands) > 0 {
		_, err = s.conn.socket.Write(commands)
	}
	return err
}

func (s *channelSubscriber) Close() error {
	s.conn.close()
	return nil
}
