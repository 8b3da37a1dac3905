package nats_test

import (
	"testing"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/wholerun"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
	"github.com/tickstorm/tickstorm/scenarios"
)

func TestWholeRuns(t *testing.T) {
	t.Parallel()
	wholerun.Run(t, transporttest.Target{URL: "embedded:nats", QoS: []int{0, 1, 2}})
}

func TestMembersThatLeaveHandTheirMessagesBack(t *testing.T) {
	t.Parallel()
	scenario, err := scenarios.Parse("test.yaml", []byte(`{fixtures: 2, rate: 2000, qos: 1, warmup: 0, duration: 1s, subscribers: [{name: pool, count: 8, shared: true,
persistent: true, reconnects: [{at: 100ms, for: 100ms}, {at: 400ms, for: 100ms}, {at: 700ms, for: 100ms, share: 0.5}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	result, err := bench.Run(t.Context(), bench.Config{Scenario: scenario, Endpoints: bench.Endpoints{Target: "embedded:nats"}})
	if err != nil {
		t.Fatal(err)
	}
	if m := result.Messages; m.Delivered < 2000 || m.Lost != 0 {
		t.Errorf("%+v: %q", m, result.Reasons)
	}
}
