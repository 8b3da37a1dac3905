package pubsub

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/internal/requests"
)

const (
	keepAlive      = 30 * time.Second // the service ends a stream that has been quiet for 90
	maxAcksAtOnce  = 1000
	shortestStream = time.Second
)

type puller struct {
	*service
	conn           *connection
	name, clientID string
}

// Subscriber keeps the subscription until the run ends, persistent or not.
func (s *service) Subscriber(ctx context.Context, client transport.Client, subscription transport.Subscription) (transport.Subscriber, error) {
	p := &puller{service: s, name: "projects/" + s.project + "/subscriptions/" + s.subscriptionID(client, subscription), clientID: rand.Text()}
	err := s.ensureTopic(ctx)
	if err == nil {
		err = s.ensureSubscription(ctx, p.name, subscription.Share != "")
	}
	if err == nil {
		p.conn, err = s.connect(ctx, client.Login)
	}
	if err != nil {
		return nil, err
	}
	return requests.NewSubscriber(s.streams, p.pull, func() { p.conn.Close() }), nil
}

// pull opens another stream whenever the service retires one on a healthy connection, as it does
// every few minutes.
func (p *puller) pull(ctx context.Context, handOver func([]transport.Delivery) bool) error {
	for {
		opened := time.Now()
		err := p.readStream(ctx, handOver)
		retired := errors.Is(err, io.EOF) || status.Code(err) == codes.Unavailable
		if !retired || p.conn.GetState() != connectivity.Ready || time.Since(opened) < shortestStream {
			return explain(err, "subscribe to "+p.name)
		}
	}
}

func (p *puller) readStream(ctx context.Context, handOver func([]transport.Delivery) bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := p.conn.subscriptions.StreamingPull(routed(ctx, "subscription", p.name))
	if err != nil {
		return err
	}
	var sending sync.Mutex
	send := func(request *pubsubpb.StreamingPullRequest) {
		sending.Lock()
		defer sending.Unlock()
		_ = stream.Send(request) // Recv gives the reason for a failure
	}
	send(&pubsubpb.StreamingPullRequest{
		Subscription: p.name, ClientId: p.clientID,
		StreamAckDeadlineSeconds: int32(p.ackDeadline.Seconds()), MaxOutstandingMessages: int64(p.outstanding),
	})
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(keepAlive):
				send(&pubsubpb.StreamingPullRequest{})
			}
		}
	}()
	var batch []transport.Delivery
	for {
		response, err := stream.Recv()
		if err != nil {
			return err
		}
		batch = batch[:0]
		ackIDs := make([]string, len(response.ReceivedMessages))
		for i, received := range response.ReceivedMessages {
			batch, ackIDs[i] = append(batch, transport.Delivery{Payload: received.GetMessage().GetData()}), received.AckId
		}
		if len(batch) > 0 && handOver(batch) {
			for some := range slices.Chunk(ackIDs, maxAcksAtOnce) {
				send(&pubsubpb.StreamingPullRequest{AckIds: some})
			}
		}
	}
}
