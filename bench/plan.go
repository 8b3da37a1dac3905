package bench

import (
	"slices"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/bench/internal/send"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// Outline is what a run would do.
type Outline struct {
	Hosts   []string `json:"hosts"`   // URLs without credentials
	Users   []string `json:"users"`   // of the first connection in each role; a token is masked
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
	_, err := plan.ForAnyFleet(config.settings())
	return err
}

// Plan checks a Config and outlines its run, without connecting to anything.
func Plan(config Config) (*Outline, error) {
	p, err := plan.New(config.settings())
	if err != nil {
		return nil, err
	}
	routes, err := p.PlannedRoutes(p.Worker.RunID)
	if err != nil {
		return nil, err
	}
	feeds, err := send.OpenFeeds(p, time.Now())
	if err != nil {
		return nil, err
	}
	outline := &Outline{Hosts: []string{routes.Publish.Describe().URL}}
	if kind, embedded := config.Embedded(); embedded {
		outline.Hosts[0] = "embedded:" + kind
	}
	if routes.Subscribe != routes.Publish {
		outline.Hosts = append(outline.Hosts, routes.Subscribe.Describe().URL)
	}
	addNew(&outline.Users, routes.Publish.ShownUser(PublisherRole))
	for _, id := range feeds.PublisherIDs {
		outline.Topics = append(outline.Topics, config.TopicPrefix+openbook.Root+id+"/#")
	}
	for _, g := range p.Groups {
		addNew(&outline.Users, routes.Subscribe.ShownUser(g.Name, SubscriberRole))
		interest := audience.Interests(p.Scenario, g.Index, feeds.PublisherIDs)(0)
		for _, filter := range interest.Filters() {
			addNew(&outline.Filters, config.TopicPrefix+filter)
		}
	}
	switch s := p.Scenario; {
	case s.Pace() == scenarios.ByRate && p.Source.Endless():
		outline.scheduledRates(s)
	case s.Pace() != scenarios.Unpaced:
		outline.simulatedRates(s, feeds.Own)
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
func (o *Outline) simulatedRates(s *scenarios.Scenario, feeds []*send.Feed) {
	var total float64
	deadline := time.Now().Add(planBudget)
	for more := true; more && o.Covered < s.End() && time.Now().Before(deadline); {
		var count float64
		until := min(o.Covered+time.Second, s.End())
		more = false
		for _, feed := range feeds {
			for ; feed.Pending != nil && feed.Pending.Phase != synth.Closing && feed.Pending.Due < until; feed.Advance() {
				if feed.InPlay() && feed.Pending.Action != openbook.Heartbeat {
					count++
				}
			}
			more = more || feed.InPlay()
		}
		total, o.PeakRate, o.Covered = total+count, max(o.PeakRate, count), until
	}
	o.MeanRate = total / o.Covered.Seconds()
}
