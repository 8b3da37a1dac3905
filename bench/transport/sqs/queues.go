package sqs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"golang.org/x/sync/errgroup"
)

// listInterval is how often publishers look for the queues of other workers' subscribers.
const listInterval = time.Second

// readerSuffix tells a subscriber's queue from any other whose name starts with the run's.
var readerSuffix = regexp.MustCompile(`^-[0-9a-f]{16}(\.fifo)?$`)

func isMissing(err error) bool {
	_, missing := errors.AsType[*types.QueueDoesNotExist](err)
	return missing
}

func (c *client) find(ctx context.Context, name string) (queueURL string, err error) {
	found, err := c.GetQueueUrl(ctx, &awssqs.GetQueueUrlInput{QueueName: &name})
	if err != nil {
		return "", c.explain(err, "open queue "+name)
	}
	return aws.ToString(found.QueueUrl), nil
}

// ensureQueue looks first, because creating a queue does not say whether it was already there.
func (s *service) ensureQueue(ctx context.Context, name string) (queueURL string, err error) {
	admin, err := s.newClient(s.config.Login)
	if err != nil {
		return "", err
	}
	defer admin.close()
	if queueURL, err = admin.find(ctx, name); !isMissing(err) {
		return queueURL, err
	}
	attributes := map[string]string{"MessageRetentionPeriod": "3600"}
	if s.fifo {
		maps.Copy(attributes, map[string]string{"FifoQueue": "true", "DeduplicationScope": "messageGroup", "FifoThroughputLimit": "perMessageGroupId"})
	}
	s.owned.Add(name)
	created, err := admin.CreateQueue(ctx, &awssqs.CreateQueueInput{QueueName: &name, Attributes: attributes})
	if err != nil {
		return "", admin.explain(err, "create queue "+name)
	}
	return aws.ToString(created.QueueUrl), nil
}

func (s *service) remember(name, queueURL string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queues[name] = queueURL
}

func (s *service) forget(queueURL string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.queues, path.Base(queueURL))
}

func (s *service) subscriberQueues() (queueURLs []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.queues))
}

// claimListing lets one publisher an interval list the queues for all of them.
func (s *service) claimListing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	due := time.Since(s.listedAt) >= listInterval/2
	if due {
		s.listedAt = time.Now()
	}
	return due
}

// discover adds the queues that the run's other workers have made.
func (s *service) discover(ctx context.Context, c *client) error {
	prefix := s.runName()
	pages := awssqs.NewListQueuesPaginator(c, &awssqs.ListQueuesInput{QueueNamePrefix: &prefix, MaxResults: aws.Int32(1000)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return c.explain(err, "list the queues named "+prefix+"*")
		}
		for _, queueURL := range page.QueueUrls {
			if name := path.Base(queueURL); readerSuffix.MatchString(strings.TrimPrefix(name, prefix)) {
				s.remember(name, queueURL)
			}
		}
	}
	return nil
}

func (s *service) Close(ctx context.Context) error {
	names := s.owned.Take()
	if len(names) == 0 {
		return nil
	}
	admin, err := s.newClient(s.config.Login)
	if err != nil {
		return err
	}
	defer admin.close()
	var removals errgroup.Group
	removals.SetLimit(s.limits.Requests)
	for _, name := range names {
		removals.Go(func() error {
			queueURL, err := admin.find(ctx, name)
			if err == nil {
				_, err = admin.DeleteQueue(ctx, &awssqs.DeleteQueueInput{QueueUrl: &queueURL})
				err = admin.explain(err, "delete it")
			}
			if err != nil && !isMissing(err) {
				return fmt.Errorf("cannot remove queue %s: %w", name, err)
			}
			return nil
		})
	}
	return removals.Wait()
}
