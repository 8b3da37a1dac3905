package nats

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// publisher writes each batch with one call. JetStream answers each message on a subject that
// ends with the batch's mark, so nothing is kept for a message in flight.
type publisher struct {
	conn       *conn
	window     *transport.Window
	maxPayload int
	inbox      string // with its closing dot; empty for core NATS

	out, reply, topic, headerBlock []byte
	headers                        []transport.Header
}

func (b *broker) Publisher(ctx context.Context, client transport.Client, meter transport.Meter) (transport.Publisher, error) {
	if err := b.stream.ensure(ctx, client); err != nil {
		return nil, err
	}
	c := b.newConn()
	if err := c.connect(ctx, client, meter); err != nil {
		return nil, err
	}
	p := &publisher{conn: c, window: transport.NewWindow(b.inflight, meter), maxPayload: int(c.client.MaxPayload())}
	context.AfterFunc(c.life, func() { _ = p.failure() })
	if b.stream == nil {
		return p, nil
	}
	p.inbox = c.client.NewInbox() + "."
	_, err := c.client.Subscribe(p.inbox+"*", p.settle)
	if err == nil {
		err = c.confirm(ctx)
	}
	if err != nil {
		c.leave()
		return nil, err
	}
	return p, nil
}

// failure passes on why the connection ended.
func (p *publisher) failure() error {
	return p.window.Fail(p.conn.life.Cause())
}

func (p *publisher) Publish(batch []transport.Message, mark int64) (err error) {
	if p.reply = p.reply[:0]; p.inbox != "" {
		p.reply = append(strconv.AppendInt(append(p.reply, p.inbox...), mark, 36), ' ')
	}
	for len(batch) > 0 && p.conn.life.Err() == nil {
		count := len(batch)
		if p.inbox != "" {
			if count, err = p.window.Take(count); err != nil {
				return err
			}
		}
		if err := p.frame(batch[:count]); err != nil {
			_ = p.conn.life.End(err)
		} else if _, err := p.conn.Write(p.out); err != nil {
			p.conn.life.AwaitReason()
			p.conn.fail(err)
		}
		batch = batch[count:]
	}
	return p.conn.life.Cause()
}

func (p *publisher) frame(batch []transport.Message) error {
	b, out := p.conn.broker, p.out[:0]
	verb := "PUB "
	if b.sendsIDs() {
		verb = "HPUB "
	}
	for i := range batch {
		message := &batch[i]
		topic := message.Topic
		if b.config.TopicPrefix != "" {
			p.topic = append(append(p.topic[:0], b.config.TopicPrefix...), topic...)
			topic = p.topic
		}
		out = append(append(transport.AppendDotted(append(out, verb...), topic), ' '), p.reply...)
		if b.sendsIDs() {
			p.frameHeaders(message)
			out = append(strconv.AppendInt(out, int64(len(p.headerBlock)), 10), ' ')
		}
		size := len(p.headerBlock) + len(message.Payload)
		if size > p.maxPayload {
			return transport.Refusedf("a message of %d bytes on %s is over the maximum payload of %s, %d bytes", size, topic, b.dialer.Address, p.maxPayload)
		}
		out = append(strconv.AppendInt(out, int64(size), 10), "\r\n"...)
		out = append(append(append(out, p.headerBlock...), message.Payload...), "\r\n"...)
	}
	p.out = out
	return nil
}

func (p *publisher) frameHeaders(message *transport.Message) {
	config := &p.conn.broker.config
	if p.headers = p.headers[:0]; config.Headers {
		p.headers = message.AppendHeaders(p.headers)
	}
	p.headers = append(p.headers, transport.Header{Name: messageIDHeader, Value: message.ID(config.RunID)})
	block := append(p.headerBlock[:0], "NATS/1.0\r\n"...)
	for _, header := range p.headers {
		block = append(append(block, header.Name...), ": "...)
		for _, c := range []byte(header.Value) {
			block = append(block, max(c, ' ')) // a line break would start another header
		}
		block = append(block, "\r\n"...)
	}
	p.headerBlock = append(block, "\r\n"...)
}

func (p *publisher) settle(ack *natsgo.Msg) {
	b := p.conn.broker
	var answer struct{ Error *jetstream.APIError }
	if len(ack.Data) == 0 {
		p.conn.fail(fmt.Errorf("no stream took a message (status %s)", ack.Header.Get("Status")))
	} else if bytes.Contains(ack.Data, []byte(`"error"`)) && json.Unmarshal(ack.Data, &answer) == nil && answer.Error != nil {
		_ = p.conn.life.End(transport.Refusedf("%s refused a publish to stream %s: %s", b.dialer.Address, b.stream.config.Name, answer.Error.Description))
	} else if mark, err := strconv.ParseInt(ack.Subject[len(p.inbox):], 36, 64); err == nil {
		p.window.Ack(mark, 1)
	}
}

func (p *publisher) Flush(ctx context.Context) error {
	if p.conn.life.Err() != nil {
		return p.failure()
	}
	if p.inbox != "" {
		return p.window.Flush(ctx)
	}
	// Core NATS acknowledges nothing, but the answer to a ping shows that the server has read it all.
	return transport.AwaitAnswer(ctx, func() error { return p.conn.during(ctx, p.conn.client.FlushWithContext) })
}

func (p *publisher) Close() error {
	p.conn.leave()
	return nil
}
