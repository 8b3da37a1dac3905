package amqp_test

import (
	"strings"
	"testing"

	"github.com/tickstorm/tickstorm/bench/internal/transport/amqp"
	"github.com/tickstorm/tickstorm/bench/internal/transport/conformance"
)

func TestRefusesWhatItCannotGive(t *testing.T) {
	conformance.ExpectUnbuildable(t, amqp.New, []conformance.Unbuildable{
		{URL: "amqp://localhost", QoS: 2, Words: "no QoS 2"},
		{URL: "amqp://localhost?queue=quorum&storage=memory", Words: "one of disk"},
		{URL: "amqp://localhost?exchange=" + strings.Repeat("x", 256), Words: "255 bytes"},
	})
}
