package sqs

import (
	"context"
	"crypto/md5"
	"encoding/hex"
	"fmt"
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
	direct := p.client.direct()
	var batch []transport.Delivery
	var payloads []byte
	for {
		messages, err := p.receive(ctx, direct)
		if err != nil {
			return p.client.explain(err, "subscribe to queue "+p.name)
		}
		batch, payloads = batch[:0], payloads[:0]
		for _, message := range messages {
			start := len(payloads)
			payloads = append(payloads, aws.ToString(message.Body)...)
			if message.MD5OfBody != nil && !hasMD5(payloads[start:], *message.MD5OfBody) {
				return fmt.Errorf("a message from queue %s does not match its MD5 checksum", p.name)
			}
			batch = append(batch, transport.Delivery{Payload: payloads[start:]})
		}
		if len(batch) > 0 && handOver(batch) {
			if err := p.delete(ctx, direct, messages); err != nil {
				return err
			}
		}
	}
}

func hasMD5(payload []byte, hexSum string) bool {
	var text [2 * md5.Size]byte
	sum := md5.Sum(payload)
	hex.Encode(text[:], sum[:])
	return string(text[:]) == hexSum
}

func (p *poller) receive(ctx context.Context, direct *directCaller) ([]types.Message, error) {
	input := struct {
		QueueURL                                                string `json:"QueueUrl"`
		MaxNumberOfMessages, WaitTimeSeconds, VisibilityTimeout int32
	}{p.queueURL, maxBatch, longPollSeconds, int32(p.visibility.Seconds())}
	output := struct{ Messages []types.Message }{make([]types.Message, 0, maxBatch)}
	failed := direct.call(ctx, "ReceiveMessage", &input, &output)
	if failed == nil {
		return output.Messages, nil
	}
	retried, err := p.client.ReceiveMessage(ctx, &awssqs.ReceiveMessageInput{
		QueueUrl: &p.queueURL, MaxNumberOfMessages: input.MaxNumberOfMessages, WaitTimeSeconds: input.WaitTimeSeconds, VisibilityTimeout: input.VisibilityTimeout,
	}, failed)
	if err != nil {
		return nil, err
	}
	return retried.Messages, nil
}

// delete outlasts Close, or what was handled would be delivered again after a reconnect.
func (p *poller) delete(ctx context.Context, direct *directCaller, messages []types.Message) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deleteTimeout)
	defer cancel()
	entries := make([]types.DeleteMessageBatchRequestEntry, len(messages))
	for i, message := range messages {
		entries[i] = types.DeleteMessageBatchRequestEntry{Id: aws.String(strconv.Itoa(i)), ReceiptHandle: message.ReceiptHandle}
	}
	// An entry that fails, as it does once its visibility has run out, comes back as a duplicate.
	input := &awssqs.DeleteMessageBatchInput{QueueUrl: &p.queueURL, Entries: entries}
	if failed := direct.call(ctx, "DeleteMessageBatch", input, nil); failed != nil {
		_, err = p.client.DeleteMessageBatch(ctx, input, failed)
	}
	return p.client.explain(err, "delete messages from queue "+p.name)
}
