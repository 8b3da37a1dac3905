//go:build brokers

package nats_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tickstorm/tickstorm/bench/broker"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/wholerun"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

var reportedRate = regexp.MustCompile(`stats: ([\d,]+) msgs/sec`)

// BenchmarkBesideNATSBench gives JetStream file storage and 4,000 unacknowledged messages on both sides.
func BenchmarkBesideNATSBench(b *testing.B) {
	// It is as long as the feed's subjects, and outside the run's stream.
	subject := strings.Replace(transport.Dotted(wholerun.Topic), "openbook", "baseline", 1)
	for qos, command := range [][]string{{"pub"}, {"js", "pub", "async", "--create", "--purge", "--storage=file", "--batch=4000"}} {
		b.Run("qos"+strconv.Itoa(qos), func(b *testing.B) {
			server, err := broker.Start("nats", "")
			if err != nil {
				b.Fatal(err)
			}
			defer server.Close()
			wholerun.Compare(b, transporttest.Target{URL: server.URL()}, qos, func(payload []byte, count int) float64 {
				arguments := slices.Concat([]string{"--no-context", "--server", server.URL(), "bench"}, command,
					[]string{subject, "--no-progress", "--msgs", strconv.Itoa(count), "--size", strconv.Itoa(len(payload))})
				output, err := exec.CommandContext(b.Context(), "nats", arguments...).CombinedOutput()
				found := reportedRate.FindSubmatch(output)
				if err != nil || found == nil {
					b.Fatalf("nats bench gave no rate (%v): %s", err, output)
				}
				rate, _ := strconv.ParseFloat(strings.ReplaceAll(string(found[1]), ",", ""), 64)
				return rate
			})
		})
	}
}
