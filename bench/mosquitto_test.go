//go:build brokers && unix

package bench

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/testserver"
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

func TestCrowdBeyondTheDescriptorLimitNamesItAndTheRemedy(t *testing.T) {
	target := "mqtt://" + testserver.Mosquitto(t).Address()
	var before syscall.Rlimit
	if err := errors.Join(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &before), syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 256, Max: before.Max})); err != nil {
		t.Fatal(err)
	}
	defer syscall.Setrlimit(syscall.RLIMIT_NOFILE, &before) //nolint:errcheck // it was in force a moment ago
	_, err := Run(t.Context(), Config{Scenario: parse(t, fewFixtures+"subscribers: 1000"), Endpoints: Endpoints{Target: target}})
	if err == nil || !strings.Contains(err.Error(), "own limit of open files (256): raise it with ulimit -n") {
		t.Error(err)
	}
}
