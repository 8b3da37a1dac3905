package amqp

import (
	"context"
	"errors"
	"math"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/tickstorm/tickstorm/bench/transport"
)

type publisher struct {
	*broker
	conn    *connection
	window  *transport.Window
	marks   chan int64    // one for each unconfirmed message, in order; nil at QoS 0
	watched chan struct{} // closed once the window holds the reason why the channel ended

	topic, key []byte
	headers    []transport.Header
	table      amqp091.Table
}

func (b *broker) Publisher(ctx context.Context, client transport.Client, meter transport.Meter) (transport.Publisher, error) {
	if err := b.ensureExchange(ctx); err != nil {
		return nil, err
	}
	p := &publisher{broker: b, window: transport.NewWindow(math.MaxInt, meter), watched: make(chan struct{}), table: amqp091.Table{}}
	var confirms chan amqp091.Confirmation
	var err error
	p.conn, err = b.connect(ctx, client, meter, func(c *connection) error {
		if err := b.findExchange(c); err != nil || b.config.QoS == 0 {
			return explain(err, "open exchange "+b.exchange)
		}
		p.window, p.marks = transport.NewWindow(b.window, meter), make(chan int64, b.window)
		confirms = c.NotifyPublish(make(chan amqp091.Confirmation, b.window))
		return explain(c.Confirm(false), "turn confirms on")
	})
	if err != nil {
		return nil, err
	}
	go p.watch(confirms)
	return p, nil
}

// watch passes on confirms, which the client has put in order, and then the end of the channel.
func (p *publisher) watch(confirms chan amqp091.Confirmation) {
	defer close(p.watched)
	step := "publish to exchange " + p.exchange
	if confirms != nil {
		for confirm := range confirms {
			if mark := <-p.marks; confirm.Ack {
				p.window.Ack(mark, 1)
			} else {
				_ = p.window.Fail(transport.Refusedf("RabbitMQ refused to %s: a queue is full or has failed", step))
			}
		}
	}
	if reason := <-p.conn.ended; reason != nil {
		_ = p.window.Fail(explain(reason, step))
	}
	_ = p.window.Fail(transport.ErrClosed)
}

func (p *publisher) Publish(batch []transport.Message, mark int64) error {
	return p.window.Send(batch, func(part []transport.Message) (err error) {
		p.conn.socket.cork()
		for i := 0; i < len(part) && err == nil; i++ {
			err = p.publishOne(part[i], mark)
		}
		if err = errors.Join(err, p.conn.socket.uncork()); err != nil {
			return p.fail(err)
		}
		if p.marks == nil {
			p.window.Release(len(part))
		}
		return nil
	})
}

func (p *publisher) publishOne(message transport.Message, mark int64) error {
	p.topic = append(append(p.topic[:0], p.config.TopicPrefix...), message.Topic...)
	p.key = transport.AppendDotted(p.key[:0], p.topic)
	key := string(p.key)
	if err := checkKey(key); err != nil {
		return err
	}
	publishing := amqp091.Publishing{Body: message.Payload}
	if p.onDisk {
		publishing.DeliveryMode = amqp091.Persistent
	}
	if p.config.Headers {
		clear(p.table)
		p.headers = message.AppendHeaders(p.headers[:0])
		for _, header := range p.headers {
			p.table[header.Name] = header.Value
		}
		publishing.Headers, publishing.MessageId, publishing.ContentType = p.table, message.ID(p.config.RunID), transport.ContentType
	}
	if p.marks != nil {
		p.marks <- mark
	}
	return p.conn.Publish(p.exchange, key, false, false, publishing)
}

// fail prefers the broker's reason for closing the channel to the client's word that it is closed.
func (p *publisher) fail(err error) error {
	if p.conn.IsClosed() {
		<-p.watched
	}
	return p.window.Fail(explain(err, "publish to exchange "+p.exchange))
}

// Flush makes a round trip at QoS 0, after which the broker has read everything and any refusal is known.
func (p *publisher) Flush(ctx context.Context) error {
	if err := p.window.Flush(ctx); err != nil || p.marks != nil {
		return err
	}
	return transport.AwaitAnswer(ctx, func() error {
		if err := p.findExchange(p.conn); err != nil {
			return p.fail(err)
		}
		return nil
	})
}

func (p *publisher) Close() error {
	_ = p.window.Fail(transport.ErrClosed)
	p.conn.close()
	return nil
}
