package sqs

import (
	"context"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/internal/requests"
)

const (
	longPollSeconds = 20 // the most that SQS allows; a poll returns as soon as there is a message
	deleteTimeout   = 10 * time.Second
)

type poller struct {
	*service
	client         *client
	name, queueURL string
}

// Subscriber keeps the queue until the run ends, persistent or not: SQS would refuse its name for
// a minute after it was deleted.
func (s *service) Subscriber(ctx context.Context, identity transport.Client, subscription transport.Subscription) (transport.Subscriber, error) {
	c, err := s.newClient(identity.Login)
	if err != nil {
		return nil, err
	}
	reader := subscription.ReaderSuffix(identity)
	p := &poller{service: s, client: c, name: s.existing}
	if s.existing != "" {
		err = s.claimExisting(reader)
	} else {
		p.name = s.queueName(reader)
		_, err = s.ensureQueue(ctx, p.name)
	}
	if err == nil {
		p.queueURL, err = c.find(ctx, p.name)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	if s.existing == "" {
		s.remember(p.name, p.queueURL)
	}
	return requests.NewSubscriber(s.pollers, p.poll, c.close), nil
}

func (s *service) claimExisting(reader string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.soleReader != "" && s.soleReader != reader {
		return transport.Refusedf("queue %s holds one copy of the feed: use one subscriber or one shared group, or leave out ?queue=", s.existing)
	}
	s.soleReader = reader
	return nil
}

func (p *poller) poll(ctx context.Context, handOver func([]transport.Delivery) bool) error {
	defer p.client.close() // again, for the socket of a last delete
	input := &awssqs.ReceiveMessageInput{
		QueueUrl: &p.queueURL, MaxNumberOfMessages: maxBatch, WaitTimeSeconds: longPollSeconds,
		VisibilityTimeout: int32(p.visibility.Seconds()),
	}
	for {
		received, err := p.client.ReceiveMessage(ctx, input)
		if err != nil {
			return p.client.explain(err, "subscribe to queue "+p.name)
		}
		batch := make([]transport.Delivery, len(received.Messages))
		for i, message := range received.Messages {
			batch[i].Payload = []byte(aws.ToString(message.Body))
		}
		if len(batch) > 0 && handOver(batch) {
			if err := p.delete(ctx, received.Messages); err != nil {
				return err
			}
		}
	}
}

// delete outlasts Close, or what was handled would be delivered again after a reconnect.
func (p *poller) delete(ctx context.Context, messages []types.Message) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deleteTimeout)
	defer cancel()
	entries := make([]types.DeleteMessageBatchRequestEntry, len(messages))
	for i, message := range messages {
		entries[i] = types.DeleteMessageBatchRequestEntry{Id: aws.String(strconv.Itoa(i)), ReceiptHandle: message.ReceiptHandle}
	}
	// An entry that fails, as it does once its visibility has run out, comes back as a duplicate.
	_, err := p.client.DeleteMessageBatch(ctx, &awssqs.DeleteMessageBatchInput{QueueUrl: &p.queueURL, Entries: entries})
	return p.client.explain(err, "delete messages from queue "+p.name)
}
