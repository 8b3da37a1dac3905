//go:build brokers

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/testserver"
)

func TestMosquittoCarriesEveryQoS(t *testing.T) {
	target := "mqtt://" + testserver.Mosquitto(t).Address()
	for qos := range 3 {
		for _, client := range []string{"", "paho"} {
			scenario := parse(t, fmt.Sprintf("fixtures: 30\nrate: 500\nwarmup: 0\nduration: 500ms\nsubscribers: 2\nqos: %d", qos))
			wantExact(t, mustRun(t, nil, Config{Scenario: scenario, Endpoints: Endpoints{Target: target, Client: client}}))
		}
	}
}

func TestMosquittoRestartIsMended(t *testing.T) {
	server := testserver.Mosquitto(t)
	result := runWithMishap(t, "mqtt://"+server.Address(), "subscribers: [{count: 2, recover: true}]", func() {
		server.Kill()
		time.Sleep(500 * time.Millisecond)
		server.Restart()
	})
	wantOutageMended(t, result)
}
