package bench

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/paho"
	"github.com/nats-io/nats.go"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tickstorm/tickstorm/bench/broker"
)

// publishOnly is light, because moto slows down with every message that a queue holds.
const publishOnly = "fixtures: 1\nsports: [tennis]\nsources: 1\nrate: 40\nwarmup: 0\nduration: 500ms\nsubscribers: 0\n"

type apiDocument struct {
	Servers map[string]struct {
		Host   string
		Region string `json:"x-region"`
	}
	Channels map[string]struct {
		Address  string
		Servers  []any
		Bindings struct {
			AMQP struct{ Exchange struct{ Name string } }
		}
	}
	Operations map[string]struct{ Action string }
	Components struct {
		Messages map[string]struct{ Headers any }
		Schemas  struct{ Envelope any }
	}
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func apiFor(t *testing.T, config Config) (document apiDocument, text []byte) {
	t.Helper()
	text, err := AsyncAPI(config)
	noError(t, err)
	noError(t, json.Unmarshal(text, &document))
	return document, text
}

var apiParameter = regexp.MustCompile(`\{\w+\}`)

// addresses gives each channel's address with a wildcard for every parameter.
func (d apiDocument) addresses(wildcard string) (all []string) {
	for _, channel := range d.Channels {
		all = append(all, apiParameter.ReplaceAllString(channel.Address, wildcard))
	}
	return all
}

// apiListener subscribes with a broker's own client, knowing nothing but the document. What it
// returns, if not nil, is called after the run to fetch what the broker has kept.
type apiListener func(t *testing.T, document apiDocument, received func(payload []byte)) (fetch func())

// wantTheRunAtItsAddresses also checks every message against the document's schema.
func wantTheRunAtItsAddresses(t *testing.T, config Config, listen apiListener) {
	document, _ := apiFor(t, config)
	compiler := jsonschema.NewCompiler()
	noError(t, compiler.AddResource("envelope.json", document.Components.Schemas.Envelope))
	schema := compiler.MustCompile("envelope.json")
	if schema.Validate(map[string]any{}) == nil {
		t.Error("the schema takes an empty object for an envelope")
	}
	var mu sync.Mutex
	var payloads [][]byte
	fetch := listen(t, document, func(payload []byte) {
		mu.Lock()
		defer mu.Unlock()
		payloads = append(payloads, payload)
	})
	result, err := Run(t.Context(), config)
	noError(t, err)
	published := int(result.Messages.Published)
	mu.Lock()
	defer mu.Unlock()
	for deadline := time.Now().Add(30 * time.Second); len(payloads) < published && time.Now().Before(deadline); mu.Lock() {
		mu.Unlock()
		if time.Sleep(10 * time.Millisecond); fetch != nil {
			fetch()
		}
	}
	if len(payloads) != published || published == 0 {
		t.Errorf("received %d of %d messages", len(payloads), published)
	}
	for _, payload := range payloads {
		envelope, err := jsonschema.UnmarshalJSON(bytes.NewReader(payload))
		noError(t, err)
		noError(t, schema.Validate(envelope))
	}
}

func listenOnMQTT(t *testing.T, document apiDocument, received func([]byte)) func() {
	socket, err := net.Dial("tcp", document.Servers["target"].Host)
	noError(t, err)
	client := paho.NewClient(paho.ClientConfig{Conn: socket})
	client.AddOnPublishReceived(func(message paho.PublishReceived) (bool, error) {
		received(message.Packet.Payload)
		return true, nil
	})
	_, err = client.Connect(t.Context(), &paho.Connect{CleanStart: true})
	noError(t, err)
	t.Cleanup(func() { _ = client.Disconnect(&paho.Disconnect{}) })
	for _, filter := range document.addresses("+") {
		_, err := client.Subscribe(t.Context(), &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: filter}}})
		noError(t, err)
	}
	return nil
}

func listenOnNATS(t *testing.T, document apiDocument, received func([]byte)) func() {
	client, err := nats.Connect(document.Servers["target"].Host, nats.Timeout(time.Minute))
	noError(t, err)
	t.Cleanup(client.Close)
	for _, subject := range document.addresses("*") {
		_, err := client.Subscribe(subject, func(message *nats.Msg) { received(message.Data) })
		noError(t, err)
	}
	noError(t, client.Flush())
	return nil
}

func TestTheRunArrivesWhereItsAsyncAPISays(t *testing.T) {
	for kind, listen := range map[string]apiListener{"mqtt": listenOnMQTT, "nats": listenOnNATS} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			started, err := broker.Start(kind, "")
			noError(t, err)
			t.Cleanup(started.Close)
			endpoints := Endpoints{Target: started.URL(), TopicPrefix: "lab.1/", Headers: true}
			wantTheRunAtItsAddresses(t, Config{Scenario: parse(t, publishOnly+"qos: 1"), PublisherID: "load-{n}", Endpoints: endpoints}, listen)
		})
	}
}

func TestAsyncAPIFollowsTheConfiguration(t *testing.T) {
	for name, test := range map[string]struct {
		endpoints                         Endpoints
		servers, channels, serversAnEntry int
	}{
		"one broker":    {Endpoints{SubscribeTo: "mqtt://other:s3cret@127.0.0.1:1"}, 1, 3, 1},
		"two nodes":     {Endpoints{SubscribeTo: "mqtt://127.0.0.1:2", Headers: true}, 2, 3, 2},
		"two protocols": {Endpoints{SubscribeTo: "nats://s3cret@127.0.0.1:2", Region: "eu-west"}, 2, 6, 1},
	} {
		test.endpoints.Target = "mqtt://somebody:s3cret@127.0.0.1:1"
		document, text := apiFor(t, Config{Scenario: parse(t, publishOnly), Endpoints: test.endpoints})
		messages := slices.Collect(maps.Values(document.Components.Messages))
		if len(document.Servers) != test.servers || len(document.Channels) != test.channels || len(document.Operations) != test.channels ||
			len(document.Channels["fixtures"].Servers) != test.serversAnEntry || document.Operations["send-fixtures"].Action != "send" ||
			document.Servers["target"].Region != test.endpoints.Region || (messages[0].Headers != nil) != test.endpoints.Headers ||
			bytes.Contains(text, []byte("s3cret")) || bytes.Contains(text, []byte("somebody")) {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestAsyncAPINamesTheRunsOwnExchange(t *testing.T) {
	document, _ := apiFor(t, Config{Scenario: parse(t, publishOnly), Endpoints: Endpoints{Target: "amqp://127.0.0.1:1"}})
	if name := document.Channels["fixtures"].Bindings.AMQP.Exchange.Name; name != "tickstorm-{runId}" {
		t.Errorf("the exchange is %q", name)
	}
}

func TestListenServesTheAsyncAPIOfTheRunningBroker(t *testing.T) {
	t.Parallel()
	var contentType string
	var served apiDocument
	result, err := Run(t.Context(), Config{Scenario: parse(t, strings.Replace(publishOnly, "500ms", "2s", 1)), Listen: ":0", Progress: func(p Progress) {
		if p.Listening == "" || contentType != "" {
			return
		}
		if response, err := http.Get("http://" + p.Listening + "/asyncapi.json"); err == nil {
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			contentType, _ = response.Header.Get("Content-Type"), json.Unmarshal(body, &served)
		}
	}})
	noError(t, err)
	if host := served.Servers["target"].Host; contentType != "application/asyncapi+json" || "mqtt://"+host != result.Target.URL {
		t.Errorf("served %q for %s, while the run used %s", contentType, host, result.Target.URL)
	}
}
