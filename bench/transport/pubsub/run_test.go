package pubsub_test

import (
	"context"
	"fmt"
	"net"
	"testing"
	"time"

	stock "cloud.google.com/go/pubsub/v2"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/wholerun"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

func TestWholeRuns(t *testing.T) {
	for name, query := range map[string]string{"ordered": "", "unordered": "&ordered=false"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wholerun.Run(t, start(t).target(query))
		})
	}
}

// sink acknowledges and keeps nothing, where pstest would keep everything.
type sink struct {
	pubsubpb.UnimplementedPublisherServer
}

func (sink) Publish(_ context.Context, request *pubsubpb.PublishRequest) (*pubsubpb.PublishResponse, error) {
	return &pubsubpb.PublishResponse{MessageIds: make([]string, len(request.Messages))}, nil
}

func BenchmarkBesideBareClient(b *testing.B) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(b, err)
	server, address := grpc.NewServer(), listener.Addr().String()
	pubsubpb.RegisterPublisherServer(server, sink{})
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(b, err)
	client, err := stock.NewClient(b.Context(), "lab", option.WithGRPCConn(conn), option.WithoutAuthentication())
	must(b, err)
	defer client.Close()
	var keys [wholerun.Fixtures]string
	for i := range keys {
		keys[i] = fmt.Sprint("fixture-", i)
	}
	wholerun.Compare(b, transporttest.Target{URL: "pubsub://" + address + "/lab?topic=odds"}, 1, func(payload []byte, count int) float64 {
		publisher, began := client.Publisher("odds"), time.Now()
		publisher.EnableMessageOrdering = true
		var last *stock.PublishResult
		for i := range count {
			last = publisher.Publish(b.Context(), &stock.Message{Data: payload, OrderingKey: keys[i%len(keys)]})
		}
		publisher.Stop()
		_, err := last.Get(b.Context())
		must(b, err)
		return float64(count) / time.Since(began).Seconds()
	})
}
