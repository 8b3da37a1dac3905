//go:build brokers && linux

package verdicts

import (
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/testproxy"
	"github.com/tickstorm/tickstorm/results"
)

// The tests that fill a core are not parallel, so that they stall no other test.

func TestAStarvedRunIsInvalid(t *testing.T) {
	path, core := startRelay(t, mosquitto(t), testproxy.Faults{}, nil), onOneCore(t)
	p := launchUnder(t, core+" nice -n 19", light, "run --rate 3000 --duration 2s --threshold endToEnd.p99<10ms --target %s", path.URL())
	p.await(path.flowing)
	occupy(t, core)
	p.outcome().isInvalidForAStall()
}

func TestBusySubscribersTakeNoMoreThanTheirCore(t *testing.T) {
	o := launchUnder(t, onOneCore(t), light, "run --subscribers 20 --codec stdlib --rate 10000 --duration 500ms --target %s", natsServer(t)).outcome()
	o.check(o.Result != nil, "there is no result")
	share := o.Generator.SubscriberShare
	o.check(share > 0 && share <= 1, "the subscribers' share is %v", share)
	for _, said := range regexp.MustCompile(`([\d,]+)%\s+of\s+this\s+machine`).FindAllStringSubmatch(o.summary, -1) {
		percent, err := strconv.Atoi(said[1])
		o.check(err == nil && percent <= 100, "it says %q", said[0])
	}
}

func TestAnImpossibleRateReportsTheRateReached(t *testing.T) {
	sink := embeddedBroker(t, "discard")
	o := launch(t, light, "run --rate 10000000 --subscribers 0 --warmup 500ms --duration 500ms --target %s", sink.URL()).outcome()
	o.check(o.Result != nil && o.Verdict != results.Pass, "it did not fall short")
	taken, _ := sink.Counts()
	// The window is half of the run. A tenth allows for a machine whose speed varies.
	inWindow := int64(o.Rate.Achieved * time.Duration(o.WindowNs).Seconds())
	o.check(inWindow > taken/10 && inWindow <= o.Messages.Published, "it reached %v msg/s, and the sink took %d in all", o.Rate.Achieved, taken)
	o.neverSays("raise the load")
}

func TestARunFrozenPastItsKeepAliveIsInvalid(t *testing.T) {
	t.Parallel()
	path := startRelay(t, mosquitto(t), testproxy.Faults{}, nil)
	p := launch(t, light, "run --duration 10s --target %s?keepAlive=1s", path.URL())
	p.await(path.flowing)
	p.freeze(pastKeepAlive)
	o := p.outcome()
	o.isInvalidForAStall()
	o.check(len(o.Outages)+len(o.Faults) > 0 || o.Groups[0].Disconnects > 0, "the broker cut nobody off")
}

// pastKeepAlive outlasts a keep-alive of a second, which Mosquitto checks only every six.
const pastKeepAlive = 8500 * time.Millisecond

func TestAThresholdOnAnOwnStageNeverBlamesTheBroker(t *testing.T) {
	t.Parallel()
	for _, stage := range []results.Stage{results.Encode, results.Apply, results.MergePatch, results.ReceiveWait} {
		t.Run(string(stage), func(t *testing.T) {
			t.Parallel()
			o := launch(t, light, "run --threshold %s.max<1ns --target %s", stage, mosquitto(t)).outcome()
			o.is(results.Invalid, results.ByGenerator)
			o.missesItsThreshold()
			o.aReasonSays(string(stage))
		})
	}
}

func TestOwnLagDoesNotExcuseAPathThatMissesWithoutIt(t *testing.T) {
	t.Parallel()
	const freeze = 60 * time.Millisecond
	o := steadily(func() *outcome {
		path := startRelay(t, mosquitto(t), testproxy.Faults{Delay: plantedDelay}, nil)
		p := launch(t, light, "run --duration 2s --threshold endToEnd.p99<25ms --target %s", path.URL())
		p.await(path.flowing)
		p.freeze(freeze)
		return p.outcome()
	})
	o.is(results.Fail, results.ByBroker)
	o.missesItsThreshold()
	own := o.percentile(results.Own, 99)
	o.check(own > 25*time.Millisecond, "own is %v, after a freeze of %v", own, freeze)
}
