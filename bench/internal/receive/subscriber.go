package receive

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/internal/control"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
)

// subscriber is one subscribing connection, and the script that it follows. What it receives goes
// to its consumer, which the members of a shared group have in common.
type subscriber struct {
	*consumer
	member      int
	slowUntilNs int64
	busy        busyLog

	connMu  sync.Mutex
	conn    transport.Subscriber // nil while it is away
	closed  bool
	awayFor *time.Duration // set when the script, not the broker, ended the connection
}

func (s *subscriber) String() string {
	return fmt.Sprintf("subscriber %d of group %q", s.member+1, s.group.Name)
}

func (s *subscriber) connect(ctx context.Context) error {
	g := s.group
	subscription := transport.Subscription{Filters: s.Filters(), Persistent: g.Persistent}
	if g.Shared {
		subscription.Share = fmt.Sprintf("tickstorm-%s-%d", s.plan.Worker.RunID, g.Index)
	}
	ctx, cancel := context.WithTimeout(ctx, s.plan.Limits.Connect)
	defer cancel()
	beganNs := s.control.Clock.Now()
	conn, err := s.route.Subscriber(ctx, s.route.Client(s.member, g.Name, plan.SubscriberRole), subscription)
	if err != nil {
		return fmt.Errorf("connecting and subscribing %s: %w", s, err)
	}
	// A catch-up may have moved a follower on while it was connecting.
	if now := s.connected(conn, beganNs); !slices.Equal(now, subscription.Filters) {
		add := slices.DeleteFunc(now, func(filter string) bool { return slices.Contains(subscription.Filters, filter) })
		_ = conn.Refilter(add, nil) // a failure shows in Receive
	}
	s.connMu.Lock()
	s.conn = conn
	closed := s.closed
	s.connMu.Unlock()
	if closed {
		_ = conn.Close()
	}
	return nil
}

// listen receives until the run is over, reconnecting whenever the connection ends.
func (s *subscriber) listen() {
	for {
		err := s.conn.Receive(s.handle)
		_ = s.conn.Close()
		s.connMu.Lock()
		closed, awayFor := s.closed, s.awayFor
		s.conn, s.awayFor = nil, nil
		s.connMu.Unlock()
		if closed || !s.reconnect(err, awayFor) {
			return
		}
		if s.group.Recover && s.control.Window.Opened() {
			s.catchUpWithAll(false)
		}
	}
}

// reconnect waits for as long as the script says, or else treats the end of the connection as a failure.
func (s *subscriber) reconnect(err error, awayFor *time.Duration) bool {
	c, wait := s.control, control.FirstBackoff
	if awayFor != nil {
		err, wait = nil, *awayFor
		s.heardNs.Store(c.Clock.Now() + int64(wait))
	} else {
		if err == nil {
			err = errors.New("the connection ended")
		}
		if err = fmt.Errorf("%s: %w", s, err); !c.MayReconnect(err) {
			return false
		}
		s.group.disconnects.Add(1)
	}
	endOutage := c.BeginOutage(s.group.Name, err)
	back := clock.Sleep(c.Running, wait) && c.Reconnect(err, s.plan.Limits.Outage, s.connect)
	endOutage(back)
	return back
}

// joinLate connects during the run, and starts the ledger and the book from there.
func (s *subscriber) joinLate() (joined bool) {
	c, g := s.control, s.group
	joinNs := c.Window.Span().StartNs + int64(g.JoinAt) + int64(float64(g.JoinOver)*float64(s.member)/float64(g.Count))
	if clock.Sleep(c.Loading, c.Clock.Until(joinNs)); joinNs > c.Window.Span().EndNs {
		return false
	}
	err := s.findLiveFixtures()
	if err == nil {
		if !c.Reconnect(nil, s.plan.Limits.Outage, s.connect) {
			return false
		}
		err = s.startFromNow()
	}
	if err != nil {
		c.Abort(results.Fault{Kind: results.PullSideFailed, Group: g.Name}, fmt.Errorf("%s could not join: %w", s, err))
	}
	return err == nil
}

// dropConnections plays one of the group's scripted reconnects.
func (g *group) dropConnections(c *control.Control, event scenarios.Reconnect) {
	if !clock.Sleep(c.Loading, c.Clock.Until(c.Window.Span().StartNs+int64(event.At))) {
		return
	}
	for _, s := range g.subscribers {
		// Those dropped are spread evenly over the members, so that the share holds on every worker.
		if math.Ceil(float64(s.member+1)*event.Share) > math.Ceil(float64(s.member)*event.Share) {
			s.disconnect(&event.For)
		}
	}
}

// disconnect ends the connection for a while, or for good if awayFor is nil.
func (s *subscriber) disconnect(awayFor *time.Duration) {
	s.connMu.Lock()
	conn := s.conn
	if s.closed = s.closed || awayFor == nil; conn != nil {
		s.awayFor = awayFor
	}
	s.connMu.Unlock()
	if conn != nil {
		_ = conn.Close()
	}
}

// handle passes a batch to the consumer, as slowly as the script says.
func (s *subscriber) handle(batch []transport.Delivery) {
	c, g := s.control, s.group
	readNs := c.Clock.Now()
	s.heardNs.Store(readNs)
	if !g.Scripted() || !c.Window.Opened() {
		s.work(batch, readNs, readNs)
		return
	}
	for _, pause := range g.Pauses {
		fromNs := c.Window.Span().StartNs + int64(pause.At)
		if paused := (clock.Span{StartNs: fromNs, EndNs: fromNs + int64(pause.For)}); paused.Holds(c.Clock.Now()) {
			s.heardNs.Store(paused.EndNs)
			clock.Sleep(c.Loading, c.Clock.Until(paused.EndNs))
		}
	}
	for ; g.Slow > 0 && len(batch) > 0 && c.Loading.Err() == nil; batch = batch[1:] {
		// Timers are coarser than a message's share, so oversleeping is credited to the next ones.
		const timerError = 2 * time.Millisecond
		s.slowUntilNs = max(s.slowUntilNs, c.Clock.Now()-int64(timerError)) + int64(g.Slow)
		s.heardNs.Store(s.slowUntilNs)
		if wait := c.Clock.Until(s.slowUntilNs); wait > 0 {
			clock.Sleep(c.Loading, wait)
		}
		s.work(batch[:1], readNs, c.Clock.Now())
	}
	if len(batch) > 0 {
		s.work(batch, readNs, c.Clock.Now())
	}
}

func (s *subscriber) work(batch []transport.Delivery, readNs, fromNs int64) {
	sizeBytes := 0
	for i := 0; i < len(batch) && sizeBytes < backlogBytes; i++ {
		sizeBytes += len(batch[i].Payload)
	}
	fromNs, doneNs := s.consume(batch, reading{readNs: readNs, workFromNs: fromNs, busy: &s.busy})
	s.busy.add(clock.Span{StartNs: fromNs, EndNs: doneNs}, sizeBytes, s.control.Window.Span())
	if sizeBytes >= backlogBytes && s.paced {
		runtime.Gosched() // or a burst would hold up the publishers, whose pile would be the next burst
	}
}
