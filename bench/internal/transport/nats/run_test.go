package nats_test

import (
	"testing"

	"github.com/tickstorm/tickstorm/bench/internal/transport/conformance"
	"github.com/tickstorm/tickstorm/bench/internal/transport/wholerun"
)

func TestWholeRuns(t *testing.T) {
	t.Parallel()
	wholerun.Run(t, conformance.Target{URL: "embedded:nats", QoS: []int{0, 1, 2}})
}
