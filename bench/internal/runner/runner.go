// Package runner takes one worker through the steps of a run, in order.
package runner

import (
	"context"
	"errors"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/bench/internal/catchup"
	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/internal/control"
	"github.com/tickstorm/tickstorm/bench/internal/history"
	"github.com/tickstorm/tickstorm/bench/internal/monitor"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/bench/internal/pull"
	"github.com/tickstorm/tickstorm/bench/internal/receive"
	"github.com/tickstorm/tickstorm/bench/internal/send"
	"github.com/tickstorm/tickstorm/results"
)

// Setting is the world that a plan is run in.
type Setting struct {
	Target   string // the broker's URL
	Embedded string // how the broker runs, if the run started it: results.InProcess or results.ChildProcess
	Clock    *clock.Clock
	Network  pull.Network
	Fleet    Fleet
	Progress func(monitor.Progress) // may be nil
}

// Receiver is whatever takes the feed at the far end. The methods are called in this order.
type Receiver interface {
	// Connect returns once everything published will be received.
	Connect(ctx context.Context) error
	// MissingProbes counts the probes yet to arrive, and says whether one came without its x_ members.
	MissingProbes() (count int64, stripped bool)
	// Shortfall is what it still lacks of a tally, in all and at its worst subscriber.
	Shortfall(tally *audience.Tally) (total, worst int64)
	// LongestTransit is the longest that a message has taken to reach it.
	LongestTransit() time.Duration
	// Start is called once the window's times are known.
	Start(pullSide catchup.Source)
	// AwaitJoiners is called when the window ends, and Finish when nothing more is arriving.
	AwaitJoiners(ctx context.Context)
	Finish(ctx context.Context, tally *audience.Tally)
	Disconnect()
	Report(result *results.Result, sent receive.Sent)
	monitor.Receiver
}

type run struct {
	Setting
	plan         *plan.Plan
	control      *control.Control
	routes       plan.Routes
	publisherIDs []string

	sender    *send.Sender
	receiver  Receiver
	monitor   *monitor.Monitor
	server    *pull.Server // nil unless somebody needs it
	pullSide  *pull.Source
	originals history.Finder
	// answersFlush says that the broker confirmed the opening, so that silence at the end is a change.
	answersFlush bool
}

// Run runs one worker's share of a plan, and returns its part of the result, not yet judged. An
// error means that the run could not start. Once its clock has started a run always has a result.
func Run(ctx context.Context, p *plan.Plan, setting Setting) (*results.Result, error) {
	r := &run{Setting: setting, plan: p, control: control.New(setting.Clock)}
	defer r.control.Stop()
	feeds, err := send.OpenFeeds(p, time.Unix(0, r.Clock.Now()))
	if err != nil {
		return nil, err
	}
	if r.routes, err = p.Routes(setting.Target, p.Worker.RunID); err != nil {
		return nil, err
	}
	if r.sender, err = send.New(p, feeds, r.routes.Publish, r.control); err != nil {
		return nil, err
	}
	defer r.sender.Close()
	r.publisherIDs = feeds.PublisherIDs
	if p.Scenario.SubscriberCount() > 0 {
		r.originals.Own = r.sender.KeepHistory()
	}
	r.pullSide = pull.NewSource(r.Network, p.Scenario, feeds.PublisherIDs)
	r.originals.Ask = r.pullSide.Ask
	r.receiver = receive.New(p, receive.Feed{PublisherIDs: feeds.PublisherIDs, Proves: feeds.Prove, Originals: &r.originals}, r.routes, r.control)
	r.monitor = monitor.New(p.Scenario, r.control, r.sender, r.receiver)

	if err := r.prepare(ctx); err != nil {
		if leftover := r.shutDown(); leftover != nil {
			err = errors.Join(err, errors.New(leftover.String()))
		}
		return nil, err
	}
	sent := r.measure(ctx)
	leftover := r.shutDown()
	result := r.result(sent)
	if leftover != nil {
		result.Leftovers = []results.Leftover{*leftover}
	}
	return result, nil
}

// shutDown ends every connection and goroutine, and removes what the transports created.
func (r *run) shutDown() *results.Leftover {
	r.control.Stop()
	r.sender.Disconnect()
	r.receiver.Disconnect()
	r.control.Wait()
	r.pullSide.Close()
	if r.server != nil {
		r.server.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), r.plan.Limits.Connect)
	defer cancel()
	if err := r.routes.Close(ctx); err != nil {
		return &results.Leftover{Name: r.plan.Worker.RunID, Cause: err.Error()}
	}
	return nil
}
