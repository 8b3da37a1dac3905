package bench

import (
	"context"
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
	// first Covered of the run. Both are 0 when it is unpaced. A feed too dense to simulate for a
	// whole second has its mean as its peak.
	PeakRate float64       `json:"peakRate"`
	MeanRate float64       `json:"meanRate"`
	Covered  time.Duration `json:"coveredNs"`
}

const (
	// planBudget bounds the simulating that an outline's rates come from.
	planBudget = time.Second
	// stepMessages is few enough to simulate in a small part of the budget.
	stepMessages = 10_000
)

// Check finds the mistakes in a Config's scenario, URLs and logins, without building its feeds.
func Check(config Config) error {
	_, err := plan.ForAnyFleet(config.settings())
	return err
}

// Plan checks a Config and outlines its run, without connecting to anything.
func Plan(config Config) (*Outline, error) { return PlanContext(context.Background(), config) }

// PlanContext is Plan with a context that can cancel it.
func PlanContext(ctx context.Context, config Config) (*Outline, error) {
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
		outline.simulatedRates(ctx, s, feeds.Own)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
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

// simulatedRates plays the feeds for as long as the budget lasts. One second can hold billions of
// messages, so the steps start at a microsecond and grow while they are cheap.
func (o *Outline) simulatedRates(ctx context.Context, s *scenarios.Scenario, feeds []*send.Feed) {
	for _, feed := range feeds {
		for ctx.Err() == nil && feed.Pending != nil && feed.Pending.Phase == synth.Opening {
			feed.Advance()
		}
	}
	budget, cancel := context.WithTimeout(ctx, planBudget)
	defer cancel()
	var total, inSecond float64
	for step := time.Microsecond; o.Covered < s.End(); {
		secondEnd := min(o.Covered.Truncate(time.Second)+time.Second, s.End())
		until, limit := min(o.Covered+step, secondEnd), budget
		if o.Covered == 0 {
			limit = ctx // a rate needs one step, however long it takes
		}
		count, whole := countDue(limit, feeds, until)
		if !whole {
			break
		}
		total, inSecond, o.Covered = total+count, inSecond+count, until
		o.PeakRate = max(o.PeakRate, inSecond)
		if until == secondEnd {
			if inSecond = 0; !slices.ContainsFunc(feeds, (*send.Feed).InPlay) {
				break
			}
		}
		if count < stepMessages {
			step = min(2*step, time.Second)
		}
	}
	if total > 0 {
		o.MeanRate = total / o.Covered.Seconds()
	}
	if o.Covered < min(time.Second, s.End()) {
		o.PeakRate = o.MeanRate
	}
}

// countDue plays the feeds up to a time, unless the context ends first, and leaves heartbeats uncounted.
func countDue(ctx context.Context, feeds []*send.Feed, until time.Duration) (count float64, whole bool) {
	for _, feed := range feeds {
		for ; ctx.Err() == nil && feed.InPlay() && feed.Pending.Due < until; feed.Advance() {
			if feed.Pending.Action != openbook.Heartbeat {
				count++
			}
		}
	}
	return count, ctx.Err() == nil
}
