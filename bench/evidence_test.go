package bench

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/wire"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
)

// rewriteOdds changes every nth price message, and counts those that it changed.
func rewriteOdds(nth int, changed *int64, change func(*transport.Delivery)) func(transport.Delivery) []transport.Delivery {
	seen := 0
	return func(d transport.Delivery) []transport.Delivery {
		if isOdds(d.Topic) && oddsValue.Match(d.Payload) {
			if seen++; seen%nth == 0 {
				change(&d)
				*changed++
			}
		}
		return []transport.Delivery{d}
	}
}

func replacing(pattern, with string) func(*transport.Delivery) {
	expression := regexp.MustCompile(pattern)
	return func(d *transport.Delivery) { d.Payload = expression.ReplaceAll(d.Payload, []byte(with)) }
}

// reencode does what a gateway in another language might: it sorts, indents and respells numbers.
func reencode(d *transport.Delivery) {
	var members map[string]any
	if json.Unmarshal(d.Payload, &members) == nil {
		members["x_gateway"], members["datePublished"] = "edge-1", time.Now().UTC().Format(time.RFC3339)
		d.Payload, _ = json.MarshalIndent(members, "", " ")
		d.Payload = regexp.MustCompile(`("sequence": \d+)`).ReplaceAll(d.Payload, []byte("$1.0"))
	}
}

func TestEveryAlterationIsCountedAtEverySubscriberAndNamed(t *testing.T) {
	for want, change := range map[string]func(*transport.Delivery){
		`fixture fx-.*, market market:.*source=book-1, outcome .*odds held "987.6" where "[0-9.]+" was sent`: replacing(oddsValue.String(), `"odds":"987.6"`),
		`source held "other" where "book-1"`:     replacing(`"source":"book-1"`, `"source":"other"`),
		`note held 1 where nothing`:              replacing(`^\{`, `{"note":1,`),
		`sport held nothing where "soccer"`:      replacing(`"sport":"soccer",`, ""),
		`x_run held "other"`:                     replacing(`"x_run":"\w+"`, `"x_run":"other"`),
		`x_seal held`:                            replacing(`"x_seal":"0`, `"x_seal":"1`),
		`datePublished held "soon"`:              replacing(`"datePublished":"[^"]+"`, `"datePublished":"soon"`),
		`a pair that was never sent`:             replacing(`"sequence":`, `"sequence":9999`),
		`no JSON envelope`:                       replacing(`.$`, ""),
		`arrived corrupt`:                        replacing(`.+`, ""),
		`the topic held ".*/score/change" where`: func(d *transport.Delivery) { d.Topic = bytes.Replace(d.Topic, []byte("odds"), []byte("score"), 1) },
		`odds held "1.001"`:                      func(d *transport.Delivery) { replacing(oddsValue.String(), `"odds":"1.001"`)(d); reencode(d) },
	} {
		var changed int64
		result := simulate(t, &wire.Broker{Route: rewriteOdds(100, &changed, change)}, fewFixtures+"rate: 1000\nwarmup: 0\nduration: 1s\nsubscribers: 6")
		wantVerdict(t, result, results.Fail)
		if m := result.Messages; changed < 5 || m.Corrupt != 6*changed || m.Lost != m.Corrupt || m.Foreign != 0 || !regexp.MustCompile(want).MatchString(result.Reasons[0]) {
			t.Errorf("%d were changed for %s: %+v %q", changed, want, m, result.Reasons)
		}
	}
}

func TestReencodingAndRestampingPassWithTheTrueLatency(t *testing.T) {
	w := &wire.Broker{Delay: 300 * time.Millisecond, Route: func(d transport.Delivery) []transport.Delivery {
		reencode(&d)
		return []transport.Delivery{d}
	}}
	const source = fewFixtures + "rate: 300\nwarmup: 0\nduration: 1s\nsubscribers: 6"
	result := simulate(t, w, source)
	wantVerdict(t, result, results.Pass)
	if got := result.Latency[results.EndToEnd]; got.Count() != 1800 || got.Min != int64(w.Delay) || got.Max != int64(w.Delay) {
		t.Errorf("%d samples from %d to %d ns", got.Count(), got.Min, got.Max)
	}
	forgetful := simulate(t, &wire.Broker{Delay: w.Delay, Route: w.Route}, source, func(l *plan.Limits) { l.HistoryBytes = 16 << 10 })
	if wantVerdict(t, forgetful, results.Invalid); forgetful.Messages.Unverified == 0 || forgetful.Messages.Corrupt != 0 {
		t.Errorf("%+v", forgetful.Messages)
	}
}

func TestOtherPeoplesMessagesAreForeign(t *testing.T) {
	var strangers int64
	result := simulate(t, &wire.Broker{Route: func(d transport.Delivery) []transport.Delivery {
		if !isOdds(d.Topic) || strangers > 0 {
			return []transport.Delivery{d}
		}
		strangers = 4
		return []transport.Delivery{
			d, {Topic: d.Topic, Payload: []byte("hello"), Retained: true}, {Topic: d.Topic}, {Topic: []byte("openbook/v1/status"), Payload: []byte(`{"up":true}`)},
			{Topic: d.Topic, Payload: regexp.MustCompile(`"x_\w+":"\w+",|,"x_seal":"\w+"`).ReplaceAll(d.Payload, nil)},
		}
	}}, fewFixtures+"rate: 100\nduration: 1s")
	if wantVerdict(t, result, results.Pass); result.Messages.Foreign != strangers {
		t.Errorf("%+v", result.Messages)
	}
}

func TestACopyForEachMatchingFilterIsNoDuplicate(t *testing.T) {
	for copies, wantDuplicates := range map[int]bool{2: false, 3: true} {
		result := simulate(t, &wire.Broker{Route: func(d transport.Delivery) []transport.Delivery {
			if isOdds(d.Topic) {
				return slices.Repeat([]transport.Delivery{d}, copies)
			}
			return []transport.Delivery{d}
		}}, fewFixtures+`rate: 100
duration: 1s
subscribers: [{filters: ["openbook/v1/+/soccer/#", "openbook/v1/+/+/fixture/+/odds/#"]}]`)
		if (result.Messages.Duplicated > 0) != wantDuplicates {
			t.Errorf("%d copies: %+v", copies, result.Messages)
		}
	}
}

func TestRefetchedPricesCountInLatency(t *testing.T) {
	// With little retained the catch-up is by snapshot, which lacks the fixtures that ended meanwhile.
	for _, retainedBytes := range []int{32 << 20, 16 << 10} {
		result := simulate(t, &wire.Broker{}, fewFixtures+"rate: 1000\nwarmup: 0\nduration: 4s\nthresholds: [endToEnd.p99<100ms]\n"+
			"subscribers: [{recover: true, reconnects: [{at: 1s, for: 2s, share: 1}]}]", func(l *plan.Limits) { l.RetainedBytes = retainedBytes })
		wantVerdict(t, result, results.Fail)
		samples := result.Latency[results.EndToEnd].Count()
		if p90 := percentile(t, result.Latency, results.EndToEnd, 90); (p90-1600*time.Millisecond).Abs() > 60*time.Millisecond || samples < 3800 || samples > 4000 {
			t.Errorf("p90 is %v of %d samples, want 1.6 s of 4,000", p90, samples)
		}
	}
}

func TestTeardownEntersNoFigure(t *testing.T) {
	result := simulate(t, &wire.Broker{Unordered: true, Route: dropOdds(100, 1)}, fewFixtures+"rate: 1000\nwarmup: 0\nduration: 2s\nthresholds: [lost<=1]")
	if wantVerdict(t, result, results.Pass); result.Rate.Delivered != 999.5 || result.Latency[results.EndToEnd].Max != 0 {
		t.Errorf("%v msg/s, up to %d ns late", result.Rate.Delivered, result.Latency[results.EndToEnd].Max)
	}
}

func TestHeartbeatsAreTimedApartAndKeepTheirPromise(t *testing.T) {
	var last time.Time
	var longest time.Duration
	result := simulate(t, &wire.Broker{Route: func(d transport.Delivery) []transport.Delivery {
		if !last.IsZero() {
			longest = max(longest, time.Since(last))
		}
		last = time.Now()
		return []transport.Delivery{d}
	}}, fewFixtures+"rate: 0.2\nwarmup: 0\nduration: 20s\nheartbeat: 1s")
	if prices, beats := result.Latency[results.EndToEnd].Count(), result.Latency[results.Heartbeat].Count(); prices != 4 || beats != 24 || longest >= time.Second {
		t.Errorf("%d prices and %d heartbeats, with up to %v between", prices, beats, longest)
	}
}

func TestASecondRunRepeatsNoSequence(t *testing.T) {
	var newest uint64
	for range 2 {
		mustRun(t, &wire.Broker{Route: func(d transport.Delivery) []transport.Delivery {
			var envelope struct{ Sequence float64 } // as JavaScript reads it
			if err := json.Unmarshal(d.Payload, &envelope); err != nil || uint64(envelope.Sequence) <= newest {
				t.Errorf("%s came after sequence %d: %v", d.Payload, newest, err)
			}
			newest = uint64(envelope.Sequence)
			return []transport.Delivery{d}
		}}, Config{Scenario: parse(t, fewFixtures+"rate: 100\nwarmup: 0\nduration: 100ms")})
	}
}

func TestPushBackThatEmptiesTheWindowFailsWithTheRateReached(t *testing.T) {
	w := &wire.Broker{Block: func(batch []transport.Message) time.Duration { return time.Duration(len(batch)) * time.Second / 300 }}
	result := simulate(t, w, fewFixtures+"rate: 3000\nwarmup: 1s\nduration: 2s\nthresholds: [endToEnd.p99<1s]")
	if wantVerdict(t, result, results.Fail); math.Abs(result.Rate.Achieved-300) > 50 || !strings.Contains(result.Reasons[0], "pushed back") {
		t.Errorf("%v msg/s: %q", result.Rate.Achieved, result.Reasons)
	}
}

func TestScriptedIncidentsMustHappen(t *testing.T) {
	const goals = "fixtures: 2\nsports: [soccer]\nkickoff: together\nwarmup: 0\nspeed: 20\nduration: 6s\nincidents: [{kind: goal, count: 2, at: "
	if early := simulate(t, &wire.Broker{}, goals+"200ms}]"); early.Verdict != results.Invalid || !strings.Contains(early.Reasons[0], "0 of 2") {
		t.Errorf("before the kick-off: %s %q", early.Verdict, early.Reasons)
	}
	wantVerdict(t, simulate(t, &wire.Broker{}, goals+"4s}]"), results.Pass)
}

func TestPushBackOnTheBurstAfterOurOwnFreezeIsOurs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The broker takes 1,000 messages a second, and the freeze is over before the window begins.
		w := &wire.Broker{
			Block:   func(batch []transport.Message) time.Duration { return time.Duration(len(batch)-1) * time.Millisecond },
			Freezes: &wire.Freezes{Since: time.Now(), Spans: []wire.Freeze{{At: time.Second, For: 2 * time.Second}}},
		}
		wantVerdict(t, mustRun(t, w, Config{Scenario: parse(t, fewFixtures+"rate: 500\nwarmup: 3s\nduration: 2s\nthresholds: [endToEnd.p99<200ms]")}), results.Invalid)
	})
}

func TestASlowPathKeepsItsRateAndItsDelayWhateverStallsOnTheWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &wire.Broker{Delay: 4 * time.Second, Freezes: &wire.Freezes{Since: time.Now()}}
		for at := time.Duration(0); at < time.Minute; at += 100 * time.Millisecond {
			w.Freezes.Spans = append(w.Freezes.Spans, wire.Freeze{At: at, For: 8 * time.Millisecond})
		}
		result := mustRun(t, w, Config{Scenario: parse(t, fewFixtures+"rate: 300\nwarmup: 0\nduration: 2s\nthresholds: [endToEnd.p50<3990ms]")})
		wantVerdict(t, result, results.Fail)
		wantExact(t, result)
		if own := result.Latency[results.Own].Max; own > 20e6 || result.Rate.Delivered != 300 {
			t.Errorf("own is up to %d ns, at %v msg/s", own, result.Rate.Delivered)
		}
	})
}

func TestAStallLongBeforeExcusesNoLoss(t *testing.T) {
	for _, subscribers := range []string{"1", "[{count: 2, shared: true}]"} {
		synctest.Test(t, func(t *testing.T) {
			w := &wire.Broker{Route: dropOdds(2500, 1), Freezes: &wire.Freezes{Since: time.Now(), Spans: []wire.Freeze{{At: 200 * time.Millisecond, For: 300 * time.Millisecond}}}}
			wantVerdict(t, mustRun(t, w, Config{Scenario: parse(t, fewFixtures+"rate: 1000\nwarmup: 1s\nduration: 2s\nsubscribers: "+subscribers)}), results.Fail)
		})
	}
}

// Whatever the mix, a broker's fault never passes, and nothing else fails.
func TestVerdictsUnderRandomFaultsAndStalls(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		// A freeze ends in a burst that this queue cannot take.
		w := &wire.Broker{QueueLimit: 600, Freezes: &wire.Freezes{}}
		var planted []string
		var changed int64
		plant := func(name string) bool {
			if random.IntN(6) == 0 {
				planted = append(planted, name)
			}
			return slices.Contains(planted, name)
		}
		between := func(least, most time.Duration) time.Duration {
			return least + time.Duration(random.Int64N(int64(most-least)))
		}
		if plant("loss") {
			w.Route = dropOdds(50+random.IntN(1000), 1+random.IntN(5))
		} else if plant("corruption") {
			w.Route = rewriteOdds(50+random.IntN(1000), &changed, replacing(oddsValue.String(), `"odds":"987.6"`))
		}
		if plant("delay") {
			w.Delay = between(60*time.Millisecond, 400*time.Millisecond)
		}
		if plant("push-back") {
			w.Block = blockOnce(uint64(300+random.IntN(1000)), between(200*time.Millisecond, 2*time.Second))
		}
		for at := time.Duration(0); random.IntN(2) == 0; {
			freeze := wire.Freeze{At: at + between(0, 2*time.Second), For: between(5*time.Millisecond, []time.Duration{80 * time.Millisecond, 5 * time.Second}[random.IntN(2)])}
			w.Freezes.Spans, at = append(w.Freezes.Spans, freeze), freeze.At+freeze.For
		}
		subscribers := []string{"1", "3", "[{count: 2, follow: 4}]", "[{count: 2, shared: true}]"}[random.IntN(4)]
		synctest.Test(t, func(t *testing.T) {
			w.Freezes.Since = time.Now()
			result := mustRun(t, w, Config{Scenario: parse(t, fewFixtures+"rate: 500\nwarmup: 0\nduration: 4s\nthresholds: [endToEnd.p99<50ms]\nsubscribers: "+subscribers)})
			excused, want := len(w.Freezes.Spans) > 0 && result.Verdict == results.Invalid, results.Pass
			if len(planted) > 0 {
				want = results.Fail
			}
			if result.Verdict != want && !excused {
				t.Errorf("%q with freezes %v for %s: %s %q", planted, w.Freezes.Spans, subscribers, result.Verdict, result.Reasons)
			}
		})
	}
}
