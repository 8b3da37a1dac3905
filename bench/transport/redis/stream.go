package redis

import (
	"context"
	"errors"
	"fmt"

	goredis "github.com/redis/go-redis/v9"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// administer does one job on a connection of its own.
func (s *server) administer(ctx context.Context, job func(*connection) error) error {
	admin, err := s.connect(ctx, s.config.Login, nil, job)
	if err == nil {
		admin.close()
	}
	return err
}

// ensureStream creates the run's stream, unless another of its workers has. It looks every time,
// because a restarted server has usually forgotten it.
func (s *server) ensureStream(ctx context.Context, admin *connection) error {
	step := "open stream " + s.stream
	if found, err := admin.Exists(ctx, s.stream).Result(); found > 0 || err != nil {
		return explain(err, step)
	}
	if s.existing {
		return transport.Refusedf("Redis has no stream %s", s.stream)
	}
	s.creating.Lock()
	defer s.creating.Unlock()
	// Only a group can make an empty stream. Whoever makes this one is the stream's creator.
	claimed := s.ownedStreams.Add(s.stream)
	err := admin.XGroupCreateMkStream(ctx, s.stream, "creator", "$").Err()
	if _, answered := errors.AsType[goredis.Error](err); answered && claimed {
		s.ownedStreams.Forget(s.stream)
	}
	if groupExists(err) {
		return nil
	}
	return explain(err, "create stream "+s.stream)
}

func groupExists(err error) bool { return goredis.HasErrorPrefix(err, "BUSYGROUP") }

// prepareGroup starts a consumer group at the end of the stream. One that is shared or persistent
// keeps its place if it is already there.
func (s *server) prepareGroup(ctx context.Context, admin *connection, group string, subscription transport.Subscription) error {
	if err := s.ensureStream(ctx, admin); err != nil {
		return err
	}
	step := "create a consumer group on stream " + s.stream
	if subscription.Share == "" && !subscription.Persistent {
		if err := admin.XGroupDestroy(ctx, s.stream, group).Err(); err != nil {
			return explain(err, step)
		}
	}
	if s.existing { // the others go with their stream
		s.ownedGroups.Add(group)
	}
	if err := admin.XGroupCreate(ctx, s.stream, group, "$").Err(); !groupExists(err) {
		return explain(err, step)
	}
	return nil
}

func (s *server) Close(ctx context.Context) error {
	streams, groups := s.ownedStreams.Take(), s.ownedGroups.Take()
	if len(streams)+len(groups) == 0 {
		return nil
	}
	err := s.administer(ctx, func(admin *connection) error {
		_, err := admin.Pipelined(ctx, func(pipe goredis.Pipeliner) error {
			for _, group := range groups {
				pipe.XGroupDestroy(ctx, s.stream, group)
			}
			for _, stream := range streams {
				pipe.Unlink(ctx, stream)
			}
			return nil
		})
		return explain(err, "delete")
	})
	if err != nil {
		return fmt.Errorf("cannot remove %v: %w", append(streams, groups...), err)
	}
	return nil
}
