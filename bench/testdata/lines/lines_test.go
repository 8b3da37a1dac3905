package lines

import (
	"bufio"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
)

func serve(t *testing.T) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	var mu sync.Mutex
	var subscribers []net.Conn
	relay := func(client net.Conn) {
		defer client.Close()
		reader := bufio.NewReader(client)
		role, _ := reader.ReadString('\n')
		mu.Lock()
		if client.Write([]byte("\n")); role == "subscribe\n" {
			subscribers = append(subscribers, client)
		}
		mu.Unlock()
		for line, err := reader.ReadBytes('\n'); err == nil; line, err = reader.ReadBytes('\n') {
			mu.Lock()
			for _, subscriber := range subscribers {
				subscriber.Write(line)
			}
			mu.Unlock()
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return "lines://" + listener.Addr().String()
}

func TestConformance(t *testing.T) {
	const reason = "the protocol has no such thing"
	transporttest.Run(t, transporttest.Target{New: New, URL: serve(t), QoS: []int{0}, Except: map[string]string{"Shared": reason, "Prefix": reason}})
}

func smoke(t *testing.T, endpoints bench.Endpoints) (*results.Result, error) {
	s, err := scenarios.Builtin("smoke")
	if err != nil {
		t.Fatal(err)
	}
	return bench.Run(t.Context(), bench.Config{Scenario: s, Endpoints: endpoints})
}

func TestScenario(t *testing.T) {
	endpoints := bench.Endpoints{Target: serve(t), Transports: transport.Schemes{"lines": New}}
	result, err := smoke(t, endpoints)
	for tries := 1; err == nil && tries < 8 && result.LimitedBy == results.ByGenerator; tries++ {
		result, err = smoke(t, endpoints) // the machine was busy
	}
	if err != nil || result.Verdict != results.Pass || result.Target.Name != "lines" {
		t.Fatalf("%+v: %v", result, err)
	}
}

func TestSchemesThatWereNotImportedGiveTheLineToAdd(t *testing.T) {
	for target, name := range map[string]string{"kafka://127.0.0.1:1": "kafka", "embedded:nats": "nats", "json+ws://127.0.0.1:1": "web"} {
		want := `import _ "github.com/tickstorm/tickstorm/bench/transport/` + name + `"`
		if _, err := smoke(t, bench.Endpoints{Target: target}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", target, err)
		}
	}
}
