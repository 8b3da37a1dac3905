//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/tickstorm/tickstorm/bench/internal/mqttwire"
	"github.com/tickstorm/tickstorm/bench/internal/tcpserver"
)

// floodMessages dwarf what the sockets hold, so the time to write them is the time to take them.
const floodMessages = 600_000

func receiveContest() contest {
	return contest{
		name: "receive", work: "Receive, decode, apply, count and record `firehose`", baseline: "stock paho, decoding with sonic",
		unit: "msg/s", target: 5, round: receiveRound,
	}
}

// receiveRound floods tickstorm's subscriber, and then paho's, with the same live messages.
func receiveRound(ctx context.Context) (o outcome, err error) {
	d := &dam{subscribers: make(chan net.Conn, 1), floods: make(chan time.Duration, 1)}
	server, err := tcpserver.Listen("127.0.0.1:0", d.serve)
	if err != nil {
		return o, err
	}
	defer server.Close()
	result, err := tickstorm(ctx, "firehose", "--target", "mqtt://"+server.Address(), "--rate", strconv.Itoa(floodMessages), "--warmup", "0", "--duration", "1s")
	if err != nil {
		return o, err
	}
	if converged := result.Book.Converged; result.Messages.Lost > 0 || converged == nil || !*converged || len(d.floods) == 0 {
		return o, fmt.Errorf("the subscriber did not apply the whole flood: %q", result.Reasons)
	}
	o.ours = floodMessages / (<-d.floods).Seconds()

	stop, err := start(ctx, nearCore, baseline("paho-subscribe", server.Address(), 0, 0)...)
	if err != nil {
		return o, err
	}
	defer stop()
	select {
	case subscriber := <-d.subscribers:
		err = d.flood(subscriber)
		o.theirs = floodMessages / (<-d.floods).Seconds()
		return o, err
	case <-time.After(10 * time.Second):
		return o, errors.New("paho did not subscribe")
	}
}

// dam is a broker for one publisher and one subscriber. From the first price on it holds the
// messages back, and then lets them go faster than any real broker could.
type dam struct {
	subscribers chan net.Conn
	floods      chan time.Duration
	held        []byte
}

func (d *dam) serve(conn net.Conn) {
	var subscriber net.Conn
	heldMessages := 0
	for reader := mqttwire.NewReader(conn); reader.Fill(mqttwire.MaxBufferBytes) == nil; {
		for packet, ok := reader.Next(); ok; packet, ok = reader.Next() {
			if packet.Type() != packets.Publish {
				d.answer(conn, packet)
				continue
			}
			if subscriber == nil {
				subscriber, d.held = <-d.subscribers, make([]byte, 0, floodMessages<<10)
			}
			if heldMessages == floodMessages || heldMessages == 0 && !bytes.Contains(packet.Body, []byte("/odds/change")) {
				_, _ = subscriber.Write(packet.Append(nil)) // the run reports what does not arrive
				continue
			}
			d.held = packet.Append(d.held)
			if heldMessages++; heldMessages == floodMessages {
				_ = d.flood(subscriber)
			}
		}
	}
}

func (d *dam) flood(subscriber net.Conn) error {
	began := time.Now()
	_, err := subscriber.Write(d.held)
	d.floods <- time.Since(began)
	return err
}

func (d *dam) answer(conn net.Conn, packet mqttwire.Packet) {
	request, err := mqttwire.ParseControl(packet, mqttwire.V5)
	if err != nil {
		return
	}
	answer := packets.Packet{PacketID: request.PacketID, ReasonCodes: make([]byte, len(request.Filters))}
	_, _ = conn.Write(mqttwire.AppendControl(nil, packet.Type()+1, mqttwire.V5, answer))
	if packet.Type() == packets.Subscribe {
		d.subscribers <- conn
	}
}
