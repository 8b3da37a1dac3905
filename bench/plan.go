package bench

import (
	"cmp"
	"slices"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// Outline is what a run would do.
type Outline struct {
	Hosts   []string `json:"hosts"`   // URLs without credentials
	Users   []string `json:"users"`   // of the first connection in each role
	Topics  []string `json:"topics"`  // filters that cover what is published
	Filters []string `json:"filters"` // what the first member of each group subscribes to
	// PeakRate is the messages in the busiest second, and MeanRate the messages a second, over the
	// first Covered of the run. Both are 0 when it is unpaced.
	PeakRate float64       `json:"peakRate"`
	MeanRate float64       `json:"meanRate"`
	Covered  time.Duration `json:"coveredNs"`
}

// planBudget bounds the simulating that an outline's rates come from.
const planBudget = 3 * time.Second

// Check finds the mistakes in a Config's scenario, URLs and logins, without building its feeds.
func Check(config Config) error {
	if config.Scenario == nil {
		return errNoScenario
	}
	s := config.Scenario.Clone()
	if err := s.Resolve(); err != nil {
		return err
	}
	_, _, err := config.plannedRoutes(s, NewRunID())
	return cmp.Or(err, config.checkRoles(s))
}

// Plan checks a Config and outlines its run, without connecting to anything.
func Plan(config Config) (*Outline, error) {
	r, err := newRun(config)
	if err != nil {
		return nil, err
	}
	defer r.kill(nil)
	publish, subscribe, err := config.plannedRoutes(r.scenario, r.worker.RunID)
	if err != nil {
		return nil, err
	}
	outline := &Outline{Hosts: []string{publish.Describe().URL}}
	if kind, embedded := config.Embedded(); embedded {
		outline.Hosts[0] = "embedded:" + kind
	}
	if subscribe != publish {
		outline.Hosts = append(outline.Hosts, subscribe.Describe().URL)
	}
	addNew(&outline.Users, publish.client(0, PublisherRole).User)
	for _, id := range r.publisherIDs {
		outline.Topics = append(outline.Topics, config.TopicPrefix+openbook.Root+id+"/#")
	}
	for _, g := range r.groups {
		addNew(&outline.Users, subscribe.client(0, g.Name, SubscriberRole).User)
		interest := audience.Interests(r.scenario, g.index, r.publisherIDs)(0)
		for _, filter := range interest.Filters() {
			addNew(&outline.Filters, config.TopicPrefix+filter)
		}
	}
	switch {
	case r.scenario.Pace() == scenarios.ByRate && config.Replay == nil:
		outline.scheduledRates(r.scenario)
	case r.scenario.Pace() != scenarios.Unpaced:
		outline.simulatedRates(r)
	}
	return outline, nil
}

func addNew(list *[]string, item string) {
	if item != "" && !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
}

func (o *Outline) scheduledRates(s *scenarios.Scenario) {
	rate := s.RateProfile()
	for from := time.Duration(0); from < s.End(); from += time.Second {
		o.PeakRate = max(o.PeakRate, rate.AmountAt(from+time.Second)-rate.AmountAt(from))
	}
	o.Covered, o.MeanRate = s.End(), rate.AmountAt(s.End())/s.End().Seconds()
}

// simulatedRates plays the feeds a second at a time, for as long as the budget lasts.
func (o *Outline) simulatedRates(r *run) {
	var total float64
	deadline := time.Now().Add(planBudget)
	for more := true; more && o.Covered < r.scenario.End() && time.Now().Before(deadline); {
		var count float64
		until := min(o.Covered+time.Second, r.scenario.End())
		more = false
		for _, p := range r.publishers {
			for ; p.next != nil && p.next.Phase != synth.Closing && p.next.Due < until; p.next = p.feed.Next() {
				if p.isLive() && p.next.Action != openbook.Heartbeat {
					count++
				}
			}
			more = more || p.isLive()
		}
		total, o.PeakRate, o.Covered = total+count, max(o.PeakRate, count), until
	}
	o.MeanRate = total / o.Covered.Seconds()
}
