package broker_test

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/tickstorm/tickstorm/bench/broker"
	_ "github.com/tickstorm/tickstorm/bench/transport/nats"
)

func TestEachKindListensOnLoopbackAndClosesWhileClientsComeAndGo(t *testing.T) {
	for _, kind := range []string{"mqtt", "nats", "discard"} {
		started, err := broker.Start(kind, ":0")
		if err != nil {
			t.Fatal(err)
		}
		_, address, _ := strings.Cut(started.URL(), "://")
		if !strings.HasPrefix(address, "127.0.0.1:") {
			t.Errorf("%s listens on %s", kind, address)
		}
		if second, err := broker.Start(kind, address); err == nil {
			second.Close()
			t.Errorf("%s started twice on one port", kind)
		}
		var clients sync.WaitGroup
		for i := range 40 {
			conn, err := net.Dial("tcp", address)
			if err != nil {
				t.Fatal(err)
			}
			clients.Go(func() {
				defer conn.Close()
				// Every CONNECT has the same client id.
				_, _ = conn.Write([]byte("\x10\x0d\x00\x04MQTT\x04\x02\x00\x00\x00\x01x"))
				if i%2 == 0 {
					_, _ = io.Copy(io.Discard, conn)
				}
			})
		}
		started.Close()
		started.Close()
		clients.Wait()
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for want, arguments := range map[string][2]string{"unknown kind": {"kafka", ""}, "host:port": {"mqtt", "1883"}} {
		if _, err := broker.Start(arguments[0], arguments[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: %v", arguments, err)
		}
	}
}
