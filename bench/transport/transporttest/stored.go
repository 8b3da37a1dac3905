package transporttest

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// RunStored tries what is asked of a transport that keeps messages in a log or queue.
func RunStored(t *testing.T, target Target) {
	runChecks(t, target, []check{
		{"EarlierRun", true, checkEarlierRun},
		{"Workers", true, checkWorkers},
		{"LateJoiner", true, checkLateJoiner},
		{"Persistent", true, checkPersistent},
	})
}

// checkEarlierRun also shows that a run leaves alone whatever it found, a topic that the URL names included.
func checkEarlierRun(t *trial) {
	earlier := newTrial(t.T, t.Target, t.qos)
	earlier.open()
	out := earlier.publisher()
	out.send(earlier.message("f", 0))
	out.Close()
	before := t.inventory()

	t.open()
	shared := t.subscribe(transport.Subscription{Filters: []string{t.everything()}, Share: "desk"})
	alone, message := t.subscriber(t.everything()), t.message("f", 0)
	for _, in := range []*inbox{alone, shared} {
		in.mu.Lock()
		in.filters = nil // or the other run's messages would be passed over
		in.mu.Unlock()
	}
	t.publisher().send(message)
	for _, in := range []*inbox{alone, shared} {
		in.expect(message)
		in.Close()
	}
	t.must(t.publishing.Close(t.bounded()))
	t.expectInventory(before)
}

func (t *trial) inventory() (items []string) {
	t.outside(func() { items = t.Holdings(t.T) })
	return items
}

// Holdings is the Inventory in order, or nothing if the transport creates nothing.
func (target Target) Holdings(t *testing.T) []string {
	if target.Inventory == nil {
		return nil
	}
	return slices.Sorted(slices.Values(target.Inventory(t)))
}

func (t *trial) expectInventory(want []string) {
	t.Helper()
	if !eventually(func() bool { return slices.Equal(t.inventory(), want) }) {
		t.Errorf("the broker holds %v, want %v", t.inventory(), want)
	}
}

// checkWorkers runs three transports with one run id, as a fleet does.
func checkWorkers(t *trial) {
	before := t.inventory()
	t.open()
	first, firstIn := t.publishing, t.subscriber(t.everything())
	t.open()
	second, secondIn := t.publishing, t.subscriber(t.everything())
	t.open()
	out, sent := t.publisher(), []transport.Message{t.message("f", 0), t.message("f", 0)}
	out.send(sent[0])
	firstIn.expect(sent[0])
	secondIn.expect(sent[0])

	out.Close()
	secondIn.Close()
	t.must(errors.Join(t.publishing.Close(t.bounded()), second.Close(t.bounded())))
	t.publishing = first
	t.publisher().send(sent[1])
	firstIn.expect(sent...)
	firstIn.Close()
	t.must(first.Close(t.bounded()))
	t.expectInventory(before)
}

// checkLateJoiner subscribes from another worker once publishing is under way.
func checkLateJoiner(t *trial) {
	t.open()
	out, early := t.publisher(), t.message("f", 0)
	out.send(early)
	t.subscribing = t.build(t.New, t.URL)
	in := t.subscriber(t.everything())
	if !eventually(func() bool {
		out.send(t.message("f", 0))
		return len(in.received()) > 0
	}) {
		t.Error("the late subscriber received nothing")
	}
	if in.has(early) {
		t.Error("the late subscriber received what was published before it joined")
	}
}

func checkPersistent(t *trial) {
	t.open()
	subscription := transport.Subscription{Filters: []string{t.everything()}, Persistent: true}
	in, out, seen := t.subscribe(subscription), t.publisher(), t.message("f", 0)
	out.send(seen)
	in.expect(seen)
	in.Close()
	_ = t.await(in.ended, "Receive to return")
	missed := t.message("f", 0)
	out.send(missed)
	t.clients = 0 // so that the subscriber returns under its first id
	back := t.subscribe(subscription)
	if !eventually(func() bool { return back.has(missed) }) {
		t.Error("what was published while the subscriber was away did not arrive")
	}
}

// ExpectRefusals logs publishers and subscribers in with one login, leaving the target's own for
// creating things. Each must be refused, on connecting or on first use, by an error with the given words.
func ExpectRefusals(t *testing.T, target Target, login transport.Login, publishWords, subscribeWords string) {
	runChecks(t, target, []check{{"Refusals", true, func(t *trial) {
		t.open()
		t.Login = login
		ctx := t.bounded()
		for words, err := range map[string]error{publishWords: t.publishError(ctx), subscribeWords: t.subscribeError(ctx)} {
			if t.expectFailure(err, words); !errors.Is(err, transport.ErrRefused) {
				t.Errorf("%q is not a refusal", err)
			}
		}
	}}})
}

// Unbuildable is a URL and QoS that a transport must refuse, with an error that has the given words.
type Unbuildable struct {
	URL   string
	QoS   int
	Words string
}

// ExpectUnbuildable tries each case, without touching the network.
func ExpectUnbuildable(t *testing.T, build transport.New, cases []Unbuildable) {
	t.Helper()
	for _, c := range cases {
		parsed, err := url.Parse(c.URL)
		if err == nil {
			_, err = build(transport.Config{URL: parsed, QoS: c.QoS, RunID: "run"})
		}
		if err == nil || !strings.Contains(err.Error(), c.Words) {
			t.Errorf("%s at QoS %d: got %v, want an error with %q", c.URL, c.QoS, err, c.Words)
		}
	}
}
