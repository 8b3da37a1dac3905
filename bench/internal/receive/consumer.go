package receive

import (
	"sync"
	"sync/atomic"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/bench/internal/clock"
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

	busyNs, lastDoneNs int64

	// These are set between begin and end.
	work    *workspace
	figures *groupFigures
	window  clock.Span
	beganNs int64
}

type refilter struct{ add, remove []string }

func newConsumer(shared *common, g *group, index int, interest audience.Interest, keepsBook bool) *consumer {
	c := &consumer{
		common: shared, group: g, index: index, keepsBook: keepsBook, interest: interest,
		ledger: ledger.New(shared.plan.Scenario.Publishers), streams: newStreams(shared.plan, &interest),
	}
	c.caughtUp.L = &c.mu
	c.joined.Store(!g.JoinsLate())
	return c
}

// begin locks the consumer and borrows a workspace.
func (c *consumer) begin() {
	c.mu.Lock()
	c.borrowWorkspace()
}

// beginLive is begin for live messages, which wait for any catch-up to end.
func (c *consumer) beginLive() {
	for c.mu.Lock(); c.catchingUp; {
		c.caughtUp.Wait()
	}
	c.borrowWorkspace()
}

func (c *consumer) borrowWorkspace() {
	c.work = c.workspaces.borrow(c.index)
	c.figures, c.window, c.beganNs = &c.work.groups[c.group.Index], c.control.Window.Span(), c.control.Clock.Now()
}

// end undoes begin, and then sends any changes of filter.
func (c *consumer) end() {
	c.received.Store(c.ledger.Received())
	if c.group.Recover {
		c.onlyFetched.Store(c.ledger.OnlyFetched())
	}
	conn, refilters := c.conn, c.refilters
	c.refilters = nil
	c.work.giveBack()
	c.mu.Unlock()
	for _, change := range refilters {
		// A connection that has failed says so through Receive, and its successor takes the new filters.
		_ = conn.Refilter(change.add, change.remove)
	}
}

// connected records a new connection, and returns the filters that it should have by now.
func (c *consumer) connected(conn transport.Subscriber, tookNs int64) []string {
	c.begin()
	defer c.end()
	c.figures.record(connect, tookNs)
	c.conn = conn
	return c.interest.Filters()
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

// consume handles what one read brought. A recovering consumer stops at a gap to repair it.
func (c *consumer) consume(batch []transport.Delivery, readNs int64) {
	c.beginLive()
	sizeBytes := 0
	for i := range batch {
		sizeBytes += len(batch[i].Payload)
		if gap := c.receive(&batch[i], readNs, c.group.Recover); gap != nil {
			publisher, after := gap.publisher, gap.Applied.Sequence
			c.noteBusy(readNs, 0)
			c.end()
			c.repair(publisher, after)
			c.beginLive()
			c.receive(&batch[i], readNs, false)
		}
	}
	c.noteBusy(readNs, sizeBytes)
	c.end()
}

// backlogBytes in one read mean that the read did not wait, so its time is work too.
const backlogBytes = 32 << 10

func (c *consumer) noteBusy(readNs int64, sizeBytes int) {
	fromNs, doneNs := c.beganNs, c.control.Clock.Now()
	c.work.busyNs += c.window.OverlapNs(fromNs, doneNs)
	if sizeBytes >= backlogBytes {
		fromNs -= min(max(readNs-c.lastDoneNs, 0), doneNs-fromNs)
	}
	c.busyNs += c.window.OverlapNs(fromNs, doneNs)
	c.lastDoneNs = doneNs
}
