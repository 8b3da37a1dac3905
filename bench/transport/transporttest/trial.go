package transporttest

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// trial is one check on one target. Its topics and client ids are its own.
type trial struct {
	*testing.T
	Target
	labels context.Context
	runID  string
	qos    int

	// These and Target's fields may be changed before open.
	prefix  string
	headers bool
	tls     *tls.Config

	publishing, subscribing transport.Transport
	clients                 int
	sequence                uint64
}

func newTrial(t *testing.T, target Target, qos int) *trial {
	target.Messages = cmp.Or(target.Messages, 600)
	return &trial{T: t, Target: target, qos: qos, runID: "r" + strings.ToLower(rand.Text()[:9])}
}

func (t *trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *trial) bounded() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	return ctx
}

func (t *trial) parse(rawURL string) *url.URL {
	u, err := url.Parse(rawURL)
	t.must(err)
	return u
}

func (t *trial) config(rawURL string) transport.Config {
	return transport.Config{
		URL: t.parse(rawURL), QoS: t.qos, RunID: t.runID, TopicPrefix: t.prefix,
		Headers: t.headers, TLS: t.tls, Login: t.Login, Client: t.Client,
	}
}

// open builds the transports.
func (t *trial) open() {
	t.publishing = t.build(t.New, t.URL)
	t.subscribing = t.publishing
	if t.SubscribeNew != nil {
		t.subscribing = t.build(t.SubscribeNew, t.SubscribeTo)
	} else if t.SubscribeTo != "" {
		t.subscribing = t.build(t.New, t.SubscribeTo)
	}
}

func (t *trial) build(build transport.New, rawURL string) transport.Transport {
	built, err := build(t.config(rawURL))
	t.must(err)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		_ = built.Close(ctx) // some checks have cut the broker off
	})
	return built
}

func (t *trial) client() transport.Client {
	t.clients++
	return transport.Client{ID: fmt.Sprintf("%s-%d", t.runID, t.clients), Login: t.Login}
}

// body is a payload. It repeats the topic, which not every transport carries.
type body struct {
	Sequence uint64 `json:"sequence"`
	Topic    string `json:"topic"`
	Padding  string `json:"padding"`
}

func (t *trial) message(fixture string, paddingBytes int) transport.Message {
	topic := openbook.Topic{Publisher: t.runID, Sport: "soccer", ID: fixture, Object: openbook.ObjectOdds, Action: openbook.Change}
	return t.messageOn(topic.String(), fixture, paddingBytes)
}

func (t *trial) messageOn(topic, key string, paddingBytes int) transport.Message {
	t.sequence++
	payload, _ := json.Marshal(body{t.sequence, topic, strings.Repeat("x", paddingBytes)})
	return transport.Message{Topic: []byte(topic), Key: []byte(key), Payload: payload, Sequence: t.sequence}
}

// bulk makes messages of many sizes for seven fixtures.
func (t *trial) bulk() []transport.Message {
	messages := make([]transport.Message, t.Messages)
	for i := range messages {
		messages[i] = t.message(fmt.Sprint("f", i%7), i*37%900)
	}
	return messages
}

func (t *trial) everything() string { return openbook.Root + t.runID + "/#" }

func (t *trial) fixture(id string) string { return openbook.FixtureFilter(t.runID, id) }

// Meter is a transport.Meter that keeps what it hears.
type Meter struct {
	mu      sync.Mutex
	blocked time.Duration
	acked   map[int64]int
}

// Blocked adds to Waited.
func (m *Meter) Blocked(wait time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.blocked += wait
}

// Acked adds to Count.
func (m *Meter) Acked(mark int64, count int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.acked == nil {
		m.acked = map[int64]int{}
	}
	m.acked[mark] += count
}

// Waited is the time reported as blocked.
func (m *Meter) Waited() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.blocked
}

// Count is how many messages with a mark were acknowledged.
func (m *Meter) Count(mark int64) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.acked[mark]
}

type sender struct {
	transport.Publisher
	Meter
	t *trial
}

// publisher ends its context once connected, which the connection must outlive.
func (t *trial) publisher() *sender {
	ctx, cancel := context.WithCancel(t.bounded())
	defer cancel()
	s := &sender{t: t}
	var err error
	s.Publisher, err = t.publishing.Publisher(ctx, t.client(), &s.Meter)
	t.must(err)
	t.Cleanup(func() { s.Close() })
	return s
}

// publish lends out copies of the payloads and spoils them afterwards, as the caller's reuse would.
func (s *sender) publish(mark int64, messages ...transport.Message) error {
	lent := slices.Clone(messages)
	for i := range lent {
		lent[i].Payload = slices.Clone(lent[i].Payload)
	}
	err := s.Publish(lent, mark)
	for i := range lent {
		clear(lent[i].Payload)
	}
	clear(lent)
	return err
}

func (s *sender) send(messages ...transport.Message) {
	s.t.Helper()
	s.t.must(s.publish(0, messages...))
	s.t.must(s.Flush(s.t.bounded()))
}

// inbox is a subscriber and what it has received.
type inbox struct {
	transport.Subscriber
	t       *trial
	filters []string
	ended   chan error
	inside  atomic.Bool

	mu       sync.Mutex
	payloads []string
	during   func() // called by the handler
}

func (t *trial) subscriber(filters ...string) *inbox {
	return t.subscribe(transport.Subscription{Filters: filters})
}

func (t *trial) subscribe(subscription transport.Subscription) *inbox {
	ctx, cancel := context.WithCancel(t.bounded())
	defer cancel()
	subscriber, err := t.subscribing.Subscriber(ctx, t.client(), subscription)
	t.must(err)
	in := &inbox{Subscriber: subscriber, t: t, ended: make(chan error, 1)}
	if t.subscribing.Describe().FiltersInClient {
		in.filters = subscription.Filters
	}
	go func() {
		in.ended <- in.Receive(in.handle)
		close(in.ended)
	}()
	t.Cleanup(func() {
		in.Close()
		_ = t.await(in.ended, "Receive to return after Close")
	})
	return in
}

func (in *inbox) handle(batch []transport.Delivery) {
	if in.inside.Swap(true) {
		in.t.Error("the handler was called twice at once")
	}
	defer in.inside.Store(false)
	in.mu.Lock()
	during := in.during
	in.mu.Unlock()
	if during != nil {
		during()
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, delivery := range batch {
		var got body
		if err := json.Unmarshal(delivery.Payload, &got); err != nil {
			in.t.Errorf("received %.80q: %v", delivery.Payload, err)
		}
		if in.filters != nil && !slices.ContainsFunc(in.filters, func(filter string) bool { return openbook.Matches(filter, got.Topic) }) {
			continue
		}
		if len(delivery.Topic) > 0 && string(delivery.Topic) != got.Topic {
			in.t.Errorf("a message for %q arrived on %q", got.Topic, delivery.Topic)
		}
		in.payloads = append(in.payloads, string(delivery.Payload))
	}
}

func (in *inbox) onNextBatch(run func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.during = sync.OnceFunc(run)
}

func (in *inbox) received() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.payloads)
}

func (in *inbox) has(message transport.Message) bool {
	return slices.Contains(in.received(), string(message.Payload))
}

// expect waits for exactly these messages, each key's in order if the transport promises that.
func (in *inbox) expect(want ...transport.Message) {
	t := in.t
	t.Helper()
	eventually(func() bool { return len(in.received()) >= len(want) || len(in.ended) > 0 })
	if len(in.ended) > 0 {
		t.Fatalf("Receive ended: %v", <-in.ended)
	}
	got := in.received()
	t.expectSet(got, want)
	if !t.publishing.Describe().Ordered || !t.subscribing.Describe().Ordered {
		return
	}
	latest := map[string]int{}
	for _, message := range want {
		at := slices.Index(got, string(message.Payload))
		if at < latest[string(message.Key)] {
			t.Fatalf("message %d overtook an earlier one of %s", message.Sequence, message.Key)
		}
		latest[string(message.Key)] = at
	}
}

func (t *trial) expectSet(got []string, want []transport.Message) {
	t.Helper()
	for _, message := range want {
		if !slices.Contains(got, string(message.Payload)) {
			t.Fatalf("message %d on %s is missing; received %d, want %d", message.Sequence, message.Topic, len(got), len(want))
		}
	}
	if len(got) != len(want) {
		t.Fatalf("received %d messages, want %d", len(got), len(want))
	}
}

func (t *trial) await(result <-chan error, what string) error {
	t.Helper()
	select {
	case err := <-result:
		return err
	case <-time.After(patience):
		t.Fatal("gave up waiting for " + what)
		return nil
	}
}

func background(run func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- run() }()
	return result
}

// roundTrip opens the transports and passes one message through them.
func (t *trial) roundTrip() (*sender, *inbox) {
	t.Helper()
	t.open()
	in, out, message := t.subscriber(t.everything()), t.publisher(), t.message("f", 10)
	out.send(message)
	in.expect(message)
	return out, in
}
