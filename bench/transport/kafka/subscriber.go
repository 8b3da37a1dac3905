package kafka

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tickstorm/tickstorm/bench/transport"
)

const (
	// groupHeartbeat is also how long the members of a share take to notice a newcomer.
	groupHeartbeat = 250 * time.Millisecond
	leaveTimeout   = 2 * time.Second
)

type subscriber struct {
	conn    *connection
	topic   string
	next    position // nil in a share, whose place the broker keeps
	closed  atomic.Bool
	closing sync.Once
}

func (c *cluster) Subscriber(ctx context.Context, client transport.Client, subscription transport.Subscription) (transport.Subscriber, error) {
	if err := c.ensureTopic(ctx); err != nil {
		return nil, err
	}
	if subscription.Share != "" {
		return c.joinShare(ctx, client, subscription)
	}
	conn, err := c.connect(ctx, client)
	if err != nil {
		return nil, err
	}
	start, err := c.start(ctx, conn, client, subscription)
	if err != nil {
		conn.close()
		return nil, err
	}
	offsets := map[int32]kgo.Offset{}
	for partition := range start {
		offsets[int32(partition)] = kgo.NewOffset().At(start[partition].Load())
	}
	conn.AddConsumePartitions(map[string]map[int32]kgo.Offset{c.topic: offsets})
	return &subscriber{conn: conn, topic: c.topic, next: start}, nil
}

// start gives the end of the log, so that nothing older than the subscription is read. A share or
// a persistent subscriber that has been here before gets its earlier position.
func (c *cluster) start(ctx context.Context, conn *connection, client transport.Client, subscription transport.Subscription) (position, error) {
	end, err := c.awaitEnd(ctx, conn)
	if err != nil || subscription.Share == "" && !subscription.Persistent {
		return end, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	reader := subscription.ReaderSuffix(client)
	if c.positions[reader] == nil {
		c.positions[reader] = end
	}
	return c.positions[reader], nil
}

// joinShare returns once the consumer group has dealt out the partitions.
func (c *cluster) joinShare(ctx context.Context, client transport.Client, subscription transport.Subscription) (transport.Subscriber, error) {
	scout, err := c.connect(ctx, client)
	if err != nil {
		return nil, err
	}
	start, err := c.start(ctx, scout, client, subscription)
	scout.close()
	if err != nil {
		return nil, err
	}
	group := c.config.RunName(namePunctuation) + subscription.ReaderSuffix(client)
	c.ownedGroups.Add(group)
	joined := make(joinOutcome, 1)
	conn, err := c.connect(ctx, client,
		kgo.ConsumerGroup(group), kgo.ConsumeTopics(c.topic), kgo.Balancers(kgo.RoundRobinBalancer()),
		kgo.HeartbeatInterval(groupHeartbeat), kgo.SessionTimeout(10*time.Second),
		kgo.AutoCommitMarks(), kgo.AutoCommitInterval(time.Second), kgo.BlockRebalanceOnPoll(),
		kgo.AdjustFetchOffsetsFn(start.fillUncommitted), kgo.WithHooks(joined),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { joined.OnGroupManageError(nil) }))
	if err != nil {
		return nil, err
	}
	select {
	case err = <-joined:
	case <-conn.life.Done():
		err = conn.life.Err()
	case <-ctx.Done():
		err = ctx.Err()
	}
	s := &subscriber{conn: conn, topic: c.topic}
	if err != nil {
		defer s.Close()
		return nil, conn.explain(err, "join consumer group "+group)
	}
	return s, nil
}

// joinOutcome keeps the first thing that happens to a member of a group.
type joinOutcome chan error

func (j joinOutcome) OnGroupManageError(err error) {
	select {
	case j <- err:
	default:
	}
}

func (p position) fillUncommitted(_ context.Context, topics map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	for _, offsets := range topics {
		for partition, offset := range offsets {
			if offset.EpochOffset().Offset < 0 && int(partition) < len(p) {
				offsets[partition] = kgo.NewOffset().At(p[partition].Load())
			}
		}
	}
	return topics, nil
}

func (s *subscriber) Receive(handle func([]transport.Delivery)) error {
	var batch []transport.Delivery
	for {
		fetches := s.conn.PollFetches(s.conn.life)
		if s.closed.Load() {
			s.conn.AllowRebalance()
			return nil
		}
		batch = batch[:0]
		fetches.EachRecord(func(record *kgo.Record) { batch = append(batch, transport.Delivery{Payload: record.Value}) })
		if len(batch) > 0 {
			handle(batch)
			fetches.EachPartition(s.advance)
		}
		s.conn.AllowRebalance()
		if err := fetches.Err(); err != nil && !s.closed.Load() {
			return s.conn.explain(err, "subscribe to topic "+s.topic)
		}
	}
}

func (s *subscriber) advance(partition kgo.FetchTopicPartition) {
	if len(partition.Records) == 0 {
		return
	}
	if last := partition.Records[len(partition.Records)-1]; s.next == nil {
		s.conn.MarkCommitRecords(last)
	} else {
		s.next[last.Partition].Store(last.Offset + 1)
	}
}

// Refilter has nothing to do, because every subscriber reads the whole topic.
func (*subscriber) Refilter(_, _ []string) error { return nil }

func (s *subscriber) Close() error {
	s.closing.Do(func() {
		s.closed.Store(true)
		if s.next == nil {
			ctx, cancel := context.WithTimeout(s.conn.life, leaveTimeout)
			defer cancel()
			_ = s.conn.LeaveGroupContext(ctx) // failing that, the member times out
		}
		s.conn.close()
	})
	return nil
}
