package mqtt

import (
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/tickstorm/tickstorm/bench/internal/mqttwire"
	"github.com/tickstorm/tickstorm/bench/transport"
)

// readBudgetBytes is shared among the read buffers of a transport's connections, so that a few
// read in large pieces and a crowd stays small.
const readBudgetBytes = 64 << 20

// silentPings is how many pings in a row may go unanswered. Two are sent in each keep-alive.
const silentPings = 3

// conn is a connection of the batched client, after its CONNACK.
type conn struct {
	*link
	broker  *broker
	granted grant
	reader  *mqttwire.Reader
	writeMu sync.Mutex
	closing sync.Once

	// reads rises before and after each read, so it is odd while one is waiting.
	reads   atomic.Uint64
	pinging atomic.Bool
	// pings and pongs count those sent and answered, and ponged signals each answer.
	pings, pongs atomic.Int64
	ponged       chan struct{}

	timerMu   sync.Mutex
	timer     *time.Timer
	lastReads uint64
	silent    int
}

func (b *broker) connect(ctx context.Context, session *session, meter transport.Meter) (*conn, error) {
	if max(len(session.client.ID), len(session.client.User), len(session.client.Password)) > math.MaxUint16 {
		return nil, transport.Refusedf("an MQTT client id, user name or password holds at most %d bytes", math.MaxUint16)
	}
	l, err := b.dial(ctx, meter)
	if err != nil {
		return nil, err
	}
	c := &conn{link: l, broker: b, reader: mqttwire.NewReader(l.stream), ponged: make(chan struct{}, 1)}
	var connack packets.Packet
	err = c.within(ctx, func() (err error) {
		connack, err = c.greet(session)
		return err
	})
	switch {
	case err != nil:
		return nil, c.end(b.greetingError(err))
	case connack.ReasonCode != 0:
		return nil, c.end(b.loginError(session.client, connack.ReasonCode))
	}
	properties := &connack.Properties
	c.granted = grant{connack.SessionPresent, 2, int(properties.ReceiveMaximum), int(properties.MaximumPacketSize)}
	if properties.MaximumQosFlag {
		c.granted.maxQoS = properties.MaximumQos
	}
	if err := b.checkQoS(c.granted); err != nil {
		return nil, c.end(err)
	}
	keepAlive := b.keepAlive.Truncate(time.Second)
	if properties.ServerKeepAlive > 0 {
		keepAlive = time.Duration(properties.ServerKeepAlive) * time.Second
	}
	b.connections.Add(1)
	c.timerMu.Lock()
	defer c.timerMu.Unlock()
	c.timer = time.AfterFunc(keepAlive/2, func() { c.keepAlive(keepAlive / 2) })
	return c, nil
}

// within runs an exchange, and breaks it off when the context ends.
func (c *conn) within(ctx context.Context, exchange func() error) error {
	stop := context.AfterFunc(ctx, func() { c.socket.Close() })
	err := exchange()
	if !stop() {
		return ctx.Err()
	}
	return err
}

// greet sends no Receive Maximum, with which mochi can stall a subscriber for good.
func (c *conn) greet(session *session) (packets.Packet, error) {
	b, client := c.broker, session.client
	connect := packets.Packet{Connect: packets.ConnectParams{
		ProtocolName:     []byte("MQTT"),
		ClientIdentifier: client.ID,
		Keepalive:        uint16(b.keepAlive / time.Second),
		// In 3.1.1 a clean start also means that the session is not kept.
		Clean:        !session.isOpen() && (b.version == mqttwire.V5 || !session.persistent),
		Username:     []byte(client.User),
		UsernameFlag: client.User != "" || client.Password != "" && b.version != mqttwire.V5,
		Password:     []byte(client.Password),
		PasswordFlag: client.Password != "",
	}}
	if session.persistent {
		connect.Properties.SessionExpiryInterval = uint32(b.sessionExpiry / time.Second)
		connect.Properties.SessionExpiryIntervalFlag = true
	}
	if err := c.write(mqttwire.AppendControl(nil, packets.Connect, b.version, connect)); err != nil {
		return packets.Packet{}, err
	}
	if first, err := c.reader.Peek(); err != nil {
		return packets.Packet{}, err
	} else if first != packets.Connack<<4 {
		return packets.Packet{}, mqttwire.ErrMalformed
	}
	answer, err := c.reader.Read()
	if err != nil {
		return packets.Packet{}, err
	}
	if len(answer.Body) == 2 { // how a 3.1.1 broker turns down version 5, too
		return mqttwire.ParseControl(answer, mqttwire.V311)
	}
	return mqttwire.ParseControl(answer, b.version)
}

func (c *conn) write(framed []byte) error {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	_, err := c.stream.Write(framed)
	return err
}

// fill waits for more packets.
func (c *conn) fill() error {
	limit := mqttwire.MaxBufferBytes
	for crowd := c.broker.connections.Load(); limit > mqttwire.MinBufferBytes && int64(limit)*crowd > readBudgetBytes; {
		limit /= 2
	}
	c.reads.Add(1)
	err := c.reader.Fill(limit)
	c.reads.Add(1)
	if err != nil {
		return c.broker.lost(err)
	}
	return nil
}

// other handles the packets that publishers and subscribers treat alike.
func (c *conn) other(packet mqttwire.Packet) error {
	switch packet.Type() {
	case packets.Pingresp:
		c.pongs.Add(1)
		select {
		case c.ponged <- struct{}{}:
		default:
		}
		return nil
	case packets.Disconnect:
		var code byte
		if len(packet.Body) > 0 {
			code = packet.Body[0]
		}
		return c.broker.disconnectError(code)
	}
	return c.broker.lost(fmt.Errorf("%w: unexpected type %d", mqttwire.ErrMalformed, packet.Type()))
}

// keepAlive runs on a timer, so it goes on while a handler blocks. Only time spent waiting in a
// read counts as the broker's silence.
func (c *conn) keepAlive(interval time.Duration) {
	c.timerMu.Lock()
	reads := c.reads.Load()
	if c.silent++; reads != c.lastReads || reads%2 == 0 {
		c.lastReads, c.silent = reads, 0
	}
	dead := c.silent >= silentPings
	if c.life.Cause() == nil {
		c.timer.Reset(interval)
	}
	c.timerMu.Unlock()
	if dead {
		_ = c.end(c.broker.lost(fmt.Errorf("no answer to pings for %v", silentPings*interval)))
	} else if c.pinging.CompareAndSwap(false, true) {
		c.ping()
		c.pinging.Store(false)
	}
}

// ping sends one, and returns its number.
func (c *conn) ping() int64 {
	number := c.pings.Add(1)
	_ = c.write(mqttwire.PingRequest) // the reader reports a broken connection
	return number
}

func (c *conn) Close() error {
	c.closing.Do(func() {
		c.leave(func() { _ = c.write(mqttwire.Disconnect) })
		c.broker.connections.Add(-1)
		c.timerMu.Lock()
		defer c.timerMu.Unlock()
		c.timer.Stop()
	})
	return nil
}
