// Package wire is a broker and a network in memory. On the fake clock of synctest they take no time
// at all, so every figure of a run has one right value.
package wire

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// URL is the broker's.
const URL = "wire://memory"

// Schemes makes the broker the transport for URL.
func (w *Broker) Schemes() transport.Schemes {
	return transport.Schemes{"wire": func(transport.Config) (transport.Transport, error) { return w, nil }}
}

// Broker is the transport. Set its fields before a run.
type Broker struct {
	Unordered, FiltersInClient bool
	Delay                      time.Duration
	QueueLimit                 int // messages for one subscriber, beyond which they are dropped
	// Block says how long a Publish waits for the broker.
	Block func(batch []transport.Message) time.Duration
	// Route gives what to deliver in place of a message.
	Route func(message transport.Delivery) []transport.Delivery
	// Freezes are when the client cannot run. Its calls return only once they are over.
	Freezes *Freezes
	// Bypass, if set, takes every batch in place of the broker.
	Bypass func(batch []transport.Message)

	mu          sync.Mutex
	subscribers []*subscriber
	turn        int
	meant       int64
}

// Describe promises what the fields say.
func (w *Broker) Describe() transport.Description {
	return transport.Description{Transport: results.Transport{Name: "wire", Ordered: !w.Unordered}, FiltersInClient: w.FiltersInClient}
}

// Close has nothing to remove.
func (w *Broker) Close(context.Context) error { return nil }

type publisher struct {
	*Broker
	meter transport.Meter
}

// Publisher connects at once.
func (w *Broker) Publisher(_ context.Context, _ transport.Client, meter transport.Meter) (transport.Publisher, error) {
	return publisher{w, meter}, nil
}

func (publisher) Flush(context.Context) error { return nil }
func (publisher) Close() error                { return nil }

func (p publisher) Publish(batch []transport.Message, _ int64) error {
	if p.Bypass != nil {
		p.Bypass(batch)
		return nil
	}
	if p.Block != nil {
		wait := p.Block(batch)
		time.Sleep(wait)
		p.meter.Blocked(wait + p.Freezes.await())
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, message := range batch {
		p.count(message)
		deliveries := []transport.Delivery{{Topic: message.Topic, Payload: bytes.Clone(message.Payload)}}
		if p.Route != nil {
			deliveries = p.Route(deliveries[0])
		}
		for _, delivery := range deliveries {
			p.deliver(delivery)
		}
	}
	return nil
}

// Meant counts the deliveries that subscribers were owed, from their filters at the time of each
// publish. It owes a shared subscription one copy, and each subscriber one probe a publisher.
func (w *Broker) Meant() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.meant
}

func (w *Broker) count(message transport.Message) {
	probe := !bytes.Contains(message.Payload, []byte(`"x_n":`))
	shares := map[string]bool{}
	for _, t := range w.subscribers {
		if t.wants(message.Topic) && !shares[t.Share] && (!probe || !t.probed[message.TopicString()]) {
			w.meant++
		}
		if shares[t.Share] = t.Share != ""; probe {
			t.probed[message.TopicString()] = true
		}
	}
}

// Deliver passes on a message that nobody has just published.
func (w *Broker) Deliver(delivery transport.Delivery) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.deliver(delivery)
}

func (t *subscriber) wants(topic []byte) bool {
	return slices.ContainsFunc(t.Filters, func(filter string) bool { return openbook.Matches(filter, topic) })
}

func (w *Broker) deliver(delivery transport.Delivery) {
	var receivers, sharers []*subscriber
	for _, t := range w.subscribers {
		switch {
		case !w.FiltersInClient && !t.wants(delivery.Topic):
		case t.Share != "":
			sharers = append(sharers, t)
		default:
			receivers = append(receivers, t)
		}
	}
	if w.turn++; len(sharers) > 0 {
		receivers = append(receivers, sharers[w.turn%len(sharers)])
	}
	for _, t := range receivers {
		if w.QueueLimit > 0 && len(t.queue) >= w.QueueLimit {
			continue
		}
		t.queue, t.dueAt = append(t.queue, delivery), append(t.dueAt, time.Now().Add(w.Delay))
		t.changed.Signal()
	}
}

type subscriber struct {
	transport.Subscription
	broker  *Broker
	changed *sync.Cond
	queue   []transport.Delivery
	dueAt   []time.Time
	closed  bool
	probed  map[string]bool // by topic
}

// Subscriber connects at once.
func (w *Broker) Subscriber(_ context.Context, _ transport.Client, subscription transport.Subscription) (transport.Subscriber, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := &subscriber{Subscription: subscription, broker: w, changed: sync.NewCond(&w.mu), probed: map[string]bool{}}
	w.subscribers = append(w.subscribers, t)
	return t, nil
}

func (t *subscriber) Receive(handle func([]transport.Delivery)) error {
	for {
		t.broker.mu.Lock()
		for len(t.queue) == 0 && !t.closed {
			t.changed.Wait()
		}
		if t.closed {
			t.broker.mu.Unlock()
			return nil
		}
		count, dueAt := 1, t.dueAt[0]
		for count < min(len(t.queue), 100) && !t.dueAt[count].After(time.Now()) {
			count++
		}
		batch := t.queue[:count]
		t.queue, t.dueAt = t.queue[count:], t.dueAt[count:]
		t.broker.mu.Unlock()
		time.Sleep(time.Until(dueAt))
		t.broker.Freezes.await()
		handle(batch)
	}
}

func (t *subscriber) Refilter(add, remove []string) error {
	t.broker.mu.Lock()
	defer t.broker.mu.Unlock()
	t.Filters = append(slices.DeleteFunc(t.Filters, func(filter string) bool { return slices.Contains(remove, filter) }), add...)
	return nil
}

func (t *subscriber) Close() error {
	t.broker.mu.Lock()
	defer t.broker.mu.Unlock()
	t.closed, t.broker.subscribers = true, slices.DeleteFunc(t.broker.subscribers, func(other *subscriber) bool { return other == t })
	t.changed.Signal()
	return nil
}
