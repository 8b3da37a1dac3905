//go:build brokers

package sqs_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"reflect"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/testserver"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/wholerun"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/sqs"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type moto struct {
	*awssqs.Client
	address string
}

func start(t testing.TB) moto { return connect(testserver.Moto(t).Address()) }

func connect(address string) moto {
	return moto{awssqs.New(awssqs.Options{
		Region: "us-east-1", BaseEndpoint: aws.String("http://" + address), Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
	}), address}
}

func (m moto) create(t testing.TB, name string) *string {
	created, err := m.CreateQueue(t.Context(), &awssqs.CreateQueueInput{QueueName: &name})
	must(t, err)
	return created.QueueUrl
}

// target has one poller and one sender, because moto's queues are not safe for more.
func (m moto) target(query string, qos ...int) transporttest.Target {
	plain := "sqs://" + m.address + "?pollers=1&requests=1" + query
	return transporttest.Target{
		New: sqs.New, URL: plain, SecureURL: plain + "&tls=true", QoS: qos, Messages: 60,
		Inventory: func(t *testing.T) (names []string) {
			listed, err := m.ListQueues(t.Context(), &awssqs.ListQueuesInput{})
			must(t, err)
			for _, queueURL := range listed.QueueUrls {
				names = append(names, path.Base(queueURL))
			}
			return names
		},
		Plant: func(t *testing.T, item string) { m.create(t, strings.TrimSuffix(item, ".fifo")+"-2") },
	}
}

func TestHeadersAreAttributes(t *testing.T) {
	t.Parallel()
	m := start(t)
	queueURL := m.create(t, "odds")
	service, err := sqs.New(transport.Config{URL: &url.URL{Scheme: "sqs", Host: m.address, RawQuery: "queue=odds"}, Headers: true})
	must(t, err)
	out, err := service.Publisher(t.Context(), transport.Client{}, new(transporttest.Meter))
	must(t, err)
	defer out.Close()
	must(t, out.Publish([]transport.Message{
		{Topic: []byte("openbook/v1/p/soccer/fixture/f1/odds/change"), Payload: []byte("odds"), Sequence: 7},
		{Topic: []byte("openbook/v1/p/publisher/heartbeat"), Payload: []byte("heartbeat"), Sequence: 8},
	}, 0))
	must(t, out.Flush(t.Context()))
	must(t, service.Close(t.Context()))

	received, err := m.ReceiveMessage(t.Context(), &awssqs.ReceiveMessageInput{QueueUrl: queueURL, MaxNumberOfMessages: 10, MessageAttributeNames: []string{"All"}})
	must(t, err)
	got := map[string]map[string]string{}
	for _, message := range received.Messages {
		got[*message.Body] = map[string]string{}
		for name, value := range message.MessageAttributes {
			got[*message.Body][name] = *value.StringValue
		}
	}
	want := map[string]map[string]string{
		"odds":      {"publisher": "p", "sequence": "7", "fixture": "f1", "object": "odds", "action": "change", "content-type": "application/json"},
		"heartbeat": {"publisher": "p", "sequence": "8", "object": "publisher", "action": "heartbeat", "content-type": "application/json"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestStandardQueuesConform(t *testing.T) {
	t.Parallel()
	m := start(t)
	transporttest.Run(t, m.target("", 1))
	transporttest.RunStored(t, m.target("&visibility=2s", 0))
}

func TestFIFOQueuesConform(t *testing.T) {
	t.Parallel()
	m := start(t)
	transporttest.Run(t, m.target("", 2))
	transporttest.RunStored(t, m.target("&visibility=2s&fifo=true", 1))
}

func TestWholeRuns(t *testing.T) {
	t.Parallel()
	wholerun.Run(t, start(t).target("", 0, 2))
}

// BenchmarkBesideBareClient publishes to a server that keeps nothing, since moto would be the limit.
func BenchmarkBesideBareClient(b *testing.B) {
	const batch, senders = 10, 16
	sink := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprintf(w, `{"QueueUrl":"http://%s/1/odds"}`, r.Host)
	}))
	defer sink.Close()
	m := connect(sink.Listener.Addr().String())
	wholerun.Compare(b, transporttest.Target{URL: "sqs://" + m.address + "?queue=odds"}, 1, func(payload []byte, count int) float64 {
		input := &awssqs.SendMessageBatchInput{QueueUrl: aws.String(sink.URL + "/1/odds")}
		for i := range batch {
			input.Entries = append(input.Entries, types.SendMessageBatchRequestEntry{Id: aws.String(fmt.Sprint(i)), MessageBody: aws.String(string(payload))})
		}
		return batch * wholerun.Loop(b, senders, count/batch, func() error {
			_, err := m.SendMessageBatch(b.Context(), input)
			return err
		})
	})
}
