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
		name: "receive", work: "Receive, decode, apply, count and record `firehose`, on one flooded connection", baseline: "stock paho, decoding with sonic",
		unit: "msg/s", target: 5, round: receiveRound,
	}
}

// receiveRound floods tickstorm's subscriber, and then paho's, with the same live messages.
func receiveRound(ctx context.Context) (o outcome, err error) {
	d := &dam{subscribers: make(chan net.Conn, 1), floods: make(chan time.Duration, 1)}
	server, err := tcpserver.Listen(anyLoopbackPort, d.serve)
	if err != nil {
		return o, err
	}
	defer server.Close()
	_, err = exact(ctx, "firehose", "--target", "mqtt://"+server.Address(), "--rate", strconv.Itoa(floodMessages), "--warmup", "0", "--duration", "1s")
	if err != nil {
		return o, err
	}
	if len(d.floods) == 0 {
		return o, fmt.Errorf("%w: too few messages were published for a flood", errVoid)
	}
	o.ours = floodMessages / (<-d.floods).Seconds()

	paho, err := start(ctx, nearCore, baseline("paho-subscribe", server.Address(), 0, 0)...)
	if err != nil {
		return o, err
	}
	defer paho.stop()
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
				if answer(conn, packet); packet.Type() == packets.Subscribe {
					d.subscribers <- conn
				}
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
