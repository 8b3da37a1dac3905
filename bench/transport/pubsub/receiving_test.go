//go:build unix

package pubsub_test

import (
	"context"
	"net"
	"strconv"
	"testing"

	stock "cloud.google.com/go/pubsub/v2"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/wholerun"
	"github.com/tickstorm/tickstorm/bench/transport/pubsub"
)

// repeater streams whatever is published to every subscription, and ignores acknowledgements.
type repeater struct {
	pubsubpb.UnimplementedPublisherServer
	pubsubpb.UnimplementedSubscriberServer
	fanout *wholerun.Fanout
}

func (r repeater) Publish(_ context.Context, request *pubsubpb.PublishRequest) (*pubsubpb.PublishResponse, error) {
	var payloads [][]byte
	for _, message := range request.Messages {
		payloads = append(payloads, message.Data)
	}
	r.fanout.Add(payloads)
	return &pubsubpb.PublishResponse{MessageIds: make([]string, len(payloads))}, nil
}

func (r repeater) CreateSubscription(_ context.Context, subscription *pubsubpb.Subscription) (*pubsubpb.Subscription, error) {
	r.fanout.Join(subscription.Name)
	return subscription, nil
}

func (repeater) DeleteSubscription(context.Context, *pubsubpb.DeleteSubscriptionRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

func (repeater) Acknowledge(context.Context, *pubsubpb.AcknowledgeRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

func (repeater) ModifyAckDeadline(context.Context, *pubsubpb.ModifyAckDeadlineRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

func (r repeater) StreamingPull(stream pubsubpb.Subscriber_StreamingPullServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	go func() {
		for err := error(nil); err == nil; {
			_, err = stream.Recv()
		}
	}()
	for sent := 0; err == nil; {
		var response pubsubpb.StreamingPullResponse
		for _, payload := range r.fanout.Take(stream.Context(), first.Subscription, 100) {
			sent++
			id := strconv.Itoa(sent)
			response.ReceivedMessages = append(response.ReceivedMessages, &pubsubpb.ReceivedMessage{
				AckId: id, Message: &pubsubpb.PubsubMessage{Data: payload, MessageId: id, PublishTime: timestamppb.Now()},
			})
		}
		err = stream.Send(&response)
	}
	return err
}

func BenchmarkReceivingPubSub(b *testing.B) {
	wholerun.CompareReceiving(b, wholerun.Contest{
		New: pubsub.New, QoS: 1, Deliveries: 100_000,
		Start: func(b *testing.B) wholerun.Server {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			must(b, err)
			server, service := grpc.NewServer(), repeater{fanout: wholerun.NewFanout()}
			pubsubpb.RegisterPublisherServer(server, service)
			pubsubpb.RegisterSubscriberServer(server, service)
			go func() { _ = server.Serve(listener) }()
			b.Cleanup(server.Stop)
			// One request at a time keeps the order without a request for each fixture.
			topic := "pubsub://" + listener.Addr().String() + "/lab?topic=odds"
			return wholerun.Server{URL: topic + "&ordered=false&requests=1", SubscribeTo: topic}
		},
		Usual: func(b *testing.B, seat wholerun.Seat) {
			conn, err := grpc.NewClient("passthrough:///"+seat.URL.Host, grpc.WithTransportCredentials(insecure.NewCredentials()))
			must(b, err)
			client, err := stock.NewClient(b.Context(), "lab", option.WithGRPCConn(conn), option.WithoutAuthentication())
			must(b, err)
			name := project + "/subscriptions/" + seat.Name
			_, err = client.SubscriptionAdminClient.CreateSubscription(b.Context(), &pubsubpb.Subscription{Name: name})
			must(b, err)
			wholerun.Keep(func() error {
				return client.Subscriber(name).Receive(context.Background(), func(_ context.Context, message *stock.Message) {
					message.Ack()
					seat.Received(1)
				})
			})
		},
	})
}
