package amqp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/tickstorm/tickstorm/bench/transport"
)

const (
	heartbeat    = 10 * time.Second
	closeTimeout = 500 * time.Millisecond
)

// connection is one AMQP connection with its one channel.
type connection struct {
	*amqp091.Channel
	socket  *corkedConn
	client  *amqp091.Connection
	ended   chan *amqp091.Error // yields why the channel ended, unless close ended it
	closing sync.Once
}

// connect logs in and runs setUp, both within the context. The connection is closed on any error.
func (b *broker) connect(ctx context.Context, client transport.Client, meter transport.Meter, setUp func(*connection) error) (*connection, error) {
	return b.connectThrough(ctx, client, meter, nil, setUp)
}

// connectThrough is connect, with deliveries going to an inbox unless that is nil.
func (b *broker) connectThrough(ctx context.Context, client transport.Client, meter transport.Meter, in *inbox, setUp func(*connection) error) (*connection, error) {
	socket, err := b.dialer.Dial(ctx, meter)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	if client.Login == (transport.Login{}) {
		client.Login = transport.Login{User: "guest", Password: "guest"} // as in every AMQP client
	}
	c := &connection{socket: &corkedConn{Conn: socket, inbox: in}}
	properties := amqp091.NewConnectionProperties()
	properties.SetClientConnectionName(client.ID)
	c.client, err = amqp091.Open(c.socket, amqp091.Config{
		SASL:  []amqp091.Authentication{&amqp091.PlainAuth{Username: client.User, Password: client.Password}},
		Vhost: b.vhost, Heartbeat: heartbeat, Locale: "en_US", Properties: properties,
	})
	if err != nil {
		socket.Close()
		return nil, b.explainLogin(ctx, c.socket, client.User, err)
	}
	if err = c.openChannel(); err == nil {
		err = setUp(c)
	}
	if err != nil {
		c.close()
		if ctx.Err() != nil {
			return nil, fmt.Errorf("%w (%w)", err, ctx.Err())
		}
		return nil, err
	}
	return c, nil
}

// openChannel is needed again after an error, since the broker answers one by closing the channel.
func (c *connection) openChannel() (err error) {
	if c.Channel, err = c.client.Channel(); err != nil {
		return explain(err, "open a channel")
	}
	c.ended = c.NotifyClose(make(chan *amqp091.Error, 1))
	return nil
}

func (b *broker) explainLogin(ctx context.Context, socket *corkedConn, user string, err error) error {
	if ctx.Err() != nil {
		return b.dialer.ExplainGreeting(ctx.Err(), "AMQP")
	}
	if refusal(err) != nil {
		return transport.Refusedf("RabbitMQ at %s refused the login of %q to virtual host %q: %w", b.dialer.Address, user, b.vhost, err)
	}
	if readErr := socket.readErr.Load(); readErr != nil && !errors.Is(*readErr, net.ErrClosed) {
		err = *readErr
	}
	return b.dialer.ExplainGreeting(err, "AMQP")
}

func hasCode(err error, codes ...int) bool {
	failure, ok := errors.AsType[*amqp091.Error](err)
	return ok && slices.Contains(codes, failure.Code)
}

func refusal(err error) error {
	if hasCode(err, amqp091.AccessRefused, amqp091.NotFound, amqp091.NotAllowed, amqp091.PreconditionFailed, amqp091.ContentTooLarge) {
		return err
	}
	return nil
}

func explain(err error, step string) error { return transport.Explain("RabbitMQ", step, err, refusal) }

func (c *connection) close() { c.closeAfter(func() {}) }

// closeAfter makes some final calls and says goodbye, unless the broker has stopped listening.
func (c *connection) closeAfter(finalCalls func()) {
	c.closing.Do(func() {
		defer time.AfterFunc(closeTimeout, func() { c.socket.Close() }).Stop()
		finalCalls()
		c.client.Close()
		c.socket.Close()
	})
}

// corkedConn turns the client's write for each message into one write for each batch.
type corkedConn struct {
	net.Conn
	inbox   *inbox                // nil except for a subscriber
	readErr atomic.Pointer[error] // the client keeps only its text

	mu     sync.Mutex
	corked bool
	held   []byte
}

func (c *corkedConn) Read(p []byte) (n int, err error) {
	if c.inbox != nil {
		n, err = c.inbox.read(c.Conn, p)
	} else {
		n, err = c.Conn.Read(p)
	}
	if err != nil {
		failure := err
		c.readErr.CompareAndSwap(nil, &failure)
	}
	return n, err
}

func (c *corkedConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.corked {
		c.held = append(c.held, p...)
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (c *corkedConn) cork() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.corked = true
}

func (c *corkedConn) uncork() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.Conn.Write(c.held)
	c.corked, c.held = false, c.held[:0]
	return err
}
