//go:build brokers && linux

package verdicts

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/testproxy"
	"github.com/tickstorm/tickstorm/results"
)

const plantedDelay = 300 * time.Millisecond

var ownRow = regexp.MustCompile(`(?m)^\s*own\b`)

// cause is something planted in a light run, and the judgement that it must get.
type cause struct {
	name          string
	plant         plant
	delay, freeze time.Duration
	flags         string

	verdict  results.Verdict
	culprit  results.Culprit
	evidence func(*outcome, tally)
}

var causes = []cause{
	{name: "none", verdict: results.Pass, evidence: func(o *outcome, _ tally) {
		o.counts(0, 0)
		o.check(o.Latency[results.Own].Count() > 0 && ownRow.MatchString(o.summary), "own is not shown")
	}},
	{name: "re-encoded", plant: reencode, verdict: results.Pass, evidence: func(o *outcome, did tally) {
		o.counts(0, 0)
		o.check(did.altered >= o.Messages.Delivered, "only %d were re-encoded", did.altered)
		o.check(o.Book.Converged != nil && *o.Book.Converged, "the book is %+v", o.Book)
	}},
	{name: "altered", plant: alterOnePrice, verdict: results.Fail, culprit: results.ByBroker, evidence: func(o *outcome, did tally) {
		o.counts(did.altered, did.altered)
		o.firstReasonNames(did.firstAlteredPrice()...)
	}},
	{name: "lost", plant: dropThreePrices, verdict: results.Fail, culprit: results.ByBroker, evidence: func(o *outcome, did tally) {
		o.counts(did.dropped, 0)
	}},
	{
		name: "restamped", plant: restamp(plantedDelay), delay: plantedDelay, flags: "--threshold endToEnd.p50<100ms",
		verdict: results.Fail, culprit: results.ByBroker,
		evidence: func(o *outcome, _ tally) {
			o.counts(0, 0)
			o.missesItsThreshold()
			least := time.Duration(o.Latency[results.EndToEnd].Min)
			if o.Fleet != nil {
				least += time.Duration(o.Fleet.ClockUncertaintyNs)
			}
			o.check(least >= plantedDelay, "the quickest price took %v", least)
		},
	},
	{name: "frozen", freeze: 600 * time.Millisecond, verdict: results.Invalid, culprit: results.ByGenerator, evidence: func(o *outcome, _ tally) {
		o.isInvalidForAStall()
	}},
}

func TestEachPlantedCauseGetsItsVerdictAndCulprit(t *testing.T) {
	t.Parallel()
	for _, c := range causes {
		for protocol, startBroker := range map[string]func(*testing.T) string{"mqtt": mosquitto, "nats": natsServer} {
			for qos := range 2 {
				for shape, command := range map[string]string{"alone": "run", "fleet": "fleet --local --workers 2"} {
					t.Run(fmt.Sprintf("%s/%s/qos%d/%s", c.name, protocol, qos, shape), func(t *testing.T) {
						t.Parallel()
						c.try(t, startBroker, fmt.Sprintf("%s --publishers 2 --subscribers 2 --qos %d", command, qos))
					})
				}
			}
		}
	}
}

func (c cause) try(t *testing.T, startBroker func(*testing.T) string, command string) {
	var path *relay
	run := func() *outcome {
		path = startRelay(t, startBroker(t), testproxy.Faults{Delay: c.delay}, c.plant)
		p := launch(t, light, "%s --target %s %s", command, path.URL(), c.flags)
		if c.freeze > 0 {
			p.await(path.flowing)
			p.freeze(c.freeze)
		}
		return p.outcome()
	}
	var o *outcome
	if c.freeze > 0 {
		o = run()
	} else {
		o = steadily(run)
	}
	o.is(c.verdict, c.culprit)
	c.evidence(o, path.tally())
}
