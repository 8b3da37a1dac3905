//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/bytedance/sonic"
	"github.com/eclipse/paho.golang/paho"
	"github.com/mochi-mqtt/server/v2/packets"
	"golang.org/x/sys/unix"

	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/internal/mqttwire"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// topic is about as long as a feed's.
const topic = "openbook/v1/tickstorm-1/soccer/fixture/fx-100-0/odds/change"

// baselines run in a process of their own, as "peers NAME ADDRESS QOS SIZE".
var baselines = map[string]func(address string, qos byte, payload []byte) error{
	"paho-publish": pahoPublish, "paho-buffered": pahoBuffered, "paho-subscribe": pahoSubscribe,
	"bare-pair": barePair, "count-frames": countFrames,
}

func baseline(name, address string, qos, sizeBytes int) []string {
	self, _ := os.Executable()
	return []string{self, name, address, strconv.Itoa(qos), strconv.Itoa(sizeBytes)}
}

func runBaseline(name string, args []string) error {
	var address string
	var qos byte
	var sizeBytes int
	if _, err := fmt.Sscanf(fmt.Sprint(args), "[%s %d %d]", &address, &qos, &sizeBytes); err != nil {
		return err
	}
	return baselines[name](address, qos, bytes.Repeat([]byte("x"), sizeBytes))
}

func appendFrame(dst, payload []byte) []byte {
	return (&mqttwire.Publish{Topic: []byte(topic), Payload: payload}).Append(dst, mqttwire.V5)
}

// stockPaho gives paho the bare socket, since any wrapper would cost it its vectored writes.
func stockPaho(address string, config paho.ClientConfig) (client *paho.Client, err error) {
	if config.Conn, err = net.Dial("tcp", address); err != nil {
		return nil, err
	}
	return connectPaho(config)
}

func connectPaho(config paho.ClientConfig) (*paho.Client, error) {
	client := paho.NewClient(config)
	_, err := client.Connect(context.Background(), &paho.Connect{ClientID: "stock", CleanStart: true})
	return client, err
}

func pahoPublish(address string, qos byte, payload []byte) error {
	client, err := stockPaho(address, paho.ClientConfig{})
	if err != nil {
		return err
	}
	return publishForever(client, qos, payload)
}

// pahoBuffered makes writes as large as tickstorm's, to show what is left of its lead without batching.
func pahoBuffered(address string, qos byte, payload []byte) error {
	socket, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	conn := &divertedConn{Conn: socket, out: socket}
	client, err := connectPaho(paho.ClientConfig{Conn: conn})
	if err != nil {
		return err
	}
	conn.out = bufio.NewWriterSize(socket, mqttwire.MaxBufferBytes) // not sooner, or it would hold the CONNECT back
	return publishForever(client, qos, payload)
}

type divertedConn struct {
	net.Conn
	out io.Writer
}

func (c *divertedConn) Write(data []byte) (int, error) { return c.out.Write(data) }

func publishForever(client *paho.Client, qos byte, payload []byte) (err error) {
	for message := (paho.Publish{Topic: topic, QoS: qos, Payload: payload}); err == nil; {
		_, err = client.PublishWithOptions(context.Background(), &message, paho.PublishOptions{Method: paho.PublishMethod_AsyncSend})
	}
	return err
}

// pahoSubscribe decodes into a reused struct, and does nothing with it.
func pahoSubscribe(address string, qos byte, _ []byte) error {
	var envelope openbook.Envelope[openbook.OddsChange]
	decode := func(received paho.PublishReceived) (bool, error) {
		return true, sonic.Unmarshal(received.Packet.Payload, &envelope)
	}
	client, err := stockPaho(address, paho.ClientConfig{OnPublishReceived: []func(paho.PublishReceived) (bool, error){decode}})
	if err != nil {
		return err
	}
	if _, err = client.Subscribe(context.Background(), &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: "#", QoS: qos}}}); err == nil {
		<-client.Done()
	}
	return err
}

// barePair publishes its due times through a broker to itself, and prints their median age in
// nanoseconds. It sends the next message only after the last has come back, and so needs one thread.
func barePair(address string, _ byte, payload []byte) error {
	out, _, err := bareClient(address, "bare-out", nil)
	if err != nil {
		return err
	}
	_, in, err := bareClient(address, "bare-in", packets.Subscriptions{{Filter: topic}})
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0); err != nil {
		return err
	}
	now, ages := clock.New(), results.NewRecorder(3)
	var frame []byte
	const interval = time.Second / latencyRate
	for step, zeroNs := time.Duration(0), now.Now(); step < latencyWarmup+latencyWindow; step += interval {
		dueNs := zeroNs + int64(step)
		binary.LittleEndian.PutUint64(payload, uint64(dueNs))
		frame = appendFrame(frame[:0], payload)
		for now.Until(dueNs) > 0 {
			_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(now.Until(dueNs)))), nil) // the loop covers an interruption
		}
		if _, err := out.Write(frame); err != nil {
			return err
		}
		if _, err := in.Read(); err != nil {
			return err
		}
		if step >= latencyWarmup {
			ages.Record(now.Now() - dueNs)
		}
	}
	medianNs, _ := ages.Histogram().Percentile(50)
	_, err = fmt.Println(medianNs)
	return err
}

// bareClient gives a socket in blocking mode, whose reads wait in the kernel and not in Go's poller.
func bareClient(address, id string, filters packets.Subscriptions) (*os.File, *mqttwire.Reader, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, nil, err
	}
	defer conn.Close()
	socket, err := conn.(*net.TCPConn).File()
	if err != nil {
		return nil, nil, err
	}
	socket.Fd() // turns blocking on
	reader := mqttwire.NewReader(socket)
	ask := func(packetType byte, packet packets.Packet) {
		if err == nil {
			_, _ = socket.Write(mqttwire.AppendControl(nil, packetType, mqttwire.V5, packet)) // the read reports a failure
			_, err = reader.Read()
		}
	}
	ask(packets.Connect, packets.Packet{Connect: packets.ConnectParams{ProtocolName: []byte("MQTT"), ClientIdentifier: id, Clean: true}})
	if len(filters) > 0 {
		ask(packets.Subscribe, packets.Packet{PacketID: 1, Filters: filters})
	}
	return socket, reader, err
}
