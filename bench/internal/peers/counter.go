//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"
	"golang.org/x/sys/unix"

	"github.com/tickstorm/tickstorm/bench/internal/mqttwire"
)

// countFrames publishes constant bytes and counts the frames that its subscribers receive, on one
// thread. It prints the frames a second, and the share of a core that it used.
func countFrames(address string, _ byte, payload []byte) error {
	c, err := newCounter(address, payload)
	if err != nil {
		return err
	}
	if _, err := c.countFor(warmup); err != nil {
		return err
	}
	before, began := cpuTime(os.Getpid()), time.Now()
	frames, err := c.countFor(window)
	if err == nil {
		took := time.Since(began).Seconds()
		_, err = fmt.Println(float64(frames)/took, (cpuTime(os.Getpid())-before).Seconds()/took)
	}
	return err
}

type counter struct {
	poller    int
	sockets   []*os.File // the subscribers', then the publisher's
	readers   []*mqttwire.Reader
	batch     []byte // whole frames, written over and over
	sentBytes int    // of the batch
}

func newCounter(address string, payload []byte) (c *counter, err error) {
	frame := appendFrame(nil, payload)
	c = &counter{batch: bytes.Repeat(frame, mqttwire.MaxBufferBytes/len(frame)+1)}
	if c.poller, err = unix.EpollCreate1(0); err != nil {
		return nil, err
	}
	for i := range relaySubscribers + 1 {
		filters, event := packets.Subscriptions{{Filter: topic}}, unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(i)}
		if i == relaySubscribers {
			filters, event.Events = nil, unix.EPOLLOUT
		}
		socket, reader, err := bareClient(address, "counter-"+strconv.Itoa(i), filters)
		if err != nil {
			return nil, err
		}
		if err := unix.EpollCtl(c.poller, unix.EPOLL_CTL_ADD, int(socket.Fd()), &event); err != nil {
			return nil, err
		}
		c.sockets, c.readers = append(c.sockets, socket), append(c.readers, reader)
	}
	return c, nil
}

func (c *counter) countFor(length time.Duration) (frames int, err error) {
	events := make([]unix.EpollEvent, len(c.sockets))
	for began := time.Now(); time.Since(began) < length; {
		ready, err := unix.EpollWait(c.poller, events, int(length.Milliseconds()))
		if err != nil && !errors.Is(err, unix.EINTR) {
			return 0, err
		}
		for _, event := range events[:max(ready, 0)] {
			reader := c.readers[event.Fd]
			if event.Fd == relaySubscribers {
				err = c.publish()
			} else {
				err = reader.Fill(mqttwire.MaxBufferBytes)
			}
			if err != nil {
				return 0, err
			}
			for _, ok := reader.Next(); ok; _, ok = reader.Next() {
				frames++
			}
		}
	}
	return frames, nil
}

// publish must not wait, since the relay may itself be waiting for this thread to read.
func (c *counter) publish() error {
	n, err := unix.SendmsgN(int(c.sockets[relaySubscribers].Fd()), c.batch[c.sentBytes:], nil, nil, unix.MSG_DONTWAIT)
	if errors.Is(err, unix.EAGAIN) {
		return nil
	}
	c.sentBytes = (c.sentBytes + n) % len(c.batch)
	return err
}
