package monitor

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tickstorm/tickstorm/results"
)

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// ServeMetrics writes the latest progress in Prometheus's text format, so a scrape never touches
// the measurement. Prometheus's own client would add eight modules to every user's build.
func (m *Monitor) ServeMetrics(w http.ResponseWriter, _ *http.Request) {
	var page bytes.Buffer
	scenario := labelEscapes.Replace(m.scenario.Name)
	family := func(name, kind, help string) (sample func(labels string, value float64)) {
		fmt.Fprintf(&page, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
		return func(labels string, value float64) {
			fmt.Fprintf(&page, "%s{scenario=\"%s\"%s} %g\n", name, scenario, labels, value)
		}
	}
	progress := m.latest.Load()
	counts := progress.Messages
	messages := family("tickstorm_messages_total", "counter", "Messages so far, by what became of them.")
	for state, count := range map[string]int64{
		"published": counts.Published, "conflated": counts.Conflated, "unsent": counts.Unsent, "delivered": counts.Delivered,
		"duplicated": counts.Duplicated, "reordered": counts.Reordered, "foreign": counts.Foreign, "corrupt": counts.Corrupt,
	} {
		messages(fmt.Sprintf(",state=%q", state), float64(count))
	}
	family("tickstorm_ticks_total", "counter", "Price ticks published, before conflation.")("", float64(counts.Ticks))
	family("tickstorm_payload_bytes_total", "counter", "Payload bytes published.")("", float64(counts.PayloadBytes))
	family("tickstorm_elapsed_seconds", "gauge", "Time since the warm-up began.")("", progress.Elapsed.Seconds())
	latency := family("tickstorm_latency_seconds", "gauge", "Percentiles of the latest whole second of the measured window.")
	for stage, samples := range map[results.Stage]results.Histogram{results.EndToEnd: progress.EndToEnd, results.SendLag: progress.SendLag} {
		for name, percentile := range map[string]float64{"p50": 50, "p90": 90, "p99": 99, "p999": 99.9, "max": 100} {
			if ns, enough := samples.Percentile(percentile); enough {
				latency(fmt.Sprintf(",percentile=%q,stage=%q", name, stage), time.Duration(ns).Seconds())
			}
		}
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = w.Write(page.Bytes()) // the client sees a broken response
}
