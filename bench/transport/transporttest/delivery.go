package transporttest

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

func checkDelivery(t *trial) {
	t.open()
	first, second, out := t.subscriber(t.everything()), t.subscriber(t.everything()), t.publisher()
	messages := append(t.bulk(), t.message("f0", 200_000), t.message("f0", 0))
	var sizes []int
	for rest := messages; len(rest) > 0; {
		size := min(len(rest), 1+len(sizes)*len(sizes))
		t.must(out.publish(int64(len(sizes))<<33, rest[:size]...))
		sizes, rest = append(sizes, size), rest[size:]
	}
	t.must(out.Flush(t.bounded()))
	if t.qos > 0 || out.Count(0) > 0 {
		for i, size := range sizes {
			if got := out.Count(int64(i) << 33); got != size {
				t.Errorf("after Flush, %d of batch %d's %d messages are acknowledged", got, i, size)
			}
		}
	}
	first.expect(messages...)
	second.expect(messages...)
}

var timerSetting = regexp.MustCompile(`(?i)linger|delay`)

// checkLoneMessage shows that nothing waits for company or for Flush, and that no timer is set.
func checkLoneMessage(t *trial) {
	t.open()
	for name, value := range t.publishing.Describe().Settings {
		if wait, err := time.ParseDuration(value); timerSetting.MatchString(name) && err == nil && wait > 0 {
			t.Errorf("%s is %v by default", name, wait)
		}
	}
	in, out := t.subscriber(t.everything()), t.publisher()
	var sent []transport.Message
	for i := range 5 {
		sent = append(sent, t.message("f", 100))
		t.must(out.publish(0, sent[i]))
		in.expect(sent...)
	}
}

func checkFilters(t *trial) {
	t.open()
	root := openbook.Root + t.runID
	one, scores := t.subscriber(t.fixture("f1"), root+"/publisher/+"), t.subscriber(root+"/+/fixture/+/score/+")
	similar, odds := t.message("f10", 0), t.message("f1", 0)
	league := t.messageOn(root+"/soccer/league/f1/create", t.runID, 0)
	otherScore := t.messageOn(root+"/tennis/fixture/f2/score/update", "f2", 0)
	heartbeat := t.messageOn(root+"/publisher/heartbeat", t.runID, 0)
	score := t.messageOn(root+"/soccer/fixture/f1/score/update", "f1", 0)
	t.publisher().send(similar, league, otherScore, odds, heartbeat, score)
	one.expect(odds, heartbeat, score)
	scores.expect(otherScore, score)
}

// checkOddIDs uses ids that would collide, or act as wildcards, if they were not escaped.
func checkOddIDs(t *trial) {
	t.open()
	var inboxes []*inbox
	var messages []transport.Message
	for _, id := range []string{"2.5", "2", "2%2E5", "*", ">", "a b", "[2]?", "é:\\"} {
		inboxes, messages = append(inboxes, t.subscriber(t.fixture(id))), append(messages, t.message(id, 0))
	}
	all := t.subscriber(t.everything())
	t.publisher().send(messages...)
	all.expect(messages...)
	for i, in := range inboxes {
		in.expect(messages[i])
	}
}

func checkRefilter(t *trial) {
	t.open()
	in, out := t.subscriber(t.fixture("old"), t.fixture("kept")), t.publisher()
	filtersInClient := t.subscribing.Describe().FiltersInClient
	if filtersInClient {
		in.filters = []string{t.everything()}
	}
	in.onNextBatch(func() {
		if err := in.Refilter([]string{t.fixture("new")}, []string{t.fixture("old")}); err != nil {
			t.Error(err)
		}
	})
	// Refilter does not wait for the broker, so send rounds until one shows the whole change.
	if !eventually(func() bool {
		removed, added, kept := t.message("old", 0), t.message("new", 0), t.message("kept", 0)
		out.send(removed, added, kept)
		if !eventually(func() bool { return in.has(kept) }) {
			t.Fatal("a filter that was left alone stopped working")
		}
		time.Sleep(20 * time.Millisecond) // other keys may arrive later
		return in.has(added) && (filtersInClient || !in.has(removed))
	}) {
		t.Fatal("the filters did not change")
	}
	got := in.received()
	slices.Sort(got)
	if unique := len(slices.Compact(got)); unique != len(got) {
		t.Errorf("%d messages arrived twice", len(got)-unique)
	}
}

func checkPrefix(t *trial) {
	t.open()
	plainAddress := t.publishing.Describe().Address(t.everything())
	t.prefix = "lab/one/"
	t.roundTrip()
	if t.publishing.Describe().Address(t.everything()) == plainAddress {
		t.Errorf("the prefix does not change the address %s", plainAddress)
	}
}

func checkHeaders(t *trial) {
	if t.ReadHeaders == nil {
		t.Skip("the transport has no headers")
	}
	t.open()
	if names := t.publishing.Describe().HeaderNames; len(names) > 0 {
		t.Errorf("headers %v are described, though not asked for", names)
	}
	t.headers = true
	t.open()
	in, out, message := t.subscriber(t.everything()), t.publisher(), t.message("f1", 0)
	description := t.publishing.Describe()
	var read func() map[string]string
	t.outside(func() { read = t.ReadHeaders(t.T, t.config(t.URL), description.Address(string(message.Topic))) })
	out.send(message)
	in.expect(message)
	var got map[string]string
	t.outside(func() { got = read() })
	want := map[string]string{
		"publisher": t.runID, "sequence": "1", "fixture": "f1", "object": "odds", "action": "change", "content-type": "application/json",
	}
	for name, value := range want {
		if got[name] != value {
			t.Errorf("header %s is %q, want %q", name, got[name], value)
		}
	}
	if len(description.HeaderNames) < len(want) {
		t.Errorf("described headers %v, sent %v", description.HeaderNames, slices.Sorted(maps.Keys(got)))
	}
}

func checkShared(t *trial) {
	t.open()
	shared := transport.Subscription{Filters: []string{t.everything()}, Share: "risk desk"}
	first, second := t.subscribe(shared), t.subscribe(shared)
	shared.Share = "traders"
	alone, messages := t.subscribe(shared), t.bulk()
	t.publisher().send(messages...)
	eventually(func() bool {
		return len(first.received())+len(second.received()) >= len(messages) && len(alone.received()) >= len(messages)
	})
	t.expectSet(append(first.received(), second.received()...), messages)
	t.expectSet(alone.received(), messages)
}

func checkBlockedHandler(t *trial) {
	t.open()
	slow, healthy, out := t.subscriber(t.everything()), t.subscriber(t.everything()), t.publisher()
	release := make(chan struct{})
	slow.onNextBatch(func() { <-release })
	messages := t.bulk()
	func() {
		defer close(release)
		out.send(messages...)
		healthy.expect(messages...)
	}()
	slow.expect(messages...)
}

func checkClose(t *trial) {
	out, in := t.roundTrip()
	for range 2 {
		_ = t.await(background(in.Close), "the subscriber's Close")
		_ = t.await(background(out.Close), "the publisher's Close")
	}
	if err := t.await(in.ended, "Receive to return"); err != nil {
		t.Errorf("Receive returned %v after Close", err)
	}
	if out.publish(0, t.message("f", 0)) == nil && out.Flush(t.bounded()) == nil {
		t.Error("a closed publisher took a message")
	}
}

func checkCleanUp(t *trial) {
	if t.Inventory == nil {
		t.Skip("the transport creates no queues, streams or topics")
	}
	without := func(items, others []string) []string {
		return slices.DeleteFunc(items, func(item string) bool { return slices.Contains(others, item) })
	}
	before := t.inventory()
	out, in := t.roundTrip()
	created := without(t.inventory(), before)
	t.outside(func() {
		for _, item := range created {
			t.Plant(t.T, item)
		}
	})
	kept := without(t.inventory(), created)
	out.Close()
	in.Close()
	t.must(t.subscribing.Close(t.bounded()))
	t.must(t.publishing.Close(t.bounded()))
	if !eventually(func() bool { return len(without(t.inventory(), kept)) == 0 }) {
		t.Errorf("left behind: %v", without(t.inventory(), kept))
	}
	// What an earlier check left to expire may have gone by itself, so look only at what was planted.
	if gone := without(without(kept, before), t.inventory()); len(gone) > 0 {
		t.Errorf("removed though not created: %v", gone)
	}
}

func checkOptions(t *trial) {
	t.open()
	description := t.publishing.Describe()
	if description.Name == "" || description.Guarantee == "" || description.Protocol == "" || description.URL == "" {
		t.Errorf("incomplete description: %+v", description)
	}
	config := t.config(t.URL)
	config.URL.RawQuery = strings.TrimPrefix(config.URL.RawQuery+"&pasword="+secret, "&")
	_, err := t.New(config)
	t.expectFailure(err, "pasword")
}
