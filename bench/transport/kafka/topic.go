package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// position holds the next offset to read in each partition.
type position []atomic.Int64

const (
	leaderPoll = 50 * time.Millisecond
	latest     = -1 // the timestamp that asks for the end of the log
)

func (c *cluster) connectAdmin(ctx context.Context) (*connection, error) {
	return c.connect(ctx, transport.Client{ID: "tickstorm-admin", Login: c.config.Login})
}

// ensureTopic creates the run's topic, unless another of its workers has.
func (c *cluster) ensureTopic(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.existing || c.topicReady {
		return nil
	}
	admin, err := c.connectAdmin(ctx)
	if err != nil {
		return err
	}
	defer admin.close()
	topic := kmsg.NewCreateTopicsRequestTopic()
	topic.Topic, topic.NumPartitions, topic.ReplicationFactor = c.topic, int32(c.partitions), int16(c.replicas)
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	c.ownedTopics.Add(c.topic)
	response, err := request.RequestWith(ctx, admin)
	if err == nil && len(response.Topics) == 1 {
		if err = kerr.ErrorForCode(response.Topics[0].ErrorCode); err != nil && !errors.Is(err, kerr.RequestTimedOut) {
			c.ownedTopics.Forget(c.topic)
		}
	}
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return admin.explain(err, "create topic "+c.topic)
	}
	c.topicReady = true
	return nil
}

// awaitEnd finds the end of the log, waiting for a new topic's partitions to get their leaders.
func (c *cluster) awaitEnd(ctx context.Context, conn *connection) (position, error) {
	for {
		end, err := c.listEnd(ctx, conn)
		if err == nil {
			return end, nil
		}
		if !kerr.IsRetriable(err) || c.existing && missing(err) {
			return nil, conn.explain(err, "open topic "+c.topic)
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("topic %s is not ready (%w): %w", c.topic, err, ctx.Err())
		case <-time.After(leaderPoll):
		}
	}
}

func (c *cluster) listEnd(ctx context.Context, conn *connection) (position, error) {
	describe := kmsg.NewPtrMetadataRequest()
	describe.Topics = []kmsg.MetadataRequestTopic{{Topic: &c.topic}}
	metadata, err := describe.RequestWith(ctx, conn)
	if err != nil {
		return nil, err
	}
	topic := kmsg.ListOffsetsRequestTopic{Topic: c.topic}
	for _, described := range metadata.Topics {
		if err := kerr.ErrorForCode(described.ErrorCode); err != nil {
			return nil, err
		}
		for number := range described.Partitions {
			partition := kmsg.NewListOffsetsRequestTopicPartition()
			partition.Partition, partition.Timestamp = int32(number), latest
			topic.Partitions = append(topic.Partitions, partition)
		}
	}
	if len(topic.Partitions) == 0 {
		return nil, kerr.LeaderNotAvailable
	}
	list := kmsg.NewPtrListOffsetsRequest()
	list.Topics = append(list.Topics, topic)
	offsets, err := list.RequestWith(ctx, conn)
	if err != nil {
		return nil, err
	}
	end := make(position, len(topic.Partitions))
	for _, listed := range offsets.Topics {
		for _, partition := range listed.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return nil, err
			}
			end[partition.Partition].Store(partition.Offset)
		}
	}
	return end, nil
}

func (c *cluster) Close(ctx context.Context) error {
	topics, groups := c.ownedTopics.Take(), c.ownedGroups.Take()
	if len(topics)+len(groups) == 0 {
		return nil
	}
	admin, err := c.connectAdmin(ctx)
	if err != nil {
		return fmt.Errorf("cannot remove %v: %w", append(topics, groups...), err)
	}
	defer admin.close()
	var failures []error
	for _, group := range groups {
		failures = append(failures, deleteGroup(ctx, admin, group))
	}
	for _, topic := range topics {
		failures = append(failures, deleteTopic(ctx, admin, topic))
	}
	return errors.Join(failures...)
}

func deleteGroup(ctx context.Context, admin *connection, group string) error {
	request := kmsg.NewPtrDeleteGroupsRequest()
	request.Groups = []string{group}
	response, err := request.RequestWith(ctx, admin)
	if err == nil {
		for _, deleted := range response.Groups {
			err = cmp.Or(err, kerr.ErrorForCode(deleted.ErrorCode))
		}
	}
	// A group that still has members is left to the worker that they belong to.
	if err == nil || errors.Is(err, kerr.GroupIDNotFound) || errors.Is(err, kerr.NonEmptyGroup) {
		return nil
	}
	return admin.explain(err, "remove consumer group "+group)
}

func deleteTopic(ctx context.Context, admin *connection, topic string) error {
	request := kmsg.NewPtrDeleteTopicsRequest()
	request.TopicNames, request.Topics = []string{topic}, []kmsg.DeleteTopicsRequestTopic{{Topic: &topic}}
	response, err := request.RequestWith(ctx, admin)
	if err == nil {
		for _, deleted := range response.Topics {
			err = cmp.Or(err, kerr.ErrorForCode(deleted.ErrorCode))
		}
	}
	if err == nil || missing(err) {
		return nil
	}
	return admin.explain(err, "remove topic "+topic)
}
