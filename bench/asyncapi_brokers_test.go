//go:build brokers

package bench

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/testserver"
	"github.com/tickstorm/tickstorm/bench/transport"
	_ "github.com/tickstorm/tickstorm/bench/transport/all"
)

// officialParser prints the errors in each document of a JSON array. Node finds it through NODE_PATH.
const officialParser = `
const { Parser } = require("@asyncapi/parser");
(async () => {
	for (const document of JSON.parse(require("fs").readFileSync(0, "utf8"))) {
		const { diagnostics } = await new Parser().parse(document);
		for (const found of diagnostics.filter((d) => d.severity === 0)) {
			console.log(JSON.stringify(document.servers), found.path.join("."), found.message);
		}
	}
})();`

func parserErrors(t *testing.T, documents ...[]byte) string {
	node := exec.CommandContext(t.Context(), "node", "-e", officialParser)
	node.Stdin = strings.NewReader("[" + string(bytes.Join(documents, []byte(","))) + "]")
	output, err := node.CombinedOutput()
	if err != nil {
		t.Fatalf("this test needs node, and @asyncapi/parser in NODE_PATH: %v\n%s", err, output)
	}
	return string(output)
}

func TestEveryTransportsAsyncAPIPassesTheOfficialParser(t *testing.T) {
	t.Parallel()
	_, embedded := apiFor(t, Config{Scenario: parse(t, publishOnly)})
	documents := [][]byte{embedded}
	for _, scheme := range (transport.Schemes{}).Names() {
		address := scheme + "://127.0.0.1:1" + map[string]string{"pubsub": "/project", "amqps": "/vhost", "wss": "/mqtt", "https": "/feed", "json+wss": "/feed"}[scheme]
		for qos, endpoints := range map[string]Endpoints{
			"qos: 0": {Target: "mqtt://127.0.0.1:2", SubscribeTo: address},
			"qos: 1": {Target: address, Headers: true, TopicPrefix: "lab/", Region: "eu-west"},
		} {
			if strings.HasPrefix(scheme, "json+") && endpoints.SubscribeTo == "" {
				continue // it only subscribes
			}
			_, text := apiFor(t, Config{Scenario: parse(t, publishOnly+qos), Endpoints: endpoints})
			documents = append(documents, text)
		}
	}
	if found := parserErrors(t, documents...); found != "" {
		t.Error(found)
	}
	if parserErrors(t, bytes.Replace(embedded, []byte(`"send"`), []byte(`"shout"`), 1)) == "" {
		t.Error("the parser passed a broken document")
	}
}

func TestTheRunArrivesWhereItsAsyncAPISaysOnEveryBroker(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(t *testing.T) (target, qos string, listen apiListener){
		"mosquitto": func(t *testing.T) (string, string, apiListener) {
			return "mqtt://" + testserver.Mosquitto(t).Address(), "0", listenOnMQTT
		},
		"kafka": func(t *testing.T) (string, string, apiListener) {
			cluster, err := kfake.NewCluster(kfake.SeedTopics(3, "odds"))
			noError(t, err)
			t.Cleanup(cluster.Close)
			return "kafka://" + cluster.ListenAddrs()[0] + "?topic=odds", "1", listenOnKafka
		},
		"amqp": func(t *testing.T) (string, string, apiListener) {
			return "amqp://guest:guest@" + testserver.RabbitMQ(t).AMQP + "?exchange=amq.topic", "1", listenOnAMQP
		},
		"redis": func(t *testing.T) (string, string, apiListener) {
			return "redis://" + testserver.Redis(t).Address(), "0", listenOnRedis
		},
		"redis stream": func(t *testing.T) (string, string, apiListener) {
			return "redis://" + testserver.Redis(t).Address() + "?stream=odds", "1", listenOnRedisStream
		},
		"sqs": func(t *testing.T) (string, string, apiListener) {
			return "sqs://key:secret@" + testserver.Moto(t).Address() + "?queue=odds&requests=1", "1", listenOnSQS
		},
		"pubsub": servePubSub,
		"http":   serveHTTP,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			target, qos, listen := start(t)
			wantTheRunAtItsAddresses(t, Config{Scenario: parse(t, publishOnly+"qos: "+qos), Endpoints: Endpoints{Target: target}}, listen)
		})
	}
}

func listenOnKafka(t *testing.T, document apiDocument, received func([]byte)) func() {
	client, err := kgo.NewClient(kgo.SeedBrokers(document.Servers["target"].Host), kgo.ConsumeTopics(document.addresses("")...))
	noError(t, err)
	t.Cleanup(client.Close)
	return func() {
		client.PollFetches(nil).EachRecord(func(record *kgo.Record) { received(record.Value) }) //nolint:staticcheck // nil means do not wait
	}
}

func listenOnAMQP(t *testing.T, document apiDocument, received func([]byte)) func() {
	conn, err := amqp.Dial("amqp://guest:guest@" + document.Servers["target"].Host)
	noError(t, err)
	t.Cleanup(func() { conn.Close() })
	channel, err := conn.Channel()
	noError(t, err)
	queue, err := channel.QueueDeclare("", false, true, true, false, nil)
	noError(t, err)
	for _, key := range document.addresses("*") {
		noError(t, channel.QueueBind(queue.Name, key, document.Channels["fixtures"].Bindings.AMQP.Exchange.Name, false, nil))
	}
	deliveries, err := channel.Consume(queue.Name, "", true, true, false, false, nil)
	noError(t, err)
	go func() {
		for delivery := range deliveries {
			received(delivery.Body)
		}
	}()
	return nil
}

func redisClient(t *testing.T, document apiDocument) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: document.Servers["target"].Host, Protocol: 2})
	t.Cleanup(func() { client.Close() })
	return client
}

func listenOnRedis(t *testing.T, document apiDocument, received func([]byte)) func() {
	patterns := document.addresses("*")
	subscription := redisClient(t, document).PSubscribe(t.Context(), patterns...)
	t.Cleanup(func() { subscription.Close() })
	for range patterns {
		_, err := subscription.Receive(t.Context())
		noError(t, err)
	}
	go func() {
		for message := range subscription.Channel() {
			// Redis's * also matches slashes, so a message can come once for each pattern.
			if strings.Count(message.Pattern, "/") == strings.Count(message.Channel, "/") {
				received([]byte(message.Payload))
			}
		}
	}()
	return nil
}

func listenOnRedisStream(t *testing.T, document apiDocument, received func([]byte)) func() {
	client, stream, from := redisClient(t, document), document.addresses("")[0], "-"
	noError(t, client.XGroupCreateMkStream(t.Context(), stream, "unused", "$").Err())
	return func() {
		for _, entry := range client.XRange(t.Context(), stream, from, "+").Val() {
			received([]byte(entry.Values["payload"].(string)))
			from = "(" + entry.ID
		}
	}
}

func listenOnSQS(t *testing.T, document apiDocument, received func([]byte)) func() {
	client := sqs.New(sqs.Options{
		Region: "us-east-1", BaseEndpoint: new("http://" + document.Servers["target"].Host),
		Credentials: credentials.NewStaticCredentialsProvider("key", "secret", ""),
	})
	queue, err := client.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: &document.addresses("")[0]})
	noError(t, err)
	return func() {
		batch, err := client.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: queue.QueueUrl, MaxNumberOfMessages: 10, VisibilityTimeout: 600})
		noError(t, err)
		for _, message := range batch.Messages {
			received([]byte(*message.Body))
		}
	}
}

func servePubSub(t *testing.T) (target, qos string, listen apiListener) {
	server := pstest.NewServerWithAddress("127.0.0.1:0")
	t.Cleanup(func() { server.Close() })
	return "pubsub://" + server.Addr + "/project?topic=odds", "1", func(t *testing.T, document apiDocument, received func([]byte)) func() {
		topic, subscription := document.addresses("")[0], "projects/project/subscriptions/listener"
		_, err := server.GServer.CreateTopic(t.Context(), &pubsubpb.Topic{Name: topic})
		noError(t, err)
		_, err = server.GServer.CreateSubscription(t.Context(), &pubsubpb.Subscription{Name: subscription, Topic: topic, AckDeadlineSeconds: 600})
		noError(t, err)
		return func() {
			pulled, err := server.GServer.Pull(t.Context(), &pubsubpb.PullRequest{Subscription: subscription, MaxMessages: 1000})
			noError(t, err)
			for _, message := range pulled.ReceivedMessages {
				received(message.Message.Data)
			}
		}
	}
}

func serveHTTP(t *testing.T) (target, qos string, listen apiListener) {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	target, _ = url.JoinPath(server.URL, "odds/in")
	return target, "1", func(_ *testing.T, document apiDocument, received func([]byte)) func() {
		mux.HandleFunc("POST "+document.addresses("")[0], func(_ http.ResponseWriter, request *http.Request) {
			body, _ := io.ReadAll(request.Body)
			received(body)
		})
		return nil
	}
}
