package mqtt

import (
	"context"
	"fmt"
	"sync"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/tickstorm/tickstorm/bench/internal/mqttwire"
	"github.com/tickstorm/tickstorm/bench/transport"
)

// publisher writes each batch with one call, and reads acknowledgements on a goroutine of its own.
type publisher struct {
	*conn
	window     *transport.Window
	framer     framer
	out        []byte
	readerDone chan struct{}

	flightsMu sync.Mutex
	flights   []flight // by packet id, less one
	cursor    int

	// The reader's own: acknowledgements in a row for one mark, and the PUBRELs that it owes.
	ackedMark  int64
	ackedCount int
	releases   []byte
}

// flight is a message on its way.
type flight struct {
	topic    []byte
	mark     int64
	awaiting byte // the type of packet that answers next; 0 when the id is free
}

func (b *broker) newPublisher(ctx context.Context, client transport.Client, meter transport.Meter) (transport.Publisher, error) {
	c, err := b.connect(ctx, &session{client: client}, meter)
	if err != nil {
		return nil, err
	}
	window, size := b.newWindow(c.granted, meter)
	p := &publisher{conn: c, window: window, framer: framer{broker: b}, readerDone: make(chan struct{})}
	if b.qos > 0 {
		p.flights = make([]flight, size)
	}
	go func() {
		defer close(p.readerDone)
		_ = p.fail(p.readAcks())
	}()
	return p, nil
}

func (p *publisher) Publish(batch []transport.Message, mark int64) error {
	for len(batch) > 0 {
		count, err := len(batch), p.window.Err()
		if p.broker.qos > 0 {
			count, err = p.window.Take(count)
		}
		if err != nil {
			return err
		}
		if err := p.frame(batch[:count], mark); err != nil {
			return p.fail(err)
		}
		if err := p.write(p.out); err != nil {
			p.life.AwaitReason()
			return p.fail(p.broker.lost(err))
		}
		batch = batch[count:]
	}
	return nil
}

func (p *publisher) frame(batch []transport.Message, mark int64) error {
	p.flightsMu.Lock()
	defer p.flightsMu.Unlock()
	out := p.out[:0]
	for i := range batch {
		message, start := &batch[i], len(out)
		var id uint16
		if p.broker.qos > 0 {
			id = p.takePacketID(message.Topic, mark)
		}
		out = p.framer.append(out, message, id)
		if size := len(out) - start; !p.granted.fits(size) {
			return p.broker.sizeError(p.granted, message.Topic, size)
		}
	}
	p.out = out
	return nil
}

// takePacketID takes a free packet id. The window ensures that there is one.
func (p *publisher) takePacketID(topic []byte, mark int64) uint16 {
	for {
		if p.cursor == len(p.flights) {
			p.cursor = 0
		}
		flight := &p.flights[p.cursor]
		p.cursor++
		if flight.awaiting == 0 {
			flight.topic, flight.mark, flight.awaiting = topic, mark, packets.Puback
			if p.broker.qos == 2 {
				flight.awaiting = packets.Pubrec
			}
			return uint16(p.cursor)
		}
	}
}

func (p *publisher) readAcks() error {
	for {
		if err := p.settleAll(); err != nil {
			return err
		}
		if len(p.releases) > 0 {
			_ = p.write(p.releases) // the next read reports a broken connection
			p.releases = p.releases[:0]
		}
		if err := p.fill(); err != nil {
			return err
		}
	}
}

func (p *publisher) settleAll() error {
	p.flightsMu.Lock()
	defer p.flightsMu.Unlock()
	defer p.reportAcked()
	for {
		packet, ok := p.reader.Next()
		if !ok {
			return nil
		}
		var err error
		switch packet.Type() {
		case packets.Puback, packets.Pubrec, packets.Pubcomp:
			err = p.settle(packet)
		default:
			err = p.other(packet)
		}
		if err != nil {
			return err
		}
	}
}

func (p *publisher) settle(packet mqttwire.Packet) error {
	id, reason, err := mqttwire.ParseAck(packet)
	if err != nil || id == 0 || int(id) > len(p.flights) || p.flights[id-1].awaiting == 0 {
		return p.broker.lost(fmt.Errorf("%w: an acknowledgement of nothing that was sent", mqttwire.ErrMalformed))
	}
	flight := &p.flights[id-1]
	switch {
	case reason >= firstFailure:
		return p.broker.publishError(flight.topic, reason)
	case packet.Type() != flight.awaiting:
		return transport.Refusedf("%s does not acknowledge as QoS %d requires: use a lower QoS", p.broker.dialer.Address, p.broker.qos)
	case packet.Type() == packets.Pubrec:
		flight.awaiting = packets.Pubcomp
		p.releases = mqttwire.AppendAck(p.releases, packets.Pubrel, id)
		return nil
	case flight.mark != p.ackedMark:
		p.reportAcked()
	}
	flight.awaiting, p.ackedMark = 0, flight.mark
	p.ackedCount++
	return nil
}

func (p *publisher) reportAcked() {
	if p.ackedCount > 0 {
		p.window.Ack(p.ackedMark, p.ackedCount)
		p.ackedCount = 0
	}
}

func (p *publisher) fail(err error) error {
	return p.window.Fail(p.end(err))
}

// Flush makes a round trip at QoS 0, after which the broker has read everything.
func (p *publisher) Flush(ctx context.Context) error {
	if err := p.window.Flush(ctx); err != nil || p.broker.qos > 0 {
		return err
	}
	return transport.AwaitAnswer(ctx, func() error {
		for number := p.ping(); p.pongs.Load() < number; {
			select {
			case <-p.ponged:
			case <-p.life.Done():
				return p.life.Cause()
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
}

func (p *publisher) Close() error {
	err := p.conn.Close()
	<-p.readerDone
	return err
}
