//go:build brokers

package mqtt_test

import (
	"testing"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/testserver"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/wholerun"
	"github.com/tickstorm/tickstorm/bench/transport/mqtt"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

func TestWholeRunsOnMosquitto(t *testing.T) {
	t.Parallel()
	wholerun.Run(t, transporttest.Target{URL: "mqtt://" + testserver.Mosquitto(t).Address(), QoS: []int{0, 1, 2}})
}

func TestSmokeOnTheMQTTPortOfNATS(t *testing.T) {
	t.Parallel()
	wholerun.Smoke(t, transporttest.Target{URL: "mqtt://" + mqtt.StartNATS(t) + "?version=3.1.1"}, 1)
}
