package mqtt

import (
	"context"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
)

// pahoConn is a connection of the stock client.
type pahoConn struct {
	*link
	broker  *broker
	client  *paho.Client
	granted grant
	closing sync.Once
}

// connect leaves a plain socket bare: any wrapper would turn paho's one write a packet into four.
func (c *pahoConn) connect(ctx context.Context, b *broker, session *session, config paho.ClientConfig) (err error) {
	if c.link, err = b.dial(ctx, nil); err != nil {
		return err
	}
	c.broker = b
	if c.stream != c.socket {
		c.stream = packets.NewThreadSafeConn(c.stream)
	}
	config.Conn = c.stream
	config.OnClientError = func(err error) { _ = c.end(b.lost(err)) }
	config.OnServerDisconnect = func(packet *paho.Disconnect) { _ = c.end(b.disconnectError(packet.ReasonCode)) }
	c.client = paho.NewClient(config)
	client := session.client
	connect := &paho.Connect{
		ClientID: client.ID, KeepAlive: uint16(b.keepAlive / time.Second), CleanStart: !session.isOpen(),
		Username: client.User, UsernameFlag: client.User != "",
		Password: []byte(client.Password), PasswordFlag: client.Password != "",
	}
	if session.persistent {
		// Without RequestProblemInfo, mochi strips user properties.
		connect.Properties = &paho.ConnectProperties{SessionExpiryInterval: new(uint32(b.sessionExpiry / time.Second)), RequestProblemInfo: true}
	}
	connack, err := c.client.Connect(ctx, connect)
	switch {
	case connack != nil && connack.ReasonCode != 0:
		err = b.loginError(client, connack.ReasonCode)
	case err != nil:
		err = b.greetingError(err)
	default:
		c.granted = pahoGrant(connack)
		err = b.checkQoS(c.granted)
	}
	if err != nil {
		return c.end(err)
	}
	return nil
}

func pahoGrant(connack *paho.Connack) grant {
	granted := grant{sessionPresent: connack.SessionPresent, maxQoS: 2}
	if properties := connack.Properties; properties != nil {
		if properties.MaximumQoS != nil {
			granted.maxQoS = *properties.MaximumQoS
		}
		if properties.ReceiveMaximum != nil {
			granted.receiveMaximum = int(*properties.ReceiveMaximum)
		}
		if properties.MaximumPacketSize != nil {
			granted.maxPacketBytes = int(*properties.MaximumPacketSize)
		}
	}
	return granted
}

// failCall ends the connection after a call of paho's failed.
func (c *pahoConn) failCall(err error) error {
	c.life.AwaitReason()
	return c.end(c.broker.lost(err))
}

// Close writes the DISCONNECT itself, since paho's Disconnect waits for a blocked handler.
func (c *pahoConn) Close() error {
	c.closing.Do(func() {
		c.leave(func() { _, _ = packets.NewControlPacket(packets.DISCONNECT).WriteTo(c.stream) })
	})
	return nil
}
