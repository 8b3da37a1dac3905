package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/internal/transport"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// Run drives a scenario through a broker and judges what it measured. An error means that the
// run could not start. Once its clock has started a run always ends with a result, which says so
// if the context was cancelled or the broker was lost.
func Run(ctx context.Context, config Config) (*results.Result, error) {
	r, err := newRun(config)
	if err != nil {
		return nil, err
	}
	return r.execute(ctx)
}

var errNoScenario = errors.New("bench: Config.Scenario is required")

// run is the state of one call of Run.
type run struct {
	config   Config
	scenario *scenarios.Scenario
	worker   *Worker
	limits   limits
	clock    clock.Clock
	window   *window

	publishRoute, subscribeRoute *route
	embedded                     string // how the embedded broker runs, if there is one
	ordered, filtersInClient     bool
	ticksHaveAge, proves         bool
	allScripted                  bool

	publisherIDs   []string       // of all workers
	publisherIndex map[uint64]int // by the hash of the id
	publishers     []*publisher
	lanes          []*lane
	groups         []*group
	consumers      []*consumer
	desks          []*desk
	pullSide       pullSide
	outages        outageLog
	observer       observer
	probeStripped  atomic.Bool
	joining        atomic.Int64 // late subscribers that have yet to join

	alive      context.Context // until the run is aborted or over
	kill       context.CancelCauseFunc
	live       context.Context // and only until the window ends
	endLive    context.CancelFunc
	background sync.WaitGroup

	faultMu sync.Mutex
	faults  []results.Fault
	dead    atomic.Bool
}

func newRun(config Config) (*run, error) {
	if config.Scenario == nil {
		return nil, errNoScenario
	}
	s := config.Scenario.Clone()
	if err := s.Resolve(); err != nil {
		return nil, err
	}
	r := &run{config: config, scenario: s, worker: config.Worker, limits: defaultLimits(s), window: newWindow()}
	r.limits.drain = cmp.Or(config.DrainLimit, r.limits.drain)
	if r.worker == nil {
		r.worker = alone()
	}
	if err := s.CheckSize(r.worker.Count); err != nil {
		return nil, fmt.Errorf("%w: %w", transport.ErrExhausted, err)
	}
	r.clock = clock.New(r.worker.ClockOffset)
	r.outages = outageLog{clock: &r.clock, latest: map[outageKind]*ongoing{}}
	r.ticksHaveAge = s.Pace() == scenarios.ByMatches
	r.alive, r.kill = context.WithCancelCause(context.Background())
	r.live, r.endLive = context.WithCancel(r.alive)
	if err := config.checkRoles(s); err != nil {
		return nil, err
	}
	if err := r.dealPublishers(); err != nil {
		return nil, err
	}
	r.dealSubscribers()
	r.allScripted = true
	for _, g := range r.groups {
		r.allScripted = r.allScripted && g.scripted()
		if g.Follow > 0 && config.Replay != nil {
			return nil, fmt.Errorf("group %q follows simulated fixtures, which a recording does not have: give it filters instead", g.Name)
		}
	}
	for range min(len(r.consumers), runtime.GOMAXPROCS(0)) {
		r.desks = append(r.desks, newDesk(r))
	}
	return r, nil
}

func (r *run) dealPublishers() error {
	options := synth.Options{RunID: r.worker.RunID, PublisherID: r.config.PublisherID, Codec: r.config.Codec, Start: time.Unix(0, r.clock.Now())}
	newFeed := func(publisher int, options synth.Options) (*synth.Feed, error) {
		return synth.NewFeed(r.scenario, publisher, options)
	}
	if r.config.Replay != nil {
		newFeed = r.config.Replay.Feed
	}
	r.publisherIndex, r.proves = map[uint64]int{}, r.config.Replay == nil
	for index := range r.scenario.Publishers {
		id := synth.PublisherID(r.config.PublisherID, index)
		if r.worker.owns(index) {
			feed, err := newFeed(index, options)
			if err != nil {
				return err
			}
			if len(r.lanes) < runtime.GOMAXPROCS(0) {
				r.lanes = append(r.lanes, newLane(r))
			}
			p := &publisher{index: index, feed: feed, next: feed.Next(), lane: r.lanes[len(r.publishers)%len(r.lanes)]}
			if p.next == nil && feed.Err() != nil {
				return feed.Err()
			}
			r.publishers, p.lane.publishers = append(r.publishers, p), append(p.lane.publishers, p)
			id, r.proves = feed.Publisher(), feed.Proves()
		}
		r.publisherIDs, r.publisherIndex[openbook.Hash(id)] = append(r.publisherIDs, id), index
	}
	return nil
}

// inHeadline reports whether a group's waits count in the run's overall latency.
func (r *run) inHeadline(g *group) bool { return r.allScripted || !g.scripted() }

func (r *run) execute(ctx context.Context) (*results.Result, error) {
	defer r.kill(nil)
	for _, l := range r.lanes {
		timer, err := clock.NewTimer()
		if err != nil {
			return nil, err
		}
		defer timer.Close()
		if l.sleep == nil {
			l.sleep = timer.Sleep
		}
	}
	stopBroker, err := r.findBroker(ctx)
	if err != nil {
		return nil, err
	}
	defer stopBroker()
	if err := r.prepare(ctx); err != nil {
		r.shutDown()
		return nil, err
	}
	outcome := r.measure(ctx)
	r.shutDown()
	return r.result(outcome), nil
}

// findBroker starts the embedded broker if it is the target, and builds the transports.
func (r *run) findBroker(ctx context.Context) (stop func(), err error) {
	target, err := r.config.plannedTarget(r.scenario)
	if err != nil {
		return nil, err
	}
	stop = func() {}
	if kind, embedded := r.config.Embedded(); embedded {
		start := r.config.StartBroker
		if r.embedded = "child process"; start == nil {
			r.embedded, start = "in-process", startInProcess
		}
		if target, stop, err = start(ctx, kind); err != nil {
			return nil, fmt.Errorf("starting the embedded broker: %w", err)
		}
	}
	if r.publishRoute == nil {
		if r.publishRoute, r.subscribeRoute, err = r.config.routes(target, r.scenario.QoS, r.worker.RunID); err != nil {
			stop()
			return nil, err
		}
	}
	far := r.subscribeRoute.Describe()
	r.ordered, r.filtersInClient = r.publishRoute.Describe().Ordered && far.Ordered, far.FiltersInClient
	return stop, nil
}

// connectAll makes a number of connections, a few at a time, and stops at the first failure.
func connectAll(ctx context.Context, count int, connect func(ctx context.Context, index int) error) error {
	const atOnce = 32
	connecting, ctx := errgroup.WithContext(ctx)
	connecting.SetLimit(atOnce)
	for index := 0; index < count && ctx.Err() == nil; index++ {
		connecting.Go(func() error { return connect(ctx, index) })
	}
	return connecting.Wait()
}

// shutDown ends every connection and goroutine, and removes what the transports created.
func (r *run) shutDown() {
	r.kill(nil)
	r.closePublishers()
	for _, g := range r.groups {
		_ = connectAll(context.Background(), len(g.subscribers), func(_ context.Context, index int) error {
			g.subscribers[index].disconnect(nil)
			return nil
		})
	}
	r.background.Wait()
	r.pullSide.close()

	ctx, cancel := context.WithTimeout(context.Background(), r.limits.connect)
	defer cancel()
	err := r.subscribeRoute.Close(ctx)
	if r.publishRoute != r.subscribeRoute {
		err = errors.Join(err, r.publishRoute.Close(ctx))
	}
	if err != nil {
		r.fault(results.ByBroker, fmt.Sprintf("What the run created on the broker could not be removed (%v). Look there for names that contain %s.", err, r.worker.RunID))
	}
}

func (r *run) closePublishers() {
	for _, p := range r.publishers {
		p.close()
	}
}

func (r *run) started() bool { return r.window.zero.Load() != never }

func (r *run) aborted() bool { return r.dead.Load() }

// abort ends the run because of a connection's failure.
func (r *run) abort(cause error) {
	by := results.ByBroker
	if errors.Is(cause, transport.ErrExhausted) {
		by = results.ByGenerator
	}
	r.abortBy(by, cause)
}

// abortBy keeps the first cause only, since the rest follow from it.
func (r *run) abortBy(by results.Culprit, cause error) {
	if r.alive.Err() != nil || r.dead.Swap(true) {
		return
	}
	r.fault(by, fmt.Sprintf("The run was stopped: %v.", cause))
	r.window.cut(r.clock.Now())
	r.kill(cause)
}

func (r *run) fault(by results.Culprit, reason string) {
	r.faultMu.Lock()
	defer r.faultMu.Unlock()
	r.faults = append(r.faults, results.Fault{By: by, Reason: reason})
}
