package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/transport"
	"github.com/tickstorm/tickstorm/results"
)

// subscriber is one subscribing connection, and the script that it follows. What it receives goes
// to its consumer, which the members of a shared group have in common.
type subscriber struct {
	*consumer
	member      int
	slowUntilNs int64

	connMu  sync.Mutex
	conn    transport.Subscriber // nil while it is away
	shut    bool
	awayFor *time.Duration // set when the script, not the broker, ended the connection
}

func (s *subscriber) String() string {
	return fmt.Sprintf("subscriber %d of group %q", s.member+1, s.group.Name)
}

func (s *subscriber) connect(ctx context.Context) error {
	r, g := s.run, s.group
	s.mu.Lock()
	subscription := transport.Subscription{Filters: s.interest.Filters(), Persistent: g.Persistent}
	s.mu.Unlock()
	if g.Shared {
		subscription.Share = fmt.Sprintf("tickstorm-%s-%d", r.worker.RunID, g.index)
	}
	ctx, cancel := context.WithTimeout(ctx, r.limits.connect)
	defer cancel()
	beganNs := r.clock.Now()
	conn, err := r.subscribeRoute.Subscriber(ctx, r.subscribeRoute.client(s.member, g.Name, SubscriberRole), subscription)
	if err != nil {
		return fmt.Errorf("connecting and subscribing %s: %w", s, err)
	}
	tookNs := r.clock.Now() - beganNs
	d := r.sit(s.seat)
	d.groups[g.index].record(connect, tookNs)
	d.mu.Unlock()

	s.mu.Lock()
	s.refilter = conn.Refilter
	// A catch-up may have moved a follower on while it was connecting.
	if now := s.interest.Filters(); !slices.Equal(now, subscription.Filters) {
		add := slices.DeleteFunc(now, func(filter string) bool { return slices.Contains(subscription.Filters, filter) })
		_ = conn.Refilter(add, nil) // a failure shows in Receive
	}
	s.mu.Unlock()
	s.connMu.Lock()
	defer s.connMu.Unlock()
	if s.conn = conn; s.shut {
		_ = conn.Close()
	}
	return nil
}

// listen receives until the run is over, reconnecting whenever the connection ends.
func (s *subscriber) listen() {
	r := s.run
	for {
		err := s.conn.Receive(s.handle)
		_ = s.conn.Close()
		s.connMu.Lock()
		shut, awayFor := s.shut, s.awayFor
		s.conn, s.awayFor = nil, nil
		s.connMu.Unlock()
		if shut || !s.comeBack(err, awayFor) {
			return
		}
		if s.group.Recover && r.started() {
			s.catchUpAll(false)
		}
	}
}

func (s *subscriber) comeBack(err error, awayFor *time.Duration) bool {
	r := s.run
	if awayFor != nil {
		defer r.outages.begin(s.group.Name, nil)()
		s.heardNs.Store(r.clock.Now() + int64(*awayFor))
		return sleep(r.alive, *awayFor) && r.reconnect(nil, s.connect)
	}
	if err == nil {
		err = errors.New("the connection ended")
	}
	err = fmt.Errorf("%s: %w", s, err)
	if errors.Is(err, transport.ErrRefused) || !r.started() {
		r.abort(err)
		return false
	}
	s.group.disconnects.Add(1)
	defer r.outages.begin(s.group.Name, err)()
	return sleep(r.alive, firstBackoff) && r.reconnect(err, s.connect)
}

// joinLate connects during the run, and starts the ledger and the book from there.
func (s *subscriber) joinLate() {
	joined := s.join()
	s.run.joining.Add(-1)
	if joined {
		s.listen()
	}
}

func (s *subscriber) join() bool {
	r, g := s.run, s.group
	joinNs := r.window.start.Load() + int64(g.JoinAt) + int64(float64(g.JoinOver)*float64(s.member)/float64(g.Count))
	if sleep(r.live, r.clock.Until(joinNs)); joinNs > r.window.end.Load() {
		return false
	}
	err := s.findLiveFixtures()
	if err == nil {
		if !r.reconnect(nil, s.connect) {
			return false
		}
		err = s.startFromNow()
	}
	if err != nil {
		r.abortBy(results.ByGenerator, fmt.Errorf("%s could not join: %w", s, err))
	}
	return err == nil
}

// scriptReconnects drops the connections that the scenario says to drop.
func (r *run) scriptReconnects(g *group) {
	for _, event := range g.Reconnects {
		r.background.Go(func() {
			if !sleep(r.live, r.clock.Until(r.window.start.Load()+int64(event.At))) {
				return
			}
			for _, s := range g.subscribers {
				// Spread evenly over the members, so that the share holds on every worker and for book keepers.
				if math.Ceil(float64(s.member+1)*event.Share) > math.Ceil(float64(s.member)*event.Share) {
					s.disconnect(&event.For)
				}
			}
		})
	}
}

// disconnect ends the connection for a while, or for good if awayFor is nil.
func (s *subscriber) disconnect(awayFor *time.Duration) {
	s.connMu.Lock()
	conn := s.conn
	if s.shut = s.shut || awayFor == nil; conn != nil {
		s.awayFor = awayFor
	}
	s.connMu.Unlock()
	if conn != nil {
		_ = conn.Close()
	}
}

func (s *subscriber) handle(batch []transport.Delivery) {
	r, g := s.run, s.group
	readNs := r.clock.Now()
	s.heardNs.Store(readNs)
	if !g.scripted() || !r.started() {
		s.consume(batch, readNs)
		return
	}
	for _, pause := range g.Pauses {
		if fromNs := r.window.start.Load() + int64(pause.At); (span{fromNs, fromNs + int64(pause.For)}).holds(r.clock.Now()) {
			s.heardNs.Store(fromNs + int64(pause.For))
			sleep(r.live, r.clock.Until(fromNs+int64(pause.For)))
		}
	}
	for ; g.Slow > 0 && len(batch) > 0 && r.live.Err() == nil; batch = batch[1:] {
		// Timers are coarser than a message's share, so oversleeping is credited to the next ones.
		const timerError = 2 * time.Millisecond
		s.slowUntilNs = max(s.slowUntilNs, r.clock.Now()-int64(timerError)) + int64(g.Slow)
		s.heardNs.Store(s.slowUntilNs)
		if wait := r.clock.Until(s.slowUntilNs); wait > 0 {
			sleep(r.live, wait)
		}
		s.consume(batch[:1], readNs)
	}
	s.consume(batch, readNs)
}
