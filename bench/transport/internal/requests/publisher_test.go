package requests

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

// service holds each request until the test answers.
type service struct {
	*Publisher
	meter   transporttest.Meter
	arrived chan string
	answers chan error
}

func startService(t *testing.T, limits Limits) *service {
	s := &service{arrived: make(chan string, 100), answers: make(chan error)}
	limits.Window = 100
	s.Publisher = NewPublisher(limits, &s.meter, func(ctx context.Context, batch []transport.Message) error {
		var payloads []string
		for _, message := range batch {
			payloads = append(payloads, string(message.Payload))
		}
		s.arrived <- strings.Join(payloads, " ")
		select {
		case err := <-s.answers:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}, func() {})
	t.Cleanup(func() { s.Close() })
	return s
}

// publish takes payloads whose first letter is their key.
func (s *service) publish(payloads string, mark int64) error {
	var batch []transport.Message
	for _, payload := range strings.Fields(payloads) {
		batch = append(batch, transport.Message{Key: []byte(payload[:1]), Payload: []byte(payload)})
	}
	return s.Publish(batch, mark)
}

// expect lets no time pass, so a request that waited for a timer would be missing.
func (s *service) expect(t *testing.T, want ...string) {
	t.Helper()
	synctest.Wait()
	var got []string
	for len(s.arrived) > 0 {
		got = append(got, <-s.arrived)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("requests %q, want %q", got, want)
	}
}

func TestLimitsShapeRequests(t *testing.T) {
	for name, c := range map[string]struct {
		limits Limits
		want   []string
	}{
		"messages": {Limits{Requests: 9, Messages: 2, Bytes: 99}, []string{"a1 b1", "a2 a3", "c1234"}},
		"bytes":    {Limits{Requests: 9, Messages: 9, Bytes: 4}, []string{"a1 b1", "a2 a3", "c1234"}},
		"requests": {Limits{Requests: 1, Messages: 2, Bytes: 99}, []string{"a1 b1"}},
		"ordered":  {Limits{Requests: 9, Messages: 2, Bytes: 99, Ordered: true}, []string{"a1 a2", "b1 c1234"}},
		"one key":  {Limits{Requests: 9, Messages: 9, Bytes: 99, Ordered: true, OneKey: true}, []string{"a1 a2 a3", "b1", "c1234"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := startService(t, c.limits)
				_ = s.publish("a1 b1 a2 a3 c1234", 0)
				s.expect(t, c.want...)
			})
		})
	}
}

func TestKeyWaitsOnlyForItsOwnRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := startService(t, Limits{Requests: 4, Messages: 10, Bytes: 99, Ordered: true})
		_ = s.publish("a1", 1)
		s.expect(t, "a1")
		_, _ = s.publish("a2", 2), s.publish("a3 b1", 3)
		s.expect(t, "b1")
		s.answers <- nil
		s.expect(t, "a2 a3")
		s.answers <- nil
		s.answers <- nil
		if err := s.Flush(t.Context()); err != nil || s.meter.Count(1) != 1 || s.meter.Count(2) != 1 || s.meter.Count(3) != 2 {
			t.Errorf("Flush gave %v, with %d, %d and %d acknowledged", err, s.meter.Count(1), s.meter.Count(2), s.meter.Count(3))
		}
	})
}

func TestNothingFollowsAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, failure := startService(t, Limits{Requests: 4, Messages: 1, Bytes: 99, Ordered: true}), errors.New("no")
		_ = s.publish("a1 a2", 0)
		s.expect(t, "a1")
		s.answers <- failure
		s.expect(t)
		if err := s.publish("b1", 0); !errors.Is(err, failure) || s.meter.Count(0) != 0 {
			t.Errorf("got %v with %d acknowledged", err, s.meter.Count(0))
		}
	})
}
