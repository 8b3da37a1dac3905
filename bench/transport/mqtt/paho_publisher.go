package mqtt

import (
	"context"
	"io"
	"net"
	"syscall"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	pahosession "github.com/eclipse/paho.golang/paho/session"
	"github.com/eclipse/paho.golang/paho/session/state"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// roomCheckBytes is how much is written between checks that the socket has room.
const roomCheckBytes = 16 << 10

// pahoPublisher calls paho's asynchronous publish once for each message.
type pahoPublisher struct {
	pahoConn
	meter      transport.Meter
	raw        syscall.RawConn
	unchecked  int // bytes written since the last check for room
	window     *transport.Window
	tap        answerTap
	flights    chan pahoFlight
	readerDone chan struct{}
	framer     framer // only to size a packet, which paho does not check
	sized      []byte
	headers    []transport.Header
}

type pahoFlight struct {
	answer <-chan packets.ControlPacket
	topic  []byte
	mark   int64
}

// answerTap keeps the channel for the latest message's answer, which an asynchronous publish discards.
type answerTap struct {
	*state.State
	latest <-chan packets.ControlPacket
}

func (t *answerTap) AddToSession(ctx context.Context, packet pahosession.Packet) (_ <-chan packets.ControlPacket, err error) {
	t.latest, err = t.State.AddToSession(ctx, packet)
	return t.latest, err
}

func (b *broker) newPahoPublisher(ctx context.Context, client transport.Client, meter transport.Meter) (transport.Publisher, error) {
	p := &pahoPublisher{meter: meter, tap: answerTap{State: state.NewInMemory()}, framer: framer{broker: b}, readerDone: make(chan struct{})}
	if err := p.connect(ctx, b, &session{client: client}, paho.ClientConfig{Session: &p.tap}); err != nil {
		return nil, err
	}
	p.raw, _ = p.socket.(*net.TCPConn).SyscallConn() // fails only for a nil connection
	window, size := b.newWindow(p.granted, meter)
	p.window, p.flights = window, make(chan pahoFlight, size)
	go func() {
		defer close(p.readerDone)
		_ = window.Fail(p.readAcks())
		<-p.client.Done()
		_ = p.tap.Close()
	}()
	return p, nil
}

func (p *pahoPublisher) Publish(batch []transport.Message, mark int64) error {
	if err := p.window.Err(); err != nil {
		return err
	}
	for i := range batch {
		if err := p.publish(&batch[i], mark); err != nil {
			return p.window.Fail(err)
		}
	}
	return nil
}

func (p *pahoPublisher) publish(message *transport.Message, mark int64) error {
	b := p.broker
	if p.granted.maxPacketBytes > 0 {
		if p.sized = p.framer.append(p.sized[:0], message, 0); !p.granted.fits(len(p.sized)) {
			return p.end(b.sizeError(p.granted, message.Topic, len(p.sized)))
		}
	}
	if p.unchecked += len(message.Topic) + len(message.Payload); p.unchecked > roomCheckBytes {
		p.unchecked = 0
		if err := transport.AwaitRoom(p.raw, p.meter); err != nil {
			return p.failCall(err)
		}
	}
	if b.qos > 0 {
		if _, err := p.window.Take(1); err != nil {
			return err
		}
	}
	packet := &paho.Publish{QoS: b.qos, Topic: b.config.TopicPrefix + message.TopicString(), Payload: message.Payload}
	if b.config.Headers {
		packet.Properties = &paho.PublishProperties{}
		p.headers = message.AppendHeaders(p.headers[:0])
		for _, header := range p.headers {
			packet.Properties.User.Add(header.Name, header.Value)
		}
	}
	if _, err := p.client.PublishWithOptions(context.Background(), packet, paho.PublishOptions{Method: paho.PublishMethod_AsyncSend}); err != nil {
		return p.failCall(err)
	}
	if b.qos > 0 {
		p.flights <- pahoFlight{p.tap.latest, message.Topic, mark}
	}
	return nil
}

func (p *pahoPublisher) readAcks() error {
	for {
		var flight pahoFlight
		var answer packets.ControlPacket
		select {
		case flight = <-p.flights:
		case <-p.life.Done():
			return p.life.Cause()
		}
		select {
		case answer = <-flight.answer:
		case <-p.life.Done():
			return p.life.Cause()
		}
		var reason byte
		switch ack := answer.Content.(type) {
		case *packets.Puback:
			reason = ack.ReasonCode
		case *packets.Pubrec:
			reason = ack.ReasonCode
		case *packets.Pubcomp:
			reason = ack.ReasonCode
		default:
			return p.failCall(io.ErrUnexpectedEOF)
		}
		if reason >= firstFailure {
			return p.end(p.broker.publishError(flight.topic, reason))
		}
		p.window.Ack(flight.mark, 1)
	}
}

func (p *pahoPublisher) Flush(ctx context.Context) error {
	return p.window.Flush(ctx)
}

func (p *pahoPublisher) Close() error {
	err := p.pahoConn.Close()
	<-p.readerDone
	return err
}
