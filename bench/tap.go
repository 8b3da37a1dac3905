package bench

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/bench/internal/transport"
	"github.com/tickstorm/tickstorm/scenarios"
)

// tapTimeout bounds connecting a Tap, and removing what it made.
const tapTimeout = 10 * time.Second

// Delivery is one received message, valid until the handler returns.
type Delivery = transport.Delivery

// Tap is a subscription outside any run.
type Tap struct {
	route      *route
	subscriber transport.Subscriber
}

// Tap subscribes at SubscribeTo, and returns once the broker has confirmed it. Some transports
// also deliver messages that the filters do not pass.
func (e *Endpoints) Tap(ctx context.Context, filters []string, qos int) (*Tap, error) {
	if e.SubscribeTo == "" || strings.HasPrefix(e.SubscribeTo, "embedded:") {
		return nil, errors.New("give the URL of the broker that carries the feed, such as --subscribe-to mqtt://127.0.0.1:1883")
	}
	for _, filter := range filters {
		if err := scenarios.CheckFilter(filter); err != nil {
			return nil, fmt.Errorf("the filter %.80q %w", filter, err)
		}
	}
	subscription := transport.Subscription{Filters: audience.Widest(filters)}
	route, err := e.route(e.SubscribeTo, qos, NewRunID())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, tapTimeout)
	defer cancel()
	tap := &Tap{route: route}
	if tap.subscriber, err = route.Subscriber(ctx, route.client(0, SubscriberRole), subscription); err != nil {
		return nil, errors.Join(fmt.Errorf("connecting and subscribing: %w", err), tap.closeRoute())
	}
	return tap, nil
}

// Receive hands over what each read brings until the context ends, which is no error, or the
// connection does.
func (t *Tap) Receive(ctx context.Context, handle func(batch []Delivery)) error {
	defer context.AfterFunc(ctx, func() { _ = t.subscriber.Close() })()
	if err := t.subscriber.Receive(handle); ctx.Err() == nil {
		return err
	}
	return nil
}

// Close ends the subscription, and removes the queues that it made.
func (t *Tap) Close() error {
	_ = t.subscriber.Close() // Receive has reported whatever ended it
	return t.closeRoute()
}

func (t *Tap) closeRoute() error {
	ctx, cancel := context.WithTimeout(context.Background(), tapTimeout)
	defer cancel()
	return t.route.Close(ctx)
}
