package amqp_test

import (
	"strings"
	"testing"

	"github.com/tickstorm/tickstorm/bench/transport/amqp"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

func TestRefusesWhatItCannotGive(t *testing.T) {
	transporttest.ExpectUnbuildable(t, amqp.New, []transporttest.Unbuildable{
		{URL: "amqp://localhost", QoS: 2, Words: "no QoS 2"},
		{URL: "amqp://localhost?queue=quorum&storage=memory", Words: "one of disk"},
		{URL: "amqp://localhost?exchange=" + strings.Repeat("x", 256), Words: "255 bytes"},
	})
}
