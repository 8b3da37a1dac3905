package pubsub_test

import (
	"context"
	"net"
	"net/url"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/pubsub"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

const (
	project = "projects/lab"
	token   = "access-token"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// emulator is pstest behind two of the real service's rules, which pstest lacks: a request needs
// the token, and holds one ordering key.
type emulator struct {
	*pstest.Server
	address string
}

func start(t testing.TB) emulator {
	fake := pstest.NewServerWithAddress("127.0.0.1:0")
	server := grpc.NewServer(grpc.MaxRecvMsgSize(10<<20),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
			if err := checkToken(ctx); err != nil {
				return nil, err
			}
			if publish, ok := request.(*pubsubpb.PublishRequest); ok {
				for _, message := range publish.Messages {
					if message.OrderingKey != publish.Messages[0].OrderingKey {
						return nil, status.Error(codes.FailedPrecondition, "several ordering keys")
					}
				}
			}
			return next(ctx, request)
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
			if err := checkToken(stream.Context()); err != nil {
				return err
			}
			return next(service, stream)
		}))
	pubsubpb.RegisterPublisherServer(server, &fake.GServer)
	pubsubpb.RegisterSubscriberServer(server, &fake.GServer)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		server.Stop()
		fake.Close()
	})
	return emulator{fake, listener.Addr().String()}
}

func checkToken(ctx context.Context) error {
	switch given := metadata.ValueFromIncomingContext(ctx, "authorization"); {
	case len(given) == 0:
		return status.Error(codes.Unauthenticated, "no credentials were sent")
	case given[0] != "Bearer "+token:
		return status.Error(codes.PermissionDenied, "not allowed")
	}
	return nil
}

func (e emulator) createTopic(t testing.TB, name string) {
	_, err := e.GServer.CreateTopic(t.Context(), &pubsubpb.Topic{Name: name})
	must(t, err)
}

func (e emulator) inventory(t *testing.T) (names []string) {
	topics, err := e.GServer.ListTopics(t.Context(), &pubsubpb.ListTopicsRequest{Project: project})
	must(t, err)
	for _, topic := range topics.Topics {
		names = append(names, topic.Name)
	}
	subscriptions, err := e.GServer.ListSubscriptions(t.Context(), &pubsubpb.ListSubscriptionsRequest{Project: project})
	must(t, err)
	for _, subscription := range subscriptions.Subscriptions {
		names = append(names, subscription.Name)
	}
	return names
}

// target opens several streams, because pstest gives each about one message every 10 ms.
func (e emulator) target(query string) transporttest.Target {
	plain := "pubsub://" + e.address + "/lab?streams=8" + query
	return transporttest.Target{
		New: pubsub.New, URL: plain, SecureURL: plain + "&tls=true", QoS: []int{1}, Messages: 100,
		Login: transport.Login{Password: token}, ChecksLogin: true,
		Inventory: e.inventory,
		Plant:     func(t *testing.T, item string) { e.createTopic(t, item+"-2") },
		ReadHeaders: func(*testing.T, transport.Config, string) func() map[string]string {
			return func() map[string]string {
				messages := e.Messages()
				return messages[len(messages)-1].Attributes
			}
		},
	}
}

func TestConforms(t *testing.T) {
	for name, query := range map[string]string{"ordered": "", "unordered": "&ordered=false"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			transporttest.Run(t, start(t).target(query))
		})
	}
}

func TestKeepsRunsAndWorkersApart(t *testing.T) {
	t.Parallel()
	e := start(t)
	e.createTopic(t, project+"/topics/odds")
	t.Run("own topic", func(t *testing.T) { transporttest.RunStored(t, e.target("")) })
	t.Run("named topic", func(t *testing.T) { transporttest.RunStored(t, e.target("&topic=odds")) })
}

func TestOutlivesStreamsThatTheServiceRetires(t *testing.T) {
	t.Parallel()
	const lifetime = 1100 * time.Millisecond
	e := start(t)
	e.SetStreamTimeout(lifetime)
	e.createTopic(t, project+"/topics/odds")
	service, err := pubsub.New(transport.Config{
		URL: &url.URL{Scheme: "pubsub", Host: e.address, Path: "/lab", RawQuery: "topic=odds"}, Login: transport.Login{Password: token},
	})
	must(t, err)
	in, err := service.Subscriber(t.Context(), transport.Client{Login: transport.Login{Password: token}}, transport.Subscription{})
	must(t, err)
	defer time.AfterFunc(lifetime*3/2, func() { e.Publish(project+"/topics/odds", []byte("late"), nil) }).Stop()
	defer time.AfterFunc(time.Minute, func() { in.Close() }).Stop()
	var got string
	must(t, in.Receive(func(batch []transport.Delivery) {
		got = string(batch[0].Payload)
		in.Close()
	}))
	if got != "late" {
		t.Errorf("received %q", got)
	}
}

func TestNamesRefusals(t *testing.T) {
	t.Parallel()
	e := start(t)
	transporttest.ExpectRefusals(t, e.target(""), transport.Login{Password: "other"},
		"refused to publish to projects/lab/topics/tickstorm-", "refused to subscribe to projects/lab/subscriptions/tickstorm-")
	transporttest.ExpectRefusals(t, e.target("&topic=absent"), transport.Login{Password: token}, "publish to projects/lab/topics/absent", "NotFound")
	// With no login, a host that is not Google's is sent no credentials.
	transporttest.ExpectRefusals(t, e.target(""), transport.Login{}, "no credentials were sent", "Unauthenticated")
}

func TestRefusesWhatItCannotGive(t *testing.T) {
	transporttest.ExpectUnbuildable(t, pubsub.New, []transporttest.Unbuildable{
		{URL: "pubsub://localhost/lab", QoS: 2, Words: "no QoS 2"},
		{URL: "pubsub://localhost", Words: "the project's id"},
		{URL: "pubsub://localhost/lab?topic=a/b", Words: "cannot be a Pub/Sub name"},
	})
}
