package chart

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot"
)

// Scale is how an axis spaces its values.
type Scale int

// The scales.
const (
	Linear  Scale = iota // from 0
	Log                  // values below 1 are drawn at 1
	Seconds              // linear, and labelled as a clock
	Rows                 // a row at each tick
)

// Axis is one side of a chart.
type Axis struct {
	Title string
	Scale Scale
	Label func(float64) string // of ticks chosen to fit the data
	Ticks []Tick               // fixed ticks instead, of which those within the data are shown
	Reach float64              // a value to include, whatever the data
}

// Tick is a labelled place on an axis.
type Tick struct {
	At    float64
	Label string
}

// place maps a value to the linear axis that is plotted.
func (a Axis) place(value float64) float64 {
	if a.Scale == Log {
		return math.Log10(max(value, 1))
	}
	return value
}

// fit sets the plotted axis to hold the given places, with at most about the given number of labels.
func (a Axis) fit(axis *plot.Axis, places []float64, labels float64) {
	least, most := slices.Min(places), max(slices.Max(places), a.Reach)
	var ticks plot.ConstantTicks
	switch {
	case a.Scale == Rows:
		axis.Min, axis.Max = least-0.6, most+0.6
	case a.Scale == Log:
		axis.Min, axis.Max, ticks = a.logTicks(least, most, labels)
	case a.Ticks != nil:
		axis.Min, axis.Max = 0, max(most, 1)
	default:
		axis.Min = 0
		axis.Max, ticks = a.linearTicks(most, labels)
	}
	for _, tick := range a.Ticks {
		if tick.At <= axis.Max {
			ticks = append(ticks, plot.Tick{Value: tick.At, Label: tick.Label})
		}
	}
	axis.Tick.Marker = ticks
}

// logTicks labels 1, 2 and 5 when the decades are few, and skips decades when they are many.
func (a Axis) logTicks(least, most, labels float64) (from, until float64, ticks plot.ConstantTicks) {
	steps := []float64{0}
	if (most-least)*3+2 <= labels {
		steps = []float64{0, math.Log10(2), math.Log10(5)}
	}
	const margin = 0.02
	stride := max(math.Ceil((most-least+1)/labels), 1)
	for decade := math.Floor(least - margin); until < most+margin || len(ticks) < 2; decade += stride {
		for _, step := range steps {
			if until >= most+margin && len(ticks) >= 2 {
				break
			}
			until = decade + step
			if until <= least-margin {
				ticks = ticks[:0] // keep only the last tick below the data
			}
			ticks = append(ticks, plot.Tick{Value: until, Label: a.Label(math.Pow(10, until))})
		}
	}
	return ticks[0].Value, until, ticks
}

func (a Axis) linearTicks(most, labels float64) (until float64, ticks plot.ConstantTicks) {
	if most <= 0 {
		most = 1
	}
	decade := math.Pow(10, math.Floor(math.Log10(most/labels)))
	steps, label := []float64{decade, 2 * decade, 5 * decade, 10 * decade}, a.Label
	if a.Scale == Seconds {
		steps, label = []float64{1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600 * math.Ceil(most/labels/3600)}, clock
	}
	step := steps[len(steps)-1]
	if at := slices.IndexFunc(steps, func(step float64) bool { return most/step <= labels }); at >= 0 {
		step = steps[at]
	}
	until = most
	if a.Scale != Seconds {
		until = step * math.Ceil(most*1.02/step)
	}
	for n := 0.0; n <= until/step+1e-9 && n <= 2*labels; n++ {
		ticks = append(ticks, plot.Tick{Value: n * step, Label: label(n * step)})
	}
	return until, ticks
}

func clock(seconds float64) string {
	whole := int(seconds)
	if whole >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", whole/3600, whole/60%60, whole%60)
	}
	return fmt.Sprintf("%d:%02d", whole/60, whole%60)
}
