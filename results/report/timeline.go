package report

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/results/report/internal/chart"
)

// mostSpans is about as many points as a chart has room for.
const mostSpans = 300

var timeAxis = chart.Axis{Title: "time into the measured window", Scale: chart.Seconds}

// span is one or more seconds of the window, drawn as one point.
type span struct {
	results.Second
	middleSec, lengthSec float64
}

func secondsPerSpan(r *results.Result) int { return max((len(r.Series)+mostSpans-1)/mostSpans, 1) }

func spansOf(r *results.Result) []span {
	var spans []span
	var fromSec float64
	for seconds := range slices.Chunk(r.Series, secondsPerSpan(r)) {
		s := span{lengthSec: float64(len(seconds))}
		// The window may end part of the way through its last second.
		if leftSec := time.Duration(r.WindowNs).Seconds() - fromSec; leftSec > 0 {
			s.lengthSec = min(s.lengthSec, leftSec)
		}
		s.middleSec = fromSec + s.lengthSec/2
		for _, second := range seconds {
			s.Add(second)
		}
		spans, fromSec = append(spans, s), fromSec+float64(len(seconds))
	}
	return spans
}

func latencyOverTime(name string, colour chart.Colour, spans []span, p float64) chart.Series {
	line := chart.Series{Name: name, Colour: colour}
	for _, s := range spans {
		if ns, ok := s.EndToEnd.Percentile(p); ok {
			line.Add(s.middleSec, float64(ns))
		} else {
			line.Break()
		}
	}
	return line
}

func rateOverTime(name string, colour chart.Colour, spans []span, messages func(span) float64) chart.Series {
	line := chart.Series{Name: name, Colour: colour}
	for _, s := range spans {
		if s.lengthSec >= 0.5 { // a sliver of a second gives a wild rate
			line.Add(s.middleSec, messages(s)/s.lengthSec)
		}
	}
	return line
}

func timeFigures(r *results.Result) []figure {
	spans := spansOf(r)
	latency := chart.Chart{X: timeAxis, Wide: true, Shades: outageShades(r.Outages)}
	latency.X.Reach = time.Duration(r.WindowNs).Seconds()
	rate := latency

	latency.Y, latency.Rules = latencyAxis, latencyLimits(r, results.EndToEnd)
	latency.Series = []chart.Series{
		latencyOverTime("max", chart.Faint, spans, 100), latencyOverTime("p99", chart.Palette(0), spans, 99), latencyOverTime("p50", chart.Palette(2), spans, 50),
	}

	offered := rateOverTime("offered", chart.Faint, spans, func(s span) float64 { return float64(s.Offered) })
	offered.Style = chart.Band
	rate.Y, rate.Events = countAxis(""), incidentEvents(r)
	rate.Series = []chart.Series{offered, rateOverTime("published", chart.Palette(0), spans, func(s span) float64 { return float64(s.Published) })}
	if copies := float64(r.Messages.Expected) / float64(max(r.Messages.Published, 1)); copies > 0 {
		name := "delivered"
		if copies < 1.5 {
			copies = 1
		} else {
			name += ", divided by the fan-out of " + Number(copies)
		}
		delivered := rateOverTime(name, chart.Palette(1), spans, func(s span) float64 { return float64(s.Arrived) / copies })
		delivered.Style = chart.Dashed
		rate.Series = append(rate.Series, delivered)
	}
	each := when(secondsPerSpan(r) > 1, fmt.Sprintf(" Each point covers %d seconds.", secondsPerSpan(r)))
	return []figure{
		{"Messages a second", "The lines part when the publishers or the broker fall behind. Published messages count when they were due, delivered ones when they arrived." +
			incidentNote(r.Incidents) + each, rate},
		{"Latency", "endToEnd, by when each message was due." + each, latency},
	}
}

func incidentNote(incidents []results.Marker) string {
	totals := map[string]int64{}
	for _, marker := range incidents {
		totals[marker.Kind] += int64(marker.Count)
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(totals)) {
		parts = append(parts, kind+" ("+Count(totals[kind])+")")
	}
	return when(len(parts) > 0, " The marks above are incidents, taller where there were more: "+list(parts...)+".")
}

func incidentEvents(r *results.Result) []chart.Events {
	width := secondsPerSpan(r)
	counts := map[string]map[int]int{}
	for _, marker := range r.Incidents {
		if counts[marker.Kind] == nil {
			counts[marker.Kind] = map[int]int{}
		}
		counts[marker.Kind][marker.Second/width] += marker.Count
	}
	var all []chart.Events
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		events := chart.Events{Name: fmt.Sprintf("%.18s", Printable(kind))}
		for _, at := range slices.Sorted(maps.Keys(counts[kind])) {
			events.Counts = append(events.Counts, chart.Point{X: (float64(at) + 0.5) * float64(width), Y: float64(counts[kind][at])})
		}
		all = append(all, events)
	}
	return all
}

func outageShades(outages []results.Outage) []chart.Shade {
	shades := make([]chart.Shade, len(outages))
	for i, o := range outages {
		shades[i] = chart.Shade{Name: "outage", From: time.Duration(o.FromNs).Seconds(), Until: time.Duration(o.UntilNs).Seconds()}
	}
	return shades
}
