//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/testserver"
)

// brokerStarter starts a real broker on loopback, on the far core.
type brokerStarter func(context.Context) (url string, stop func(), err error)

func startMosquitto(context.Context) (url string, stop func(), err error) {
	folder, err := os.MkdirTemp("", "peers")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(folder)
	mosquitto, err := testserver.StartMosquitto(folder)
	if err != nil {
		return "", nil, err
	}
	return "mqtt://" + mosquitto.Address(), mosquitto.Kill, nil
}

const flashMQConfig = `thread_count 1
allow_anonymous true
log_level warning
listen {
  protocol mqtt
  inet_protocol ip4
  inet4_bind_address %s
  port %s
  tcp_nodelay true
}
`

func startFlashMQ(ctx context.Context) (url string, stop func(), err error) {
	folder, err := os.MkdirTemp("", "peers")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(folder)
	address, err := freeAddress()
	if err != nil {
		return "", nil, err
	}
	host, port, _ := net.SplitHostPort(address)
	path := filepath.Join(folder, "flashmq.conf")
	if err := os.WriteFile(path, fmt.Appendf(nil, flashMQConfig, host, port), 0o600); err != nil {
		return "", nil, err
	}
	flashMQ, err := start(ctx, farCore, "flashmq", "--config-file", path)
	if err != nil {
		return "", nil, err
	}
	listening := func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}
	if err := flashMQ.await("listen", listening); err != nil {
		flashMQ.stop()
		return "", nil, err
	}
	return "mqtt://" + address, flashMQ.stop, nil
}

func startNATSBroker(context.Context) (url string, stop func(), err error) {
	nats, err := startNATS()
	if err != nil {
		return "", nil, err
	}
	return nats.ClientURL(), nats.Shutdown, nil
}

// startNATS runs nats-server in this process, where its subscriptions and slow consumers can be counted.
func startNATS() (*server.Server, error) {
	nats, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoLog: true, NoSigs: true})
	if err != nil {
		return nil, err
	}
	if nats.Start(); !nats.ReadyForConnections(awaitLimit) {
		nats.Shutdown()
		return nil, errors.New("nats-server did not start")
	}
	return nats, nil
}
