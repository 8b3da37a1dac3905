package nats

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"sync"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// The values of the tls option.
const (
	tlsIfAsked  = "auto"     // after the greeting, if the server demands it
	tlsRequired = "required" // after the greeting, always
	tlsFirst    = "first"    // before the greeting
)

const (
	maxGreetingBytes = 64 << 10
	// greetingTimeout ends the wait on a port where the client is expected to speak first.
	greetingTimeout = 5 * time.Second
	// requestTimeout bounds a request that has no context to bound it.
	requestTimeout = 30 * time.Second
)

// conn is a nats.go connection that never reconnects, and the socket under it.
type conn struct {
	net.Conn // the socket, or TLS over it
	broker   *broker
	client   *natsgo.Conn
	socket   net.Conn
	reader   io.Reader // replays the greeting, which was read before nats.go took over
	writeMu  sync.Mutex

	// read, if set, stands between nats.go and reader.
	read func(p []byte) (int, error)

	life *transport.Lifetime
}

func (b *broker) newConn() *conn {
	c := &conn{broker: b}
	c.life = transport.NewLifetime()
	return c
}

func (c *conn) connect(ctx context.Context, client transport.Client, meter transport.Meter) (err error) {
	dialer := c.broker.dialer
	if c.socket, err = dialer.DialTCP(ctx, dialer.Address, meter); err != nil {
		return err
	}
	context.AfterFunc(c.life, func() { c.socket.Close() })
	defer context.AfterFunc(ctx, func() { c.socket.Close() })()
	if err = c.greet(ctx); err == nil {
		err = c.logIn(ctx, client)
	}
	if err != nil {
		_ = c.life.End(err)
	}
	return err
}

// connectSubscriber connects, with a reader that gives its subscriptions' messages to take.
func (c *conn) connectSubscriber(ctx context.Context, client transport.Client, take func([]transport.Delivery, [][]byte) error) error {
	c.read = (&reader{conn: c, take: take}).Read
	if err := c.connect(ctx, client, nil); err != nil {
		return err
	}
	c.broker.subscribers.Add(1)
	context.AfterFunc(c.life, func() { c.broker.subscribers.Add(-1) })
	return nil
}

// send writes whole operations past nats.go.
func (c *conn) send(operations []byte) error {
	if _, err := c.Write(operations); err != nil {
		c.fail(err)
		return c.life.Cause()
	}
	return nil
}

// greet reads the server's INFO and starts TLS, so that nats.go and a publisher share one stream.
func (c *conn) greet(ctx context.Context) (err error) {
	b, dialer := c.broker, c.broker.dialer
	if c.Conn = c.socket; b.tlsMode == tlsFirst {
		if c.Conn, err = dialer.Secure(ctx, c.socket, dialer.Address); err != nil {
			return err
		}
	}
	_ = c.socket.SetReadDeadline(time.Now().Add(greetingTimeout))
	buffered := bufio.NewReaderSize(io.LimitReader(c.Conn, maxGreetingBytes), 1<<10)
	greeting, err := buffered.ReadBytes('\n')
	if err != nil {
		return c.greetingError(ctx, err)
	}
	_ = c.socket.SetReadDeadline(time.Time{})
	var info struct {
		Required  bool `json:"tls_required"`
		Available bool `json:"tls_available"`
	}
	if body, ok := bytes.CutPrefix(greeting, []byte("INFO ")); !ok || json.Unmarshal(body, &info) != nil {
		return transport.Refusedf("%s does not speak NATS: check the scheme and the port", dialer.Address)
	}
	switch {
	case b.tlsMode == tlsRequired && !info.Required && !info.Available:
		return transport.Refusedf("%s does not speak TLS: leave the tls option out, or use the broker's TLS port", dialer.Address)
	case b.tlsMode == tlsRequired, b.tlsMode == tlsIfAsked && info.Required:
		if c.Conn, err = dialer.Secure(ctx, c.socket, dialer.Address); err != nil {
			return err
		}
	}
	rest, _ := buffered.Peek(buffered.Buffered())
	c.reader = io.MultiReader(bytes.NewReader(append(greeting, rest...)), c.Conn)
	return nil
}

func (c *conn) greetingError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	if c.Conn != c.socket {
		return c.broker.dialer.ExplainGreeting(err, "NATS")
	}
	return fmt.Errorf("%s did not answer in NATS (check the port, and whether it wants TLS at once: ?tls=first): %w", c.broker.dialer.Address, err)
}

func (c *conn) logIn(ctx context.Context, client transport.Client) (err error) {
	login := natsgo.UserInfo(client.User, client.Password)
	if client.User == "" || client.Password == "" {
		login = natsgo.Token(client.User + client.Password)
	}
	c.client, err = natsgo.Connect("nats://"+c.broker.dialer.Address, login,
		natsgo.Name(client.ID), natsgo.SetCustomDialer(c), natsgo.SkipHostLookup(), natsgo.NoReconnect(),
		natsgo.Timeout(requestTimeout), natsgo.FlusherTimeout(0),
		// Pongs go unread while a handler blocks. TCP's keep-alive finds a dead server instead.
		natsgo.MaxPingsOutstanding(math.MaxInt32),
		natsgo.ErrorHandler(func(_ *natsgo.Conn, _ *natsgo.Subscription, err error) { c.fail(err) }),
		natsgo.ClosedHandler(func(closed *natsgo.Conn) { c.fail(closed.LastError()) }),
	)
	switch {
	case isRefusal(err):
		return transport.Refusedf("%s refused the login of client %q: %w", c.broker.dialer.Address, client.ID, err)
	case err != nil:
		return c.greetingError(ctx, err)
	}
	return nil
}

var refusals = []error{
	natsgo.ErrAuthorization, natsgo.ErrAuthExpired, natsgo.ErrAuthRevoked, natsgo.ErrAccountAuthExpired,
	natsgo.ErrPermissionViolation, natsgo.ErrMaxSubscriptionsExceeded,
}

func isRefusal(err error) bool {
	return slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) })
}

// fail ends the connection with an error of nats.go's, unless it has ended already.
func (c *conn) fail(err error) {
	address := c.broker.dialer.Address
	if isRefusal(err) {
		_ = c.life.End(transport.Refusedf("%s refused: %w", address, err))
		return
	}
	if err == nil {
		err = io.EOF
	}
	if stream := c.broker.stream; stream != nil && c.life.Err() == nil {
		stream.checked.Store(false) // a restarted server may have lost it
	}
	_ = c.life.End(fmt.Errorf("lost the connection to %s: %w", address, err))
}

// during runs requests that stop with the connection, whose cause then explains more than they do.
func (c *conn) during(ctx context.Context, requests func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	if err := requests(ctx); c.life.Err() == nil {
		return err
	}
	return c.life.Cause()
}

// confirm returns once the server has taken, or refused, what was sent so far.
func (c *conn) confirm(ctx context.Context) error {
	return c.during(ctx, func(ctx context.Context) error {
		if err := c.client.FlushWithContext(ctx); err != nil {
			return fmt.Errorf("%s did not acknowledge the subscription: %w", c.broker.dialer.Address, err)
		}
		if err := c.client.LastError(); err != nil {
			c.fail(err)
		}
		return nil
	})
}

// leave closes the socket first, since nats.go would wait to flush it.
func (c *conn) leave() {
	c.life.Close()
	c.socket.Close()
	c.client.Close()
}

// Dial gives nats.go the open connection.
func (c *conn) Dial(string, string) (net.Conn, error) { return c, nil }

// SkipTLSHandshake tells nats.go that greet has seen to TLS.
func (c *conn) SkipTLSHandshake() bool { return true }

func (c *conn) Read(p []byte) (int, error) {
	if c.read != nil {
		return c.read(p)
	}
	return c.reader.Read(p)
}

// Write keeps nats.go's writes and a publisher's apart. Each holds only whole operations.
func (c *conn) Write(p []byte) (int, error) {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	return c.Conn.Write(p)
}

// Close is for nats.go. It skips TLS's goodbye, which waits on a full socket.
func (c *conn) Close() error { return c.socket.Close() }
