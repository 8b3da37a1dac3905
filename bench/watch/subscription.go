package watch

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
)

// connectLimit bounds subscribing, and removing what that made.
const connectLimit = 10 * time.Second

// subscription is a watch's one connection. Some transports also deliver messages that its filters do not pass.
type subscription struct {
	runID      string
	filters    []string // those that the broker matches, and so may send a copy for
	route      *plan.Route
	subscriber transport.Subscriber
}

// subscribe returns once the broker has confirmed the subscription.
func subscribe(ctx context.Context, config Config, filters []string) (*subscription, error) {
	if config.SubscribeTo == "" || strings.HasPrefix(config.SubscribeTo, "embedded:") {
		return nil, errors.New("give the URL of the broker that carries the feed, such as --subscribe-to mqtt://127.0.0.1:1883")
	}
	for _, filter := range filters {
		if err := scenarios.CheckFilter(filter); err != nil {
			return nil, fmt.Errorf("the filter %.80q %w", filter, err)
		}
	}
	runID := plan.NewRunID()
	route, err := plan.Endpoints(config.Endpoints).Route(config.SubscribeTo, config.QoS, runID)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	s, widest := &subscription{runID: runID, route: route}, audience.Widest(filters)
	if !route.Describe().FiltersInClient {
		s.filters = widest
	}
	s.subscriber, err = route.Subscriber(ctx, route.Client(0, plan.SubscriberRole), transport.Subscription{Filters: widest})
	if err != nil {
		err = fmt.Errorf("connecting and subscribing: %w", err)
		if leftover := s.closeRoute(); leftover != nil {
			err = errors.Join(err, errors.New(leftoverNote(*leftover)))
		}
		return nil, err
	}
	return s, nil
}

// receive hands over what each read brings until the context ends, which is no error, or the connection does.
func (s *subscription) receive(ctx context.Context, handle func(batch []transport.Delivery)) error {
	defer context.AfterFunc(ctx, func() { _ = s.subscriber.Close() })()
	if err := s.subscriber.Receive(handle); ctx.Err() == nil {
		return err
	}
	return nil
}

// close ends the subscription, and removes the queues that it made. It returns what it could not remove.
func (s *subscription) close() *results.Leftover {
	_ = s.subscriber.Close() // receive has reported whatever ended it
	return s.closeRoute()
}

func (s *subscription) closeRoute() *results.Leftover {
	ctx, cancel := context.WithTimeout(context.Background(), connectLimit)
	defer cancel()
	if err := s.route.Close(ctx); err != nil {
		return &results.Leftover{Name: s.runID, Cause: err.Error()}
	}
	return nil
}

func leftoverNote(leftover results.Leftover) string {
	return fmt.Sprintf("Note: What the watch created could not be removed (%s). Look for names that contain %s.", leftover.Cause, leftover.Name)
}
