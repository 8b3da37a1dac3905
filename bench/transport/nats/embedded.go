package nats

import (
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/tickstorm/tickstorm/bench/internal/embedded"
)

const serverStartTimeout = 20 * time.Second

func init() { embedded.Register(embedded.NATS, startEmbedded) }

func startEmbedded(address string) (embedded.Server, error) {
	// The server only logs why it cannot listen, so try the address first.
	trial, err := net.Listen("tcp", address)
	if err != nil {
		return embedded.Server{}, err
	}
	trial.Close()
	resolved := trial.Addr().(*net.TCPAddr)
	options := &server.Options{Host: resolved.IP.String(), Port: resolved.Port, JetStream: true, NoLog: true, NoSigs: true}
	if _, port, _ := net.SplitHostPort(address); port == "0" {
		options.Port = server.RANDOM_PORT
	}
	if options.StoreDir, err = os.MkdirTemp("", "tickstorm-nats-"); err != nil {
		return embedded.Server{}, err
	}
	nats, err := server.NewServer(options)
	if err != nil {
		return embedded.Server{}, errors.Join(err, os.RemoveAll(options.StoreDir))
	}
	stop := func() {
		nats.Shutdown()
		nats.WaitForShutdown()
		_ = os.RemoveAll(options.StoreDir)
	}
	nats.Start()
	if !nats.ReadyForConnections(serverStartTimeout) {
		stop()
		return embedded.Server{}, fmt.Errorf("the embedded NATS server did not start on %s", address)
	}
	counts := func() (messages, bytes int64) {
		stats, err := nats.Varz(nil)
		if err != nil {
			return 0, 0
		}
		return stats.InMsgs, stats.InBytes
	}
	return embedded.Server{Address: nats.Addr().String(), Counts: counts, Stop: stop}, nil
}
