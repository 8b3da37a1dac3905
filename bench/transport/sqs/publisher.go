package sqs

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"path"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"golang.org/x/sync/errgroup"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/internal/requests"
)

type sender struct {
	*service
	client *client
	// fallback takes the feed while no subscriber has a queue, so that every message is really sent.
	fallback string
	// Deduplication ids are new for every message, so SQS drops only a retry.
	nonce string
	sent  atomic.Uint64
}

func (s *service) Publisher(ctx context.Context, identity transport.Client, meter transport.Meter) (transport.Publisher, error) {
	c, err := s.newClient(identity.Login)
	if err != nil {
		return nil, err
	}
	out := &sender{service: s, client: c, nonce: rand.Text()}
	if s.existing != "" {
		out.fallback, err = c.find(ctx, s.existing)
	} else if err = s.discover(ctx, c); err == nil && len(s.subscriberQueues()) == 0 {
		out.fallback, err = s.ensureQueue(ctx, s.queueName("-unread"))
	}
	if err != nil {
		c.close()
		return nil, err
	}
	watching, stop := context.WithCancel(context.Background())
	var watcher sync.WaitGroup
	if s.existing == "" {
		watcher.Go(func() { out.watchQueues(watching) })
	}
	return requests.NewPublisher(s.limits, meter, out.send, func() {
		stop()
		watcher.Wait()
		c.close()
	}), nil
}

func (s *sender) watchQueues(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(listInterval):
			if s.claimListing() {
				_ = s.discover(ctx, s.client) // the next one may work, and sending reports a lost service
			}
		}
	}
}

func (s *sender) send(ctx context.Context, batch []transport.Message) error {
	entries := make([]types.SendMessageBatchRequestEntry, len(batch))
	for i, message := range batch {
		entries[i] = s.entry(i, message)
	}
	queueURLs := s.subscriberQueues()
	if len(queueURLs) == 0 && s.fallback == "" {
		return fmt.Errorf("every queue named %s* has been deleted", s.runName())
	} else if len(queueURLs) == 0 {
		return s.sendTo(ctx, s.fallback, entries)
	}
	var copies errgroup.Group
	copies.SetLimit(maxIdleSockets / s.limits.Requests)
	for _, queueURL := range queueURLs {
		copies.Go(func() error {
			err := s.sendTo(ctx, queueURL, entries)
			if isMissing(err) && len(queueURLs) > 1 { // its worker has finished
				s.forget(queueURL)
				return nil
			}
			return err
		})
	}
	return copies.Wait()
}

func (s *sender) entry(index int, message transport.Message) types.SendMessageBatchRequestEntry {
	entry := types.SendMessageBatchRequestEntry{Id: aws.String(strconv.Itoa(index)), MessageBody: aws.String(string(message.Payload))}
	if s.fifo {
		entry.MessageGroupId = aws.String(url.QueryEscape(string(message.Key)))
		entry.MessageDeduplicationId = aws.String(s.nonce + strconv.FormatUint(s.sent.Add(1), 10))
	}
	if s.config.Headers {
		entry.MessageAttributes = map[string]types.MessageAttributeValue{}
		for _, header := range message.AppendHeaders(nil) {
			if header.Value != "" {
				entry.MessageAttributes[header.Name] = types.MessageAttributeValue{DataType: aws.String("String"), StringValue: &header.Value}
			}
		}
	}
	return entry
}

func (s *sender) sendTo(ctx context.Context, queueURL string, entries []types.SendMessageBatchRequestEntry) error {
	step := "publish to queue " + path.Base(queueURL)
	result, err := s.client.SendMessageBatch(ctx, &awssqs.SendMessageBatchInput{QueueUrl: &queueURL, Entries: entries})
	if err != nil {
		return s.client.explain(err, step)
	}
	return explainEntries(result.Failed, step)
}

// explainEntries finds the failures that SQS reports inside a successful response.
func explainEntries(failed []types.BatchResultErrorEntry, step string) error {
	if len(failed) == 0 {
		return nil
	}
	reason := aws.ToString(failed[0].Code) + ": " + aws.ToString(failed[0].Message)
	if failed[0].SenderFault {
		return transport.Refusedf("SQS refused to %s: %s", step, reason)
	}
	return fmt.Errorf("cannot %s: %s", step, reason)
}
