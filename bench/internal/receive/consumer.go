package receive

import (
	"sync"
	"sync/atomic"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/bench/internal/ledger"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
)

// consumer is the state behind one subscriber, or one shared group: its ledger and its book.
type consumer struct {
	*common
	group     *group
	index     int // among the worker's consumers
	keepsBook bool
	// needsHeaders says that it decodes every delivery, to apply it or to filter it.
	needsHeaders      bool
	seesEverySequence bool

	// These are for the goroutines that wait on it.
	received, onlyFetched, probes atomic.Int64
	heardNs                       atomic.Int64
	joined                        atomic.Bool
	before                        audience.Count // published before it joined; set before joined

	mu sync.Mutex
	// catchingUp holds live messages back while the pull side is asked, without holding the lock.
	catchingUp bool
	caughtUp   sync.Cond
	interest   audience.Interest
	conn       transport.Subscriber
	refilters  []refilter // to send once the lock is free
	ledger     ledger.Ledger
	streams    streams
	held       heldMessages
	book       results.Book

	// uncompared is the part of corrupt whose originals were gone, on a path that seemed to keep bytes.
	corrupt, uncompared, suspects int64
	stallGaps                     stallGaps
}

type refilter struct{ add, remove []string }

func newConsumer(shared *common, g *group, index int, interest audience.Interest, keepsBook bool) *consumer {
	c := &consumer{
		common: shared, group: g, index: index, keepsBook: keepsBook, interest: interest,
		ledger: ledger.New(shared.plan.Scenario.Publishers), streams: newStreams(shared.plan, &interest),
	}
	c.needsHeaders, c.seesEverySequence = keepsBook || shared.filtersInClient && !interest.Whole(), interest.Whole()
	c.caughtUp.L = &c.mu
	c.joined.Store(!g.JoinsLate())
	return c
}

// borrow takes a workspace, which always comes before the consumer's lock.
func (c *consumer) borrow() *workspace {
	w := c.workspaces.borrow(c.index)
	w.figures, w.window = &w.groups[c.group.Index], c.control.Window.Span()
	return w
}

// begin borrows a workspace and locks the consumer.
func (c *consumer) begin() *workspace {
	w := c.borrow()
	c.mu.Lock()
	return w
}

// lockTries outlast another member's chunk, which takes a microsecond or two.
const lockTries = 4096

// lock waits for the consumer without sleeping if it can. A member that slept would keep its
// core's workspace from all the others, and Go's mutex does not spin while any goroutine is runnable.
func (c *consumer) lock() {
	for tries := lockTries; tries > 0 && len(c.workspaces.all) > 1; tries-- {
		if c.mu.TryLock() {
			return
		}
	}
	c.mu.Lock()
}

// end undoes begin, and then sends any changes of filter.
func (c *consumer) end(w *workspace) { c.endTimed(w, nil) }

// endTimed is end for a workspace that holds samples. It returns the time that they were done.
func (c *consumer) endTimed(w *workspace, read *reading) (doneNs int64) {
	c.received.Store(c.ledger.Received())
	if c.group.Recover {
		c.onlyFetched.Store(c.ledger.OnlyFetched())
	}
	conn, refilters := c.conn, c.refilters
	c.refilters = nil
	c.mu.Unlock()
	if read != nil {
		doneNs = c.recordSamples(w, read)
	}
	c.workspaces.giveBack(w)
	for _, change := range refilters {
		// A connection that has failed says so through Receive, and its successor takes the new filters.
		_ = conn.Refilter(change.add, change.remove)
	}
	return doneNs
}

// awaitCatchUp waits for a catch-up to end, and unlocks the consumer.
func (c *consumer) awaitCatchUp() {
	for c.catchingUp {
		c.caughtUp.Wait()
	}
	c.mu.Unlock()
}

// connected records a new connection, and returns the filters that it should have by now.
func (c *consumer) connected(conn transport.Subscriber, beganNs int64) []string {
	w := c.begin()
	defer c.end(w)
	c.recordWait(w, connect, beganNs)
	c.conn = conn
	return c.interest.Filters()
}

// recordWait records a stage that ends now.
func (c *consumer) recordWait(w *workspace, stage stage, fromNs int64) {
	nowNs := c.control.Clock.Now()
	w.figures.recordWithOwn(stage, nowNs-fromNs, c.control.Stalls.AsOf(nowNs).DelayNs(fromNs, nowNs), 1)
}

// Filters lists what to subscribe to now.
func (c *consumer) Filters() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.interest.Filters()
}

// lacking counts what the consumer has yet to receive of a tally.
func (c *consumer) lacking(tally *audience.Tally) int64 {
	if !c.joined.Load() {
		return 0
	}
	return max(tally.Expected(&c.interest).Messages-c.before.Messages-c.received.Load(), 0)
}
