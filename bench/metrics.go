package bench

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tickstorm/tickstorm/results"
)

// metricsHandler serves the latest progress report, so a scrape never touches the measurement.
func (r *run) metricsHandler() http.Handler {
	labels := prometheus.Labels{"scenario": r.scenario.Name}
	messages := prometheus.NewDesc("tickstorm_messages_total", "Messages so far, by what became of them.", []string{"state"}, labels)
	ticks := prometheus.NewDesc("tickstorm_ticks_total", "Price ticks published, before conflation.", nil, labels)
	payload := prometheus.NewDesc("tickstorm_payload_bytes_total", "Payload bytes published.", nil, labels)
	elapsed := prometheus.NewDesc("tickstorm_elapsed_seconds", "Time since the warm-up began.", nil, labels)
	latency := prometheus.NewDesc("tickstorm_latency_seconds", "Percentiles of the latest whole second of the measured window.", []string{"stage", "percentile"}, labels)

	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		progress := r.observer.latest.Load()
		m := progress.Messages
		for state, count := range map[string]int64{
			"published": m.Published, "conflated": m.Conflated, "unsent": m.Unsent, "delivered": m.Delivered,
			"duplicated": m.Duplicated, "reordered": m.Reordered, "foreign": m.Foreign, "corrupt": m.Corrupt,
		} {
			out <- prometheus.MustNewConstMetric(messages, prometheus.CounterValue, float64(count), state)
		}
		out <- prometheus.MustNewConstMetric(ticks, prometheus.CounterValue, float64(m.Ticks))
		out <- prometheus.MustNewConstMetric(payload, prometheus.CounterValue, float64(m.PayloadBytes))
		out <- prometheus.MustNewConstMetric(elapsed, prometheus.GaugeValue, progress.Elapsed.Seconds())
		for stage, samples := range map[results.Stage]results.Histogram{results.EndToEnd: progress.EndToEnd, results.SendLag: progress.SendLag} {
			for name, percentile := range map[string]float64{"p50": 50, "p90": 90, "p99": 99, "p999": 99.9, "max": 100} {
				if ns, enough := samples.Percentile(percentile); enough {
					out <- prometheus.MustNewConstMetric(latency, prometheus.GaugeValue, time.Duration(ns).Seconds(), string(stage), name)
				}
			}
		}
	}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}
