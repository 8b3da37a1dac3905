//go:build brokers

package mqtt_test

import (
	"testing"

	"github.com/tickstorm/tickstorm/bench/internal/testserver"
	"github.com/tickstorm/tickstorm/bench/internal/transport/conformance"
	"github.com/tickstorm/tickstorm/bench/internal/transport/mqtt"
	"github.com/tickstorm/tickstorm/bench/internal/transport/wholerun"
)

func TestWholeRunsOnMosquitto(t *testing.T) {
	t.Parallel()
	wholerun.Run(t, conformance.Target{URL: "mqtt://" + testserver.Mosquitto(t).Address(), QoS: []int{0, 1, 2}})
}

func TestSmokeOnTheMQTTPortOfNATS(t *testing.T) {
	t.Parallel()
	wholerun.Smoke(t, conformance.Target{URL: "mqtt://" + mqtt.StartNATS(t) + "?version=3.1.1"}, 1)
}
