package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/tickstorm/tickstorm/bench/transport"
)

const dialTimeout = 10 * time.Second

// connection is a client that ends when any of its sockets fails. Left alone, franz-go would
// reconnect for ever and the run would never hear of it.
type connection struct {
	*kgo.Client
	cluster  *cluster
	seed     atomic.Pointer[net.Conn] // dialled within the caller's context, and waiting for the client to ask
	life     *transport.Lifetime
	answered atomic.Bool
}

// lostError is a socket's failure after it was opened.
type lostError struct {
	address string
	err     error
}

func (e lostError) Error() string { return fmt.Sprintf("lost Kafka at %s: %v", e.address, e.err) }
func (e lostError) Unwrap() error { return e.err }

// connect returns once a broker has accepted the login.
func (c *cluster) connect(ctx context.Context, client transport.Client, options ...kgo.Opt) (*connection, error) {
	seed, err := c.dialer.Dial(ctx, nil)
	if err != nil {
		return nil, err
	}
	conn := &connection{cluster: c}
	conn.seed.Store(&seed)
	conn.life = transport.NewLifetime()
	options = append(options,
		kgo.WithContext(conn.life), kgo.SeedBrokers(c.dialer.Address), kgo.Dialer(conn.dial), kgo.ClientID(client.ID),
		kgo.DisableClientMetrics(), kgo.MetadataMinAge(100*time.Millisecond))
	if client.User != "" {
		options = append(options, kgo.SASL(c.mechanism(client.Login)))
	}
	if conn.Client, err = kgo.NewClient(options...); err != nil {
		_ = conn.life.End(err)
		seed.Close()
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.life.End(lostError{c.dialer.Address, ctx.Err()}) })
	defer stop()
	noTopics := kmsg.NewPtrMetadataRequest()
	noTopics.Topics = []kmsg.MetadataRequestTopic{}
	if _, err = noTopics.RequestWith(conn.life, conn); err != nil {
		defer conn.close()
		return nil, c.explainConnect(ctx, conn, client.User, err)
	}
	return conn, nil
}

func (c *connection) dial(ctx context.Context, _, address string) (net.Conn, error) {
	if seed := c.seed.Swap(nil); seed != nil {
		return &watchedConn{*seed, c, address}, nil
	}
	if c.cluster.tunnelled {
		address = c.cluster.dialer.Address
	}
	bounded, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	socket, err := c.cluster.dialer.DialAddress(bounded, address, nil)
	if err != nil {
		if ctx.Err() == nil {
			_ = c.life.End(err)
		}
		return nil, err
	}
	return &watchedConn{socket, c, address}, nil
}

func (c *cluster) mechanism(login transport.Login) sasl.Mechanism {
	switch auth := (scram.Auth{User: login.User, Pass: login.Password}); c.sasl {
	case "scram-sha-256":
		return auth.AsSha256Mechanism()
	case "scram-sha-512":
		return auth.AsSha512Mechanism()
	default:
		return plain.Auth{User: login.User, Pass: login.Password}.AsMechanism()
	}
}

func (c *cluster) explainConnect(ctx context.Context, conn *connection, user string, err error) error {
	cause := conn.life.Cause()
	lost, wasLost := errors.AsType[lostError](cause)
	code, hasCode := errors.AsType[*kerr.Error](err)
	hungUp := wasLost && conn.answered.Load() && ctx.Err() == nil
	switch {
	case hungUp && user == "":
		return transport.Refusedf("Kafka at %s refused a client with no login: give a user and password", c.dialer.Address)
	case hasCode:
		return transport.Refusedf("Kafka at %s refused the login of %q with sasl=%s: %w", c.dialer.Address, user, c.sasl, code)
	case hungUp:
		return transport.Refusedf("Kafka at %s refused the login of %q with sasl=%s", c.dialer.Address, user, c.sasl)
	case wasLost:
		return c.dialer.ExplainGreeting(lost.err, "Kafka")
	case cause != nil:
		return cause
	}
	return c.dialer.ExplainGreeting(err, "Kafka")
}

// explain prefers the reason why the connection ended to an error that only follows from it.
func (c *connection) explain(err error, step string) error {
	if cause := c.life.Cause(); cause != nil && refusal(err) == nil {
		return cause
	}
	return transport.Explain("Kafka", step, err, refusal)
}

func refusal(err error) error {
	if code, ok := errors.AsType[*kerr.Error](err); ok && (!code.Retriable || missing(code)) {
		return err
	}
	return nil
}

func missing(err error) bool {
	return errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID)
}

func (c *connection) close() {
	c.life.Close()
	c.CloseAllowingRebalance()
	if seed := c.seed.Swap(nil); seed != nil {
		(*seed).Close()
	}
}

type watchedConn struct {
	net.Conn
	owner   *connection
	address string
}

func (w *watchedConn) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	if n > 0 {
		w.owner.answered.Store(true)
	}
	return n, w.check(err)
}

func (w *watchedConn) Write(p []byte) (int, error) {
	n, err := w.Conn.Write(p)
	return n, w.check(err)
}

// check passes over what the client does itself: it closes idle sockets, and cancels by deadline.
func (w *watchedConn) check(err error) error {
	if err != nil && !errors.Is(err, net.ErrClosed) && !errors.Is(err, os.ErrDeadlineExceeded) {
		_ = w.owner.life.End(lostError{w.address, err})
	}
	return err
}
