package pubsub

import (
	"context"
	"errors"
	"fmt"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// subscriptionExpiry, the shortest allowed, lets the service remove those of a run that was killed.
const subscriptionExpiry = 24 * time.Hour

// create runs a call that creates a resource, which is this transport's unless it was already there.
func (s *service) create(ctx context.Context, owned *transport.Owned, name string, call func(context.Context, *connection) error) error {
	admin, err := s.connect(ctx, s.config.Login)
	if err != nil {
		return err
	}
	defer admin.Close()
	fresh := owned.Add(name)
	err = call(routed(ctx, "name", name), admin)
	exists := status.Code(err) == codes.AlreadyExists
	if err = explain(err, "create "+name); fresh && (exists || errors.Is(err, transport.ErrRefused)) {
		owned.Forget(name)
	}
	if exists {
		return nil
	}
	return err
}

// ensureTopic creates the run's topic, unless another of its workers has.
func (s *service) ensureTopic(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.existing || s.topicReady {
		return nil
	}
	err := s.create(ctx, &s.ownedTopics, s.topicPath(), func(ctx context.Context, admin *connection) error {
		_, err := admin.topics.CreateTopic(ctx, &pubsubpb.Topic{Name: s.topicPath()})
		return err
	})
	s.topicReady = err == nil
	return err
}

func (s *service) ensureSubscription(ctx context.Context, name string, shared bool) error {
	if shared { // or the member that lost the race to create it would disown it
		s.mu.Lock()
		defer s.mu.Unlock()
	}
	return s.create(ctx, &s.ownedSubscriptions, name, func(ctx context.Context, admin *connection) error {
		_, err := admin.subscriptions.CreateSubscription(ctx, &pubsubpb.Subscription{
			Name: name, Topic: s.topicPath(), EnableMessageOrdering: s.limits.Ordered,
			AckDeadlineSeconds: int32(s.ackDeadline.Seconds()),
			ExpirationPolicy:   &pubsubpb.ExpirationPolicy{Ttl: durationpb.New(subscriptionExpiry)},
			// It may not be longer than the expiry.
			MessageRetentionDuration: durationpb.New(time.Hour),
		})
		return err
	})
}

func (s *service) Close(ctx context.Context) error {
	topics, subscriptions := s.ownedTopics.Take(), s.ownedSubscriptions.Take()
	if len(topics)+len(subscriptions) == 0 {
		return nil
	}
	admin, err := s.connect(ctx, s.config.Login)
	if err != nil {
		return fmt.Errorf("cannot remove %v: %w", append(topics, subscriptions...), err)
	}
	defer admin.Close()
	var removals errgroup.Group
	removals.SetLimit(s.limits.Requests)
	for _, name := range subscriptions {
		removals.Go(func() error {
			_, err := admin.subscriptions.DeleteSubscription(routed(ctx, "subscription", name), &pubsubpb.DeleteSubscriptionRequest{Subscription: name})
			return explainRemoval(err, name)
		})
	}
	failures := []error{removals.Wait()}
	for _, name := range topics {
		_, err := admin.topics.DeleteTopic(routed(ctx, "topic", name), &pubsubpb.DeleteTopicRequest{Topic: name})
		failures = append(failures, explainRemoval(err, name))
	}
	return errors.Join(failures...)
}

func explainRemoval(err error, name string) error {
	if status.Code(err) == codes.NotFound {
		return nil
	}
	return explain(err, "remove "+name)
}
