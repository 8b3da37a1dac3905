package capacity

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/bench/broker"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/testproxy"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
)

const proxyRate = 20_000

// behindProxy runs trials on a path that passes so many messages a second and buffers the rest.
func behindProxy(t testing.TB, messagesPerSec float64) RunFunc {
	b, err := broker.Start("mqtt", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	proxy := testproxy.Start(t, b.URL(), testproxy.Faults{MessagesPerSecond: messagesPerSec})
	return Trials(bench.Run, bench.Config{Endpoints: bench.Endpoints{Target: b.URL(), SubscribeTo: proxy.URL()}})
}

// A busy machine can only lower an answer, so the test is that none is too high. The benchmark
// shows how close a whole search comes.
func TestFivePercentOverABufferedLimitNeverPasses(t *testing.T) {
	t.Parallel()
	l, err := newLoads(parse(t, "fixtures: 20"), Options{Vary: "rate"})
	if err != nil {
		t.Fatal(err)
	}
	trials := &trials{loads: l, run: behindProxy(t, proxyRate), failures: map[int]*results.Result{}}
	if got, err := trials.try(t.Context(), proxyRate*105/100, false); got != failed || err != nil {
		t.Errorf("%+v, %v", trials.log, err)
	}
}

func TestHopelessTrialIsCutShort(t *testing.T) {
	t.Parallel()
	// Draining this would take 20 s.
	r, err := behindProxy(t, 200)(t.Context(), parse(t, "fixtures: 1\nsports: tennis\nrate: 4000\nwarmup: 0\nduration: 1s"))
	if err != nil {
		t.Fatal(err)
	}
	cut := func(reason string) bool { return strings.Contains(reason, "still arriving 5s after") }
	if r.Verdict == results.Pass || !slices.ContainsFunc(r.Reasons, cut) {
		t.Errorf("%s %q", r.Verdict, r.Reasons)
	}
}

// BenchmarkSearchBehindBufferingProxy is one whole search. It needs a quiet machine.
func BenchmarkSearchBehindBufferingProxy(b *testing.B) {
	options := Options{Vary: "rate", Progress: func(t results.Trial) { b.Log(t.Load, t.Verdict, t.Reasons) }}
	for b.Loop() {
		r, err := Search(b.Context(), scenarios.Default(), behindProxy(b, proxyRate), options)
		if err != nil {
			b.Fatal(err)
		}
		c := r.Capacity
		b.ReportMetric(c.Value, "msg/s")
		b.ReportMetric(float64(len(c.Trials)), "trials")
		if math.Abs(c.Value-proxyRate) > proxyRate*5/100 || c.LimitedBy != results.ByBroker {
			b.Errorf("found %v, limited by the %s: %s", c.Value, c.LimitedBy, c.GaveWay)
		}
	}
}
