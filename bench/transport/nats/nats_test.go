package nats

import (
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

const testTopic = "openbook/v1/tickstorm-1/soccer/fixture/f-000123/odds/change"

var (
	wholeFeed   = transport.Subscription{Filters: []string{"openbook/v1/#"}}
	adminClient = transport.Client{ID: "test", Login: admin}
)

func open(t testing.TB, rawURL string, config transport.Config) transport.Transport {
	t.Helper()
	var err error
	config.URL, err = url.Parse(rawURL)
	must(t, err)
	config.RunID, config.Login = "run", admin
	opened, err := New(config)
	must(t, err)
	return opened
}

func publisherOn(t testing.TB, on transport.Transport, client transport.Client) transport.Publisher {
	t.Helper()
	out, err := on.Publisher(t.Context(), client, new(transporttest.Meter))
	must(t, err)
	t.Cleanup(func() { out.Close() })
	return out
}

func numbered(first, count, paddingBytes int) []transport.Message {
	batch := make([]transport.Message, count)
	for i := range batch {
		batch[i] = transport.Message{Topic: []byte(testTopic), Sequence: uint64(first + i), Payload: []byte(strconv.Itoa(first+i) + strings.Repeat(" ", paddingBytes))}
	}
	return batch
}

func send(t testing.TB, out transport.Publisher, batch []transport.Message) error {
	return errors.Join(out.Publish(batch, 0), out.Flush(t.Context()))
}

// expectNumbers receives until it has as many messages as it wants, then closes the subscriber.
func expectNumbers(t *testing.T, in transport.Subscriber, want []transport.Message) {
	t.Helper()
	defer time.AfterFunc(patience, func() { in.Close() }).Stop()
	var got []string
	must(t, in.Receive(func(batch []transport.Delivery) {
		for _, delivery := range batch {
			got = append(got, string(delivery.Payload))
		}
		if len(got) >= len(want) {
			in.Close()
		}
	}))
	if !slices.EqualFunc(got, want, func(payload string, message transport.Message) bool { return payload == string(message.Payload) }) {
		t.Fatalf("received %d messages, want %d; the first were %q", len(got), len(want), got[:min(len(got), 5)])
	}
}

func expectRefusal(t *testing.T, err error, words string) {
	t.Helper()
	if !errors.Is(err, transport.ErrRefused) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want a refusal with %q", err, words)
	}
}

func TestABacklogLargerThanTheChannelIsNotDropped(t *testing.T) {
	f := startServer(t, server.Options{WriteDeadline: patience})
	opened := open(t, f.url, transport.Config{})
	in, err := opened.Subscriber(t.Context(), adminClient, wholeFeed)
	must(t, err)
	messages := numbered(0, 30_000, 0)
	must(t, send(t, publisherOn(t, opened, adminClient), messages))
	for deadline := time.Now().Add(patience); len(in.(*subscriber).conn.messages) <= 1024 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	expectNumbers(t, in, messages)
}

func TestAPersistentSubscriberResumesAndACleanOneDoesNot(t *testing.T) {
	opened := open(t, startServer(t, server.Options{JetStream: true}).url, transport.Config{QoS: 1})
	out := publisherOn(t, opened, adminClient)
	join := func(persistent bool) transport.Subscriber {
		in, err := opened.Subscriber(t.Context(), adminClient, transport.Subscription{Filters: wholeFeed.Filters, Persistent: persistent})
		must(t, err)
		return in
	}
	must(t, send(t, out, numbered(1, 2, 0)))
	join(true).Close()
	for _, missed := range [][]transport.Message{numbered(3, 2, 0), numbered(5, 2, 0)} {
		must(t, send(t, out, missed))
		expectNumbers(t, join(true), missed)
	}
	clean := join(false)
	must(t, send(t, out, numbered(7, 1, 0)))
	expectNumbers(t, clean, numbered(7, 1, 0))
}

func TestQoS2DropsRepeats(t *testing.T) {
	opened := open(t, startServer(t, server.Options{JetStream: true}).url, transport.Config{QoS: 2})
	in, err := opened.Subscriber(t.Context(), adminClient, wholeFeed)
	must(t, err)
	must(t, send(t, publisherOn(t, opened, adminClient), slices.Concat(numbered(0, 2, 0), numbered(0, 3, 0))))
	expectNumbers(t, in, numbered(0, 3, 0))
}

func TestAnExistingStreamIsUsedOnlyByNameAndNeverRemoved(t *testing.T) {
	f := startServer(t, server.Options{JetStream: true})
	theirs, err := f.api.CreateStream(t.Context(), jetstream.StreamConfig{Name: "ODDS", Subjects: []string{"openbook.>"}, MaxMsgSize: 100})
	must(t, err)
	unnamed := open(t, f.url, transport.Config{QoS: 1})
	_, err = unnamed.Subscriber(t.Context(), adminClient, wholeFeed)
	expectRefusal(t, err, "?stream=ODDS")
	must(t, unnamed.Close(t.Context()))

	named := open(t, f.url+"?stream=ODDS", transport.Config{QoS: 1})
	in, err := named.Subscriber(t.Context(), adminClient, wholeFeed)
	must(t, err)
	out := publisherOn(t, named, adminClient)
	must(t, send(t, out, numbered(1, 3, 0)))
	expectNumbers(t, in, numbered(1, 3, 0))
	expectRefusal(t, send(t, out, numbered(4, 1, 200)), "publish to stream ODDS: message size exceeds")
	must(t, named.Close(t.Context()))
	info, err := theirs.Info(t.Context())
	must(t, err)
	if info.State.Msgs != 3 || info.State.Consumers != 0 {
		t.Errorf("the stream was left with %d messages and %d consumers", info.State.Msgs, info.State.Consumers)
	}
}

func TestRefusalsAreNamed(t *testing.T) {
	denied := &server.SubjectPermission{Deny: []string{"openbook.>"}}
	guest := transport.Client{ID: "guest", Login: transport.Login{User: "guest", Password: "right"}}
	f := startServer(t, server.Options{MaxPayload: 1000, Users: []*server.User{
		{Username: guest.User, Password: guest.Password, Permissions: &server.Permissions{Publish: denied, Subscribe: denied}},
	}})
	opened := open(t, f.url, transport.Config{})
	_, err := opened.Subscriber(t.Context(), guest, wholeFeed)
	expectRefusal(t, err, `Subscription to "openbook.v1.>"`)

	out := publisherOn(t, opened, guest)
	err = send(t, out, numbered(1, 1, 0))
	for deadline := time.Now().Add(patience); err == nil && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		err = out.Flush(t.Context())
	}
	expectRefusal(t, err, `Publish to "`+transport.Dotted(testTopic))
	expectRefusal(t, send(t, publisherOn(t, opened, adminClient), numbered(1, 1, 1000)), "maximum payload")

	_, err = open(t, f.url, transport.Config{QoS: 1}).Subscriber(t.Context(), adminClient, wholeFeed)
	expectRefusal(t, err, "has no JetStream")
	_, err = open(t, f.url+"?tls=required", transport.Config{}).Subscriber(t.Context(), adminClient, wholeFeed)
	expectRefusal(t, err, "does not speak TLS")
}

func TestTLSStartsWhenTheServerAsks(t *testing.T) {
	certified := httptest.NewTLSServer(nil) // only for its certificate
	defer certified.Close()
	trusting := certified.Client().Transport.(*http.Transport).TLSClientConfig
	f := startServer(t, server.Options{TLSConfig: &tls.Config{Certificates: certified.TLS.Certificates}}, natsgo.Secure(trusting))
	opened := open(t, f.url, transport.Config{TLS: trusting})
	in, err := opened.Subscriber(t.Context(), adminClient, wholeFeed)
	must(t, err)
	must(t, send(t, publisherOn(t, opened, adminClient), numbered(1, 3, 0)))
	expectNumbers(t, in, numbered(1, 3, 0))
	_, err = open(t, f.url, transport.Config{}).Subscriber(t.Context(), adminClient, wholeFeed)
	expectRefusal(t, err, "unknown authority")
}
