package redis

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync/atomic"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// bufferBytes is small, because the client reads only the replies of setting up.
const bufferBytes = 4 << 10

// connection is a client that is given one socket and no other, so it cannot reconnect unseen.
type connection struct {
	*goredis.Client
	socket net.Conn
	life   *transport.Lifetime
}

// connect runs setUp, whose first command logs in, within the context. It closes the connection on any error.
func (s *server) connect(ctx context.Context, login transport.Login, meter transport.Meter, setUp func(*connection) error) (*connection, error) {
	socket, err := s.dialer.Dial(ctx, meter)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	var given atomic.Bool
	c := &connection{socket: socket, life: transport.NewLifetime(), Client: goredis.NewClient(&goredis.Options{
		Addr: s.dialer.Address, Username: login.User, Password: login.Password, DB: s.database,
		Protocol: 2, DisableIdentity: true, MaxRetries: -1, DialerRetries: 1, PoolSize: 1, ConnMaxIdleTime: -1,
		ReadTimeout: -1, WriteTimeout: -1, ReadBufferSize: bufferBytes, WriteBufferSize: bufferBytes,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
		Dialer: func(context.Context, string, string) (net.Conn, error) {
			if given.Swap(true) {
				return nil, net.ErrClosed
			}
			return socket, nil
		},
	})}
	if err = setUp(c); err == nil {
		return c, nil
	}
	c.close()
	switch reply, answered := errors.AsType[goredis.Error](err); {
	case ctx.Err() != nil:
		return nil, s.dialer.ExplainGreeting(ctx.Err(), "Redis")
	case answered && goredis.IsAuthError(reply), answered && goredis.HasErrorPrefix(reply, "AUTH"), answered && goredis.HasErrorPrefix(reply, "unknown command 'auth'"):
		code := replyCode(reply) // the rest can quote the password
		return nil, transport.Refusedf("Redis at %s refused the login of %q (%s): check the user and password", s.dialer.Address, cmp.Or(login.User, "default"), code)
	case answered, errors.Is(err, transport.ErrRefused):
		return nil, err
	}
	return nil, s.dialer.ExplainGreeting(errors.Unwrap(err), "Redis")
}

// logIn leaves the socket ready for commands that are framed without the client.
func (c *connection) logIn(ctx context.Context, step string) error {
	if err := c.Ping(ctx).Err(); !goredis.HasErrorPrefix(err, "NOPERM") { // that too proves the login
		return explain(err, step)
	}
	return nil
}

func explain(err error, step string) error { return transport.Explain("Redis", step, err, refusal) }

// refusal takes any error reply for one, unless its code says that the server is not ready yet.
func refusal(err error) error {
	if reply, ok := errors.AsType[goredis.Error](err); ok && !slices.Contains([]string{"LOADING", "BUSY", "MASTERDOWN"}, replyCode(reply)) {
		return err
	}
	return nil
}

// replyCode is the first word of an error reply, which the protocol sets aside for the kind of error.
func replyCode(reply goredis.Error) string {
	code, _, _ := strings.Cut(reply.Error(), " ")
	return code
}

// endOfReceive is what Receive returns for an error.
func (c *connection) endOfReceive(err error, step string) error {
	_ = c.life.End(explain(err, step))
	return c.life.Failure()
}

func (c *connection) close() {
	c.life.Close()
	c.socket.Close()
	c.Close()
}
