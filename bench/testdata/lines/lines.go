// Package lines is a transport as a user would write one, in a module of their own. Its server
// repeats each line that it reads to every client that asked for them. A line is a hex topic, a
// space and a payload.
package lines

import (
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"net"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
)

type server struct {
	config transport.Config
	dialer *transport.Dialer
}

// New builds the transport for lines://host:port.
func New(config transport.Config) (transport.Transport, error) {
	_, err := transport.ReadOptions(config.URL).Settings()
	return &server{config, transport.NewDialer(config, "7000", false)}, err
}

func (s *server) Describe() transport.Description {
	return transport.Description{
		Transport:       results.Transport{Name: "lines", URL: s.config.URL.String(), Guarantee: "at most once", Ordered: true},
		FiltersInClient: true,
		Protocol:        "tcp",
		Address:         func(string) string { return "/" },
	}
}

func (*server) Close(context.Context) error { return nil }

type conn struct {
	socket net.Conn
	reader *bufio.Reader
	life   *transport.Lifetime
	out    []byte
}

// connect names a role, and waits for the server's empty line.
func (s *server) connect(ctx context.Context, role string, meter transport.Meter) (*conn, error) {
	socket, err := s.dialer.Dial(ctx, meter)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	c := &conn{socket: socket, reader: bufio.NewReader(socket), life: transport.NewLifetime()}
	fmt.Fprintln(socket, role)
	if _, err := c.reader.ReadString('\n'); err != nil {
		socket.Close()
		return nil, s.dialer.ExplainGreeting(err, "lines")
	}
	return c, nil
}

func (s *server) Publisher(ctx context.Context, _ transport.Client, meter transport.Meter) (transport.Publisher, error) {
	return s.connect(ctx, "publish", meter)
}

func (s *server) Subscriber(ctx context.Context, _ transport.Client, _ transport.Subscription) (transport.Subscriber, error) {
	return s.connect(ctx, "subscribe", nil)
}

func (c *conn) Publish(batch []transport.Message, _ int64) error {
	c.out = c.out[:0]
	for _, message := range batch {
		c.out = append(append(append(hex.AppendEncode(c.out, message.Topic), ' '), message.Payload...), '\n')
	}
	if _, err := c.socket.Write(c.out); err != nil {
		return c.life.End(err)
	}
	return nil
}

func (c *conn) Flush(context.Context) error { return c.life.Cause() }

func (c *conn) Receive(handle func([]transport.Delivery)) error {
	for {
		line, err := c.reader.ReadBytes('\n')
		if err != nil {
			_ = c.life.End(err)
			return c.life.Failure()
		}
		topic, payload, _ := bytes.Cut(line[:len(line)-1], []byte(" "))
		topic, _ = hex.AppendDecode(nil, topic)
		handle([]transport.Delivery{{Topic: topic, Payload: payload}})
	}
}

func (*conn) Refilter(_, _ []string) error { return nil }

func (c *conn) Close() error {
	c.life.Close()
	c.socket.Close()
	return nil
}
