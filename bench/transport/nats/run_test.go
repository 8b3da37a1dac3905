package nats_test

import (
	"testing"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/wholerun"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

func TestWholeRuns(t *testing.T) {
	t.Parallel()
	wholerun.Run(t, transporttest.Target{URL: "embedded:nats", QoS: []int{0, 1, 2}})
}
